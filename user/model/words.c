// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/words.h"
#include "lib/text.h"
#include "capture/hosts.h"
#include "export/text.h"

struct words words_of(const char *format, ...)
{
	struct words words;
	va_list args;

	va_start(args, format);
	vsnprintf(words.text, sizeof(words.text), format, args);
	va_end(args);
	return words;
}

struct words name_words(const char *raw)
{
	struct words words;

	ske_escape(words.text, sizeof(words.text), raw);
	return words;
}

struct words tier_name(const struct sketch_tier *tier)
{
	char name[SKE_TIER_NAME_LEN];

	return words_of("%s",
			ske_tier_is_peer(tier) ? ske_peer_name(name, tier->cgroup) : tier->name);
}

struct words tier_cgroup_words(const struct sketch_tier *tier)
{
	return name_words(ske_tier_is_peer(tier) ? "" : tier->cgroup);
}

struct words tier_words(const struct capture *capture, __u16 tier)
{
	const struct host_link *link = link_of_tier(capture, tier);
	const struct host *host = host_of_tier(capture, tier);
	struct words name = name_words(tier_name(&capture->tiers[tier]).text);

	if (link)
		return words_of("[net:%s:%s]", capture->hosts->hosts[link->key.a].label,
				capture->hosts->hosts[link->key.b].label);
	return host ? words_of("%s@%s", name.text, host->label) : name;
}

struct words event_words(const struct capture *capture, unsigned int event)
{
	const char *name = capture->events[event].name;

	return name[0] ? name_words(name) : words_of("event_%u", event);
}

struct words path_words(const struct capture *capture, const struct sketch_sketch *sketch)
{
	struct words path = words_of("%s", sketch->nr_stages ? "" : "[other]");

	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		path = words_of("%s%s%s", path.text, i ? ">" : "",
				tier_words(capture, sketch->stages[i].tier).text);
	return path;
}

struct words time_words(__u64 ns)
{
	struct words words;

	ske_duration_text(words.text, ns);
	return words;
}

struct words object_words(unsigned int kind, __u64 object)
{
	struct words words;

	ske_object_text(words.text, kind, object);
	return words;
}

struct words carrier_words(unsigned int kind, __u64 object)
{
	struct words words = object_words(kind, object);
	const char *name = ske_kind_name(kind);

	if (!strcmp(words.text, "-"))
		return words_of("%s", name);
	if (after_prefix(words.text, name))
		return words;
	return words_of("%s %s", name, words.text);
}

struct words waker_words(const struct capture *capture, const struct sketch_wait *wait)
{
	if (wait->waker_tier == SKETCH_TIER_NONE)
		return words_of("[%s]", ske_kind_name(wait->kind));
	return tier_words(capture, wait->waker_tier);
}

const char *step_name(enum step_state state)
{
	static const char *const names[] = {
		[STEP_RUN] = "run",	    [STEP_QUEUED] = "queued", [STEP_BLOCKED] = "blocked",
		[STEP_INBOX] = "inbox",	    [STEP_BUSY] = "busy",     [STEP_REMOTE] = "remote",
		[STEP_OPEN] = "unfinished", [STEP_UNKNOWN] = "unknown", [STEP_NETWORK] = "network",
	};

	return names[state];
}

const char *time_name(enum sketch_time time)
{
	static const char *const names[SKETCH_TIMES] = {
		"run", "queued", "lock", "io", "sleep", "full", "peer", "after",
	};

	return names[time];
}

const char *slice_flag_name(unsigned int bit)
{
	static const char *const names[16] = {
		"root",	   "answer",   "reply", "continued", "accept",
		"request", "response", "close", "capped",    "unlinked", "network",
		"inferred", "guessed", "folded",
	};

	return bit < 16 ? names[bit] : NULL;
}
