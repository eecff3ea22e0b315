// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "capture/hosts.h"
#include "model/labels.h"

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

struct str tier_view_str(const struct capture *capture, __u16 tier)
{
	const struct host_link *link = link_of_tier(capture, tier);
	const struct host *host = host_of_tier(capture, tier);
	struct str name = escape(tier_name(&capture->tiers[tier]).text);

	if (link)
		return strf("[net:%s:%s]", capture->hosts->hosts[link->key.from].label,
			    capture->hosts->hosts[link->key.to].label);
	return host ? strf("%s@%s", name.text, host->label) : name;
}

struct str tier_str(const struct capture *capture, __u16 tier)
{
	return capture->uses_labels ? tier_label(capture, tier) : tier_view_str(capture, tier);
}

struct str event_str(const struct capture *capture, unsigned int event)
{
	const char *name = capture->events[event].name;

	return name[0] ? escape(name) : strf("event_%u", event);
}

struct str join_stages(const struct capture *capture, const struct sketch_sketch *sketch,
		       struct str (*name)(const struct capture *capture, __u16 tier))
{
	struct str path = strf("%s", sketch->nr_stages ? "" : "[other]");

	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		path = strf("%s%s%s", path.text, i ? ">" : "",
			    name(capture, sketch->stages[i].tier).text);
	return path;
}

struct str path_str(const struct capture *capture, const struct sketch_sketch *sketch)
{
	return join_stages(capture, sketch, tier_str);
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

struct str errno_str(int number)
{
#if __GLIBC_PREREQ(2, 32)
	if (strerrorname_np(number))
		return strf("%s", strerrorname_np(number));
#endif
	/* The kernel's own codes for a call that a signal interrupted. */
	return number >= 512 && number <= 516 ? strf("ERESTART") : strf("%d", number);
}

struct str softirq_str(unsigned int vector)
{
	static const char *const names[] = {
		"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER",
		"RCU",
	};

	return vector < ARRAY_SIZE(names) ? strf("%s", names[vector]) : strf("%u", vector);
}
