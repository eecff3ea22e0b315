// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the names that an operator knows in a tier's record. systemd, Kubernetes and the container
 * runtimes each name cgroups in their own way:
 *
 *   /system.slice/nginx.service
 *   /system.slice/docker-<id>.scope                            /docker/<id>
 *   /kubepods.slice/kubepods-pod<UID>.slice/crio-<id>.scope    /kubepods/burstable/pod<UID>/<id>
 *   /lxc.payload.<name>/system.slice/nginx.service
 */
#include "labels.h"
#include "text.h"

#define HEX		"0123456789abcdef"
#define ID_LENGTH	64
#define SHORT_ID	12
#define UID_LENGTH	32	/* or more, with its dashes */
#define SHORT_UID	8

/* The string after @text in the record, or an empty one at its end. */
static const char *next_text(const struct sketch_tier *tier, const char *text)
{
	text += strlen(text);
	return text + (text < tier->cgroup + SKETCH_CGROUP_LEN - 1);
}

static const char *pod_name(const struct sketch_tier *tier)
{
	return next_text(tier, next_text(tier, tier->cgroup));
}

/* For SKETCH_TIER_SIZE(). */
size_t ske_tier_text_length(const struct sketch_tier *tier)
{
	return pod_name(tier) + strlen(pod_name(tier)) - tier->cgroup;
}

/* Where the record does not name the process, its executable does. */
const char *ske_tier_process(const struct sketch_tier *tier)
{
	const char *process = next_text(tier, tier->cgroup);

	return process[0] ? process : tier->program[0] ? tier->program : tier->name;
}

/* The threads' name. If that is only their process's, it comes with the script. */
const char *ske_tier_short_name(const struct sketch_tier *tier)
{
	const char *process = next_text(tier, tier->cgroup);
	size_t length = strlen(tier->name);

	if (strncmp(process, tier->name, length))
		return tier->name;
	return process[length] == ' ' || length == SKETCH_NAME_LEN - 1 ? process : tier->name;
}

/* systemd writes a dash inside a part of a unit's name as "\x2d". */
static void copy_unit(char *to, size_t size, const char *from, size_t length)
{
	for (; length && size > 1; length--, size--) {
		bool is_dash = length >= 4 && !strncmp(from, "\\x2d", 4);

		*to++ = is_dash ? '-' : *from;
		from += is_dash ? 4 : 1;
		length -= is_dash ? 3 : 0;
	}
	*to = '\0';
}

static bool ends_with(const char *part, size_t length, const char *suffix)
{
	size_t size = strlen(suffix);

	return length > size && !strncmp(part + length - size, suffix, size);
}

/* Returns whether @part, of @length bytes, is a pod's or a container's cgroup. */
static bool find_container(struct ske_place *place, const char *part, size_t length)
{
	static const char lxc[] = "lxc.payload.";
	const char *at;

	if (!strncmp(part, lxc, strlen(lxc))) {
		copy_unit(place->container, sizeof(place->container), part + strlen(lxc),
			  length - strlen(lxc));
		return true;
	}
	for (at = part; at < part + length; at++) {
		if (at > part && at[-1] != '-' && at[-1] != ':')
			continue;
		if (strspn(at, HEX) == ID_LENGTH) {
			copy_unit(place->container, sizeof(place->container), at, SHORT_ID);
			return true;
		}
		if (!strncmp(at, "pod", 3) && strspn(at + 3, HEX "-_") >= UID_LENGTH)
			copy_unit(place->pod, sizeof(place->pod), at + 3, SHORT_UID);
	}
	return place->pod[0] && !place->container[0];
}

void ske_tier_place(const struct sketch_tier *tier, struct ske_place *place)
{
	const char *part = tier->cgroup, *unit = NULL;
	size_t length;

	memset(place, 0, sizeof(*place));
	for (; !ske_tier_is_peer(tier) && (part = strchr(part, '/')); part += length) {
		length = strcspn(++part, "/");
		if (find_container(place, part, length))
			unit = NULL;
		else if (ends_with(part, length, ".service") || ends_with(part, length, ".scope"))
			unit = part;
	}
	if (unit)
		copy_unit(place->unit, sizeof(place->unit), unit, strlen(unit));
	if (place->pod[0] && pod_name(tier)[0])
		snprintf(place->pod, sizeof(place->pod), "%.63s", pod_name(tier));
}

/* Add an item to the list in @label. */
void ske_label_add(char label[SKE_LABEL_LEN], const char *format, ...)
{
	size_t used = strlen(label);
	va_list args;

	if (used && used + 2 < SKE_LABEL_LEN)
		used += snprintf(label + used, SKE_LABEL_LEN - used, ", ");
	va_start(args, format);
	vsnprintf(label + used, SKE_LABEL_LEN - used, format, args);
	va_end(args);
}

void ske_label_add_names(char label[SKE_LABEL_LEN], const struct ske_place *place)
{
	if (place->pod[0])
		ske_label_add(label, "pod %s", place->pod);
	if (place->container[0])
		ske_label_add(label, "container %s", place->container);
	if (place->unit[0])
		ske_label_add(label, "%s", place->unit);
}

/* Adds nothing for the root cgroup. Of a path that nobody's rules explain, the end says most. */
void ske_label_add_place(char label[SKE_LABEL_LEN], const struct sketch_tier *tier)
{
	size_t length = strlen(tier->cgroup), skipped;
	struct ske_place place;

	ske_tier_place(tier, &place);
	ske_label_add_names(label, &place);
	if (place.pod[0] || place.container[0] || place.unit[0] || length < 2 ||
	    ske_tier_is_peer(tier))
		return;
	skipped = ske_elapsed(sizeof(place.unit), length);
	ske_label_add(label, "cgroup %s%s", skipped ? "..." : "", tier->cgroup + skipped);
}

void ske_label_add_ports(char label[SKE_LABEL_LEN], const struct ske_ports *ports)
{
	const u16 *numbers = ports->numbers;

	if (numbers[2])
		ske_label_add(label, "ports %u, %u and more", numbers[0], numbers[1]);
	else if (numbers[1])
		ske_label_add(label, "ports %u and %u", numbers[0], numbers[1]);
	else if (numbers[0])
		ske_label_add(label, "port %u", numbers[0]);
}
