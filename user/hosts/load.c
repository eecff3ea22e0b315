// SPDX-License-Identifier: GPL-2.0
/* Reads the hosts' captures, and joins what is not a record: names, counters and times. */
#include <stdlib.h>
#include <string.h>

#include "capture/capture.h"
#include "hosts/hosts.h"
#include "hosts/join.h"
#include "kmod/export/text.h"
#include "lib/util.h"

/* "#1024" */
#define SUFFIX_LEN	5

static __u64 held_bytes(const struct capture *capture)
{
	return capture->nr_sketches * sizeof(struct sketch) +
	       capture->nr_slices * sizeof(struct sketch_slice) +
	       (capture->nr_waits + capture->nr_copies) * sizeof(struct sketch_wait) +
	       capture->nr_messages * sizeof(struct sketch_message);
}

static bool is_same_host(const struct capture *a, const struct capture *b)
{
	if (a->facts.host.boot[0] && b->facts.host.boot[0])
		return !strcmp(a->facts.host.boot, b->facts.host.boot);
	return a->first_ns == b->first_ns && !memcmp(&a->hello, &b->hello, sizeof(a->hello));
}

static int read_files(struct hosts *hosts, const char *const *files, size_t count,
		      struct error *error)
{
	__u64 held = 0;

	while (hosts->count < count) {
		struct host *host = &hosts->hosts[hosts->count];

		host->file = files[hosts->count++];
		host->capture = capture_new();
		if (capture_load(host->capture, host->file, error))
			return -1;
		for (const struct host *other = hosts->hosts; other < host; other++)
			if (is_same_host(other->capture, host->capture))
				return fail(error, STATUS_INPUT,
					    "%s and %s are of the same host; give one from each",
					    other->file, host->file);
		held += held_bytes(host->capture);
		if (held > CAPTURE_MAX_HELD)
			return fail(error, STATUS_INPUT,
				    "with %s, the captures hold more than the limit of %llu GiB",
				    host->file, CAPTURE_MAX_HELD >> 30);
	}
	return 0;
}

static const char *name_of(const struct host *host)
{
	return host->capture->facts.host.name[0] ? host->capture->facts.host.name :
						   basename(host->file);
}

/* So that no id depends on the order of the files. */
static int by_name(const void *left, const void *right)
{
	const struct host *a = left, *b = right;

	return strcmp(name_of(a), name_of(b)) ?:
	       strcmp(a->capture->facts.host.boot, b->capture->facts.host.boot) ?:
	       strcmp(a->file, b->file);
}

static bool is_taken(const struct hosts *hosts, const struct host *host)
{
	for (const struct host *other = hosts->hosts; other < host; other++)
		if (!strcmp(other->label, host->label))
			return true;
	return false;
}

static void label_hosts(struct hosts *hosts)
{
	array_sort(hosts->hosts, hosts->count, sizeof(*hosts->hosts), by_name);
	for (size_t i = 0; i < hosts->count; i++) {
		struct host *host = &hosts->hosts[i];

		ske_escape(host->label, HOST_LABEL_LEN, name_of(host));
		for (size_t number = i + 1; is_taken(hosts, host); number++) {
			size_t used = ske_escape(host->label, HOST_LABEL_LEN - SUFFIX_LEN,
						 name_of(host));

			snprintf(host->label + used, SUFFIX_LEN + 1, "#%zu", number % 10000);
		}
	}
}

/* Kernels and machines number their system calls differently. */
static void join_events(struct capture *joined, const struct capture *own, __u16 *ids)
{
	for (unsigned int i = 1; i < CAPTURE_EVENTS; i++) {
		const char *name = own->events[i].name;
		unsigned int id = i;

		if (!name[0])
			continue;
		for (unsigned int tries = 1; tries < CAPTURE_EVENTS && joined->events[id].name[0] &&
		     strcmp(joined->events[id].name, name); tries++)
			id = id % (CAPTURE_EVENTS - 1) + 1;
		if (!joined->events[id].name[0]) {
			joined->events[id] = own->events[i];
			joined->events[id].id = id;
		}
		ids[i] = strcmp(joined->events[id].name, name) ? 0 : id;
	}
}

static void join_counter(struct capture *joined, const struct counter *own)
{
	struct counter *sum = joined->counters;

	while (sum < joined->counters + joined->nr_counters && strcmp(sum->name, own->name))
		sum++;
	if (sum == joined->counters + CAPTURE_COUNTERS)
		return;
	joined->nr_counters += sum == joined->counters + joined->nr_counters;
	memcpy(sum->name, own->name, sizeof(sum->name));
	/* One that fell was reset. */
	sum->first += own->last < own->first ? 0 : own->first;
	sum->last += own->last;
}

static __u32 cpus_of(const struct capture *capture)
{
	__u32 count = capture->hello.cpus;

	for (size_t i = 0; i < capture->nr_waits; i++)
		count = max(count, capture->waits[i].cpu + 1);
	return count;
}

static void join_names(struct join *join)
{
	struct capture *joined = join->joined;
	struct hosts *hosts = join->hosts;
	__u32 next_cpu = 0;

	for (size_t i = 0; i < hosts->count; i++) {
		struct host *host = &hosts->hosts[i];
		const struct capture *own = host->capture;

		host->first_cpu = next_cpu;
		next_cpu += cpus_of(own);
		host->first_tier = joined->nr_tiers;
		for (size_t tier = SKETCH_FIXED_TIERS; tier < own->nr_tiers; tier++) {
			joined->tier_notes[joined->nr_tiers].ports = own->tier_notes[tier].ports;
			*array_add(joined->tiers, joined->nr_tiers) = own->tiers[tier];
		}
		join_events(joined, own, join->states[i].events);
	}
	hosts->first_link_tier = joined->nr_tiers;
	for (size_t i = 0; i < join->nr_calls; i++) {
		const struct transfer *request = &join->calls[i]->request;
		struct link_key key = { request->send->host, request->read->host };
		struct host_link *link = hashmap_get(&hosts->links, key);

		if (link->tier)
			continue;
		link->tier = joined->nr_tiers;
		*array_add(joined->tiers, joined->nr_tiers) =
			(struct sketch_tier){ .name = "[net]" };
	}
}

static void join_totals(struct capture *joined, struct host *host)
{
	const struct hosts *hosts = joined->hosts;
	const struct capture *own = host->capture;
	__u64 first_ns = joined_time(hosts, host, own->first_ns);
	struct sketch_hello *hello = &joined->hello;

	if (host == hosts->hosts) {
		*hello = own->hello;
		hello->cpus = 0;
		joined->state = CAPTURE_WHOLE;
		joined->nr_stats = 2;
	}
	if (own->state != CAPTURE_WHOLE)
		joined->state = own->state;
	joined->first_ns = min(joined->first_ns ?: first_ns, first_ns ?: joined->first_ns);
	host->first_ns = first_ns;
	host->last_ns = joined_time(hosts, host, own->last_ns);
	joined->last_ns = max(joined->last_ns, host->last_ns);
	/* Only from the last of these on is every thread's every wait known. */
	hello->now_ns = max(hello->now_ns, joined_time(hosts, host, own->hello.now_ns));
	hello->cpus += own->hello.cpus;
	if (strcmp(hello->release, own->hello.release))
		strcpy(hello->release, "various");
	if (strcmp(hello->arch, own->hello.arch))
		strcpy(hello->arch, "various");
	joined->loss.lost += own->loss.lost;
	joined->loss.lost_ring += own->loss.lost_ring;
	for (unsigned int i = 0; i < own->nr_counters; i++)
		join_counter(joined, &own->counters[i]);
}

static void summarize_link(struct host_link *link)
{
	if (!link->calls)
		return;
	sort_numbers(link->times_ns, link->calls);
	for (__u64 i = 0; i < link->calls; i++)
		link->total_ns += link->times_ns[i];
	link->min_ns = link->times_ns[0];
	link->p50_ns = link->times_ns[percentile_index(link->calls, 50)];
	link->p99_ns = link->times_ns[percentile_index(link->calls, 99)];
	link->max_ns = link->times_ns[link->calls - 1];
}

static void drop_records(struct capture *capture)
{
	free(capture->sketches);
	free(capture->slices);
	free(capture->waits);
	free(capture->copies);
	free(capture->messages);
	capture->sketches = NULL;
	capture->slices = NULL;
	capture->waits = NULL;
	capture->copies = NULL;
	capture->messages = NULL;
	capture->nr_sketches = 0;
	capture->nr_slices = 0;
	capture->nr_waits = 0;
	capture->nr_copies = 0;
	capture->nr_messages = 0;
	capture->slices_room = 0;
	capture->copies_room = 0;
}

static int join_records(struct join *join, struct error *error)
{
	struct host_link *link;

	find_calls(join);
	join_names(join);
	if (join->joined->nr_tiers >= CAPTURE_TIERS)
		return fail(error, STATUS_INPUT,
			    "the captures have more than the limit of %d tiers and links together",
			    CAPTURE_TIERS - 1);
	compare_clocks(join);
	merge_sketches(join);
	for (size_t i = 0; i < join->hosts->count; i++)
		join_totals(join->joined, &join->hosts->hosts[i]);
	hashmap_for_each(link, &join->hosts->links)
		summarize_link(link);
	return 0;
}

int hosts_join(struct capture *joined, struct error *error)
{
	struct hosts *hosts = joined->hosts;
	struct join join = { .joined = joined, .hosts = hosts };
	int result;

	label_hosts(hosts);
	join.states = must_zalloc(hosts->count, sizeof(*join.states));
	for (size_t i = 0; i < hosts->count; i++) {
		const struct capture *own = hosts->hosts[i].capture;

		join.states[i].call_of_slice = must_zalloc(own->nr_slices, sizeof(struct call *));
		join.states[i].is_callee = must_zalloc(own->nr_sketches, sizeof(bool));
	}
	result = join_records(&join, error);
	for (size_t i = 0; i < hosts->count; i++) {
		free(join.states[i].call_of_slice);
		free(join.states[i].is_callee);
		drop_records(hosts->hosts[i].capture);
	}
	for (size_t i = 0; i < join.nr_calls; i++)
		free(join.calls[i]);
	hashmap_free(&join.pairs);
	free(join.calls);
	free(join.events);
	free(join.states);
	return result;
}

int hosts_load(struct capture *joined, const char *const *files, size_t count, struct error *error)
{
	if (count > MAX_HOSTS)
		return fail(error, STATUS_INPUT, "give at most %d captures", MAX_HOSTS);
	joined->hosts = must_zalloc(1, sizeof(*joined->hosts));
	joined->hosts->hosts = must_zalloc(count, sizeof(struct host));
	return read_files(joined->hosts, files, count, error) ?:
	       hosts_join(joined, error);
}

int read_hosts(struct model *model, const struct input *input, struct error *error)
{
	struct capture *joined = model->capture;

	if (input->duration_ns)
		return fail(error, STATUS_INPUT,
			    "-d samples the live system; drop it, or the files");
	if (input->focus.pid)
		return fail(error, STATUS_INPUT,
			    "a pid is of one host; with several, give --comm or --cgroup");
	if (hosts_load(joined, input->files.names, input->files.count, error))
		return -1;
	for (size_t i = 0; i < joined->hosts->count; i++) {
		const struct host *host = &joined->hosts->hosts[i];

		warn_if_incomplete(host->capture, host->file);
		say_filter(host->capture);
		fail_if_empty(host->capture, host->file, error);
	}
	return model_replay(model, error);
}
