// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "capture/hosts.h"
#include "kmod/export/labels.h"
#include "lib/hashmap.h"
#include "lib/util.h"
#include "model/labels.h"

/* Among more tiers of one name, nothing short of the whole place is likely to differ. */
#define MOST_NAMESAKES	64

/* What can tell a tier from others of its name, the briefest first. */
enum qualifier { PLAIN, BY_PROCESS, BY_UNIT, BY_POD, BY_CONTAINER, BY_PLACE, BY_PATH };

/* Not escaped. */
static struct str place_str(const struct sketch_tier *tier, const struct ske_ports *ports)
{
	char label[SKE_LABEL_LEN] = "";

	if (strcmp(ske_tier_short_name(tier), ske_tier_process(tier)))
		ske_label_add(label, "%s", ske_tier_process(tier));
	ske_label_add_place(label, tier);
	ske_label_add_ports(label, ports);
	return strf("%s", label);
}

/* Not escaped. */
static struct str qualifier_str(const struct sketch_tier *tier, enum qualifier qualifier)
{
	struct ske_place place;

	ske_tier_place(tier, &place);
	switch (qualifier) {
	case BY_PROCESS:
		return strf("%s", ske_tier_process(tier));
	case BY_UNIT:
		return strf("%s", place.unit);
	case BY_POD:
		return strf("%s%s", place.pod[0] ? "pod " : "", place.pod);
	case BY_CONTAINER:
		return strf("%s%s", place.container[0] ? "container " : "", place.container);
	case BY_PLACE:
		return place_str(tier, &(struct ske_ports){});
	case BY_PATH:
		return strf("%s in %s", tier->program, tier->cgroup);
	default:
		return strf("%s", "");
	}
}

/* A service that was restarted has a new tier, but is the same to its operator. */
static bool is_namesake(const struct capture *capture, __u16 index, __u16 other_index)
{
	const struct sketch_tier *tier = &capture->tiers[index];
	const struct sketch_tier *other = &capture->tiers[other_index];

	return !strcmp(tier->name, other->name) &&
	       !strcmp(ske_tier_short_name(tier), ske_tier_short_name(other)) &&
	       host_of_tier(capture, index) == host_of_tier(capture, other_index) &&
	       (strcmp(tier->cgroup, other->cgroup) ||
		strcmp(ske_tier_process(tier), ske_tier_process(other)));
}

static enum qualifier choose_qualifier(const struct capture *capture, __u16 index)
{
	const struct sketch_tier *tier = &capture->tiers[index], *namesakes[MOST_NAMESAKES];
	enum qualifier qualifier;
	size_t count = 0, alike;

	for (size_t i = SKETCH_FIXED_TIERS; i < capture->nr_tiers; i++) {
		if (!is_namesake(capture, index, i))
			continue;
		if (count == MOST_NAMESAKES)
			return BY_PLACE;
		namesakes[count++] = &capture->tiers[i];
	}
	for (qualifier = PLAIN; qualifier < BY_PATH; qualifier++) {
		struct str own = qualifier_str(tier, qualifier);

		alike = 0;
		for (size_t i = 0; i < count; i++)
			alike += !strcmp(own.text, qualifier_str(namesakes[i], qualifier).text);
		/* In the root cgroup a tier has no place, which sets it apart too. */
		if (!alike && (qualifier == PLAIN || qualifier == BY_PLACE ||
			       (own.text[0] && strcmp(own.text, ske_tier_short_name(tier)))))
			break;
	}
	return qualifier;
}

/* A real program's threads, and not a stand-in for a peer, a link or a full table. */
static bool has_threads(const struct capture *capture, __u16 tier)
{
	return tier >= SKETCH_FIXED_TIERS && !ske_tier_is_peer(&capture->tiers[tier]) &&
	       !link_of_tier(capture, tier);
}

struct str tier_label(const struct capture *capture, __u16 tier)
{
	const struct sketch_tier *record = &capture->tiers[tier];
	const struct host *host = host_of_tier(capture, tier);
	struct tier_note *note = &capture->tier_notes[tier];
	struct str label, qualifier = {};

	if (!has_threads(capture, tier))
		return readable(tier_view_str(capture, tier).text);
	mention_tier(capture, tier);
	if (note->among != capture->nr_tiers)
		note->qualifier = choose_qualifier(capture, tier);
	note->among = capture->nr_tiers;
	label = prose(ske_tier_short_name(record));
	if (note->qualifier != PLAIN)
		qualifier = prose(qualifier_str(record, note->qualifier).text);
	if (qualifier.text[0])
		label = strf("%s (%s)", label.text, qualifier.text);
	return host ? strf("%s@%s", label.text, readable(host->label).text) : label;
}

struct str path_label(const struct capture *capture, const struct sketch_sketch *sketch)
{
	return join_stages(capture, sketch, tier_label);
}

struct str cgroup_label(const struct capture *capture, const char *escaped)
{
	struct sketch_tier cgroup = {};
	char label[SKE_LABEL_LEN] = "";
	struct ske_place place, member;

	facts_text(strf(" path=%s", escaped).text, "path", cgroup.cgroup, sizeof(cgroup.cgroup));
	ske_tier_place(&cgroup, &place);
	if (escaped[0] != '/' || (!place.pod[0] && !place.container[0]))
		return readable(escaped);
	/* Only a tier knows the name of its pod. */
	for (size_t i = SKETCH_FIXED_TIERS; place.pod[0] && i < capture->nr_tiers; i++) {
		if (!cgroup_is_within(capture->tiers[i].cgroup, cgroup.cgroup))
			continue;
		ske_tier_place(&capture->tiers[i], &member);
		if (!after_prefix(member.pod, place.pod)) {
			memcpy(place.pod, member.pod, sizeof(place.pod));
			break;
		}
	}
	ske_label_add_names(label, &place);
	return prose(label);
}

void mention_tier(const struct capture *capture, __u16 tier)
{
	capture->tier_notes[tier].is_mentioned = true;
}

void forget_mentions(const struct capture *capture)
{
	for (size_t i = 0; i < capture->nr_tiers; i++)
		capture->tier_notes[i].is_mentioned = false;
}

/* The tiers of one process, in one place. */
struct legend_entry {
	const char *key;
	__u16 tier;		/* one of them */
	struct ske_ports ports;
	struct texts labels;
};

static void add_label(struct legend_entry *entry, const char *label)
{
	for (size_t i = 0; i < entry->labels.count; i++)
		if (!strcmp(entry->labels.items[i], label))
			return;
	texts_add(&entry->labels, "%s", label);
}

static void add_row(struct legend *legend, const struct capture *capture,
		    const struct legend_entry *entry)
{
	struct str place = prose(place_str(&capture->tiers[entry->tier], &entry->ports).text);
	char **labels;

	if (!place.text[0])
		return;
	texts_add(&legend->places, "%s", place.text);
	labels = texts_add(&legend->labels, "%s", entry->labels.items[0]);
	for (size_t i = 1; i < entry->labels.count; i++)
		append(labels, ", %s", entry->labels.items[i]);
}

struct legend legend_of(const struct capture *capture)
{
	DECLARE_HASHMAP(struct legend_entry) entries = {};
	struct legend_entry *entry;
	struct legend legend = {};

	for (size_t i = SKETCH_FIXED_TIERS; i < capture->nr_tiers; i++) {
		const struct sketch_tier *tier = &capture->tiers[i];
		const struct host *host = host_of_tier(capture, i);

		if (!capture->tier_notes[i].is_mentioned || !has_threads(capture, i))
			continue;
		entry = hashmap_get(&entries, strf("%s %s %s", host ? host->label : "",
						   ske_tier_process(tier), tier->cgroup).text);
		/* A tier that is named otherwise than its process makes the line name that too. */
		if (!entry->tier || strcmp(ske_tier_short_name(tier), ske_tier_process(tier)))
			entry->tier = i;
		ske_ports_merge(&entry->ports, &capture->tier_notes[i].ports);
		add_label(entry, tier_label(capture, i).text);
	}
	/* Servers come first. */
	hashmap_for_each(entry, &entries)
		if (entry->ports.numbers[0])
			add_row(&legend, capture, entry);
	hashmap_for_each(entry, &entries) {
		if (!entry->ports.numbers[0])
			add_row(&legend, capture, entry);
		texts_free(&entry->labels);
	}
	hashmap_free(&entries);
	return legend;
}

void legend_free(struct legend *legend)
{
	texts_free(&legend->labels);
	texts_free(&legend->places);
}
