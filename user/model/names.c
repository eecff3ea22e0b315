// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "capture/hosts.h"
#include "export/text.h"
#include "lib/text.h"
#include "model/names.h"

struct str strf(const char *format, ...)
{
	struct str str;
	va_list args;

	va_start(args, format);
	vsnprintf(str.text, sizeof(str.text), format, args);
	va_end(args);
	return str;
}

struct str escape(const char *raw)
{
	struct str str;

	ske_escape(str.text, sizeof(str.text), raw);
	return str;
}

struct str tier_name(const struct sketch_tier *tier)
{
	char name[SKE_TIER_NAME_LEN];

	return strf("%s",
		    ske_tier_is_peer(tier) ? ske_peer_name(name, tier->cgroup) : tier->name);
}

struct str tier_cgroup_str(const struct sketch_tier *tier)
{
	return escape(ske_tier_is_peer(tier) ? "" : tier->cgroup);
}

struct str tier_str(const struct capture *capture, __u16 tier)
{
	const struct host_link *link = link_of_tier(capture, tier);
	const struct host *host = host_of_tier(capture, tier);
	struct str name = escape(tier_name(&capture->tiers[tier]).text);

	if (link)
		return strf("[net:%s:%s]", capture->hosts->hosts[link->key.a].label,
			    capture->hosts->hosts[link->key.b].label);
	return host ? strf("%s@%s", name.text, host->label) : name;
}

struct str event_str(const struct capture *capture, unsigned int event)
{
	const char *name = capture->events[event].name;

	return name[0] ? escape(name) : strf("event_%u", event);
}

struct str path_str(const struct capture *capture, const struct sketch_sketch *sketch)
{
	struct str path = strf("%s", sketch->nr_stages ? "" : "[other]");

	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		path = strf("%s%s%s", path.text, i ? ">" : "",
			    tier_str(capture, sketch->stages[i].tier).text);
	return path;
}

struct str time_str(__u64 ns)
{
	struct str str;

	ske_duration_text(str.text, ns);
	return str;
}

struct str object_str(unsigned int kind, __u64 object)
{
	struct str str;

	ske_object_text(str.text, kind, object);
	return str;
}

struct str carrier_str(unsigned int kind, __u64 object)
{
	struct str str = object_str(kind, object);
	const char *name = ske_kind_name(kind);

	if (!strcmp(str.text, "-"))
		return strf("%s", name);
	if (after_prefix(str.text, name))
		return str;
	return strf("%s %s", name, str.text);
}

struct str waker_str(const struct capture *capture, const struct sketch_wait *wait)
{
	if (wait->waker_tier == SKETCH_TIER_NONE)
		return strf("[%s]", ske_kind_name(wait->kind));
	return tier_str(capture, wait->waker_tier);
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
