// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "kmod/engine/cmdline.h"
#include "kmod/export/labels.h"
#include "model/where.h"

/* A path's label holds one for each of its tiers. */
#define WHERE_LEN	128

#define HEX		DIGITS "abcdef"
#define WORD		HEX "ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ID_DIGITS	3

/* Kubernetes ends a replica's name in five of these, often after a hash of its template. */
#define GENERATED	"bcdfghjklmnpqrstvwxz2456789"
#define REPLICA_LEN	5
#define LEAST_HASH_LEN	8

static void add_part(struct str *where, const char *part)
{
	if (part[0])
		*where = strf("%s%s%s", where->text, where->text[0] ? "," : "", part);
}

static bool cut_generated(char *pod, size_t least, size_t most)
{
	char *dash = strrchr(pod, '-');
	size_t length = dash ? strspn(dash + 1, GENERATED) : 0;

	if (length < least || length > most || dash[1 + length])
		return false;
	*dash = '\0';
	return true;
}

static bool is_hex(const char *text)
{
	return !text[strspn(text, HEX)];
}

/* "session-3.scope" gives "session-*.scope", and "/jobs/j20417" gives "/jobs/" and a star. */
static struct str without_ids(const char *text)
{
	struct str plain = {};
	char *to = plain.text;

	while (*text) {
		size_t length = strspn(text, WORD) ?: 1, digits = 0;

		for (size_t i = 0; i < length; i++)
			digits += text[i] >= '0' && text[i] <= '9';
		if (digits == length || digits >= ID_DIGITS)
			*to++ = '*';
		else
			to = mempcpy(to, text, length);
		text += length;
	}
	return plain;
}

/* A tier keeps the name that its process had first, which may differ after a restart. */
static const char *lasting_process(const struct sketch_tier *tier)
{
	const char *process = ske_tier_process(tier);
	char script[SKE_SCRIPT_LEN];
	struct ske_cmdline cmdline;

	if (!process[0] || !tier->program[0] || ske_cmdline_begin(&cmdline, tier->program, script))
		return process;
	return strcmp(tier->program, tier->name) ? tier->program : "";
}

struct str where_beside(const struct sketch_tier *tier, const char *name)
{
	const char *process = ske_tier_process(tier), *script = after_prefix(process, name);
	struct ske_place place;
	struct str where = {};

	if (ske_tier_is_peer(tier))
		return where;
	if (!script || script[0])
		add_part(&where, script && script[0] == ' ' ? script + 1 : lasting_process(tier));
	ske_tier_place(tier, &place);
	if (!place.pod[0] && !place.container[0] && !place.unit[0] && strlen(tier->cgroup) > 1)
		add_part(&where, without_ids(tier->cgroup).text);
	if (cut_generated(place.pod, REPLICA_LEN, REPLICA_LEN))
		cut_generated(place.pod, LEAST_HASH_LEN, SKETCH_POD_LEN);
	add_part(&where, is_hex(place.pod) ? "" : place.pod);
	add_part(&where, is_hex(place.container) ? "" : place.container);
	/* An administrator chose the numbers in a service's name, unless systemd-run did. */
	if (strstr(place.unit, ".service") && !after_prefix(place.unit, "run-"))
		add_part(&where, place.unit);
	else
		add_part(&where, without_ids(place.unit).text);
	return elide_middle(escape(where.text), WHERE_LEN);
}

struct str with_where(const char *name, const char *where)
{
	return where[0] ? strf("%s(%s)", name, where) : strf("%s", name);
}

struct str tier_where_str(const struct capture *capture, __u16 tier)
{
	return with_where(tier_view_str(capture, tier).text, tier_where(capture, tier).text);
}
