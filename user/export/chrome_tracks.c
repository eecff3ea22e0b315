// SPDX-License-Identifier: GPL-2.0
#include "export/chrome_tracks.h"
#include "lib/json.h"
#include "lib/map.h"
#include "lib/util.h"

/* Above any id that the kernel gives out. */
#define LANE_IDS	10000000LL
#define CPUS_PID	LANE_IDS

/* One category for all, since a viewer may match a flow to its spans by that too. */
#define CATEGORY	"sketch"

struct chrome_thread *chrome_thread(struct chrome *chrome, __u32 tid)
{
	return map_get(&chrome->threads, (struct key){ .a = tid }, sizeof(struct chrome_thread));
}

struct chrome_cpu *chrome_cpu(struct chrome *chrome, __u32 cpu)
{
	return map_get(&chrome->cpus, (struct key){ .a = cpu }, sizeof(struct chrome_cpu));
}

static __u64 since_start(const struct chrome *chrome, __u64 ns)
{
	return span(chrome->capture->first_ns, ns);
}

bool is_in_view(const struct chrome *chrome, __u64 ns)
{
	return ns >= chrome->capture->first_ns && since_start(chrome, ns) >= chrome->from_ns &&
	       since_start(chrome, ns) <= chrome->until_ns;
}

static json_int_t pid_of(struct chrome *chrome, struct track track)
{
	struct chrome_thread *thread;

	if (track.lane == LANE_CPU) {
		chrome_cpu(chrome, track.id)->drawn = true;
		return CPUS_PID;
	}
	thread = chrome_thread(chrome, track.id);
	thread->lanes |= 1 << track.lane;
	thread->tgid = thread->tgid ?: trace_thread(&chrome->names, track.id)->tgid;
	return thread->tgid;
}

/* @ns counts from the start, which keeps nanoseconds exact in a double of microseconds. */
static json_t *new_event(struct chrome *chrome, const char *phase, struct track track,
			 const char *name, __u64 ns)
{
	return must_have(json_pack("{s:s,s:s,s:s,s:I,s:I,s:f}", "ph", phase, "cat", CATEGORY, "name",
				   name, "pid", pid_of(chrome, track), "tid",
				   track.lane * LANE_IDS + track.id, "ts", ns / 1e3));
}

static void write_event(struct chrome *chrome, json_t *event, json_t *args)
{
	put(event, "args", args ?: json_object());
	fputs(chrome->written++ ? ",\n" : "{\"traceEvents\":[\n", chrome->out);
	print_compact(chrome->out, event, 0);
}

void draw_span(struct chrome *chrome, struct track track, const char *name, __u64 from_ns,
	       __u64 until_ns, json_t *args)
{
	__u64 from = max(since_start(chrome, from_ns), chrome->from_ns);
	__u64 until = min(since_start(chrome, until_ns), chrome->until_ns);
	json_t *event;

	if (until_ns < chrome->capture->first_ns || from > until) {
		json_decref(args);
		return;
	}
	event = new_event(chrome, "X", track, name, from);
	put(event, "dur", json_real((until - from) / 1e3));
	write_event(chrome, event, args);
}

void draw_instant(struct chrome *chrome, struct track track, const char *name, __u64 ns,
		  json_t *args)
{
	json_t *event;

	if (!is_in_view(chrome, ns)) {
		json_decref(args);
		return;
	}
	event = new_event(chrome, "I", track, name, since_start(chrome, ns));
	put_string(event, "s", "t");
	write_event(chrome, event, args);
}

void draw_flow(struct chrome *chrome, const char *name, struct track from, __u64 from_ns,
	       struct track to, __u64 to_ns)
{
	json_t *start = new_event(chrome, "s", from, name, since_start(chrome, from_ns));
	json_t *end = new_event(chrome, "f", to, name, since_start(chrome, to_ns));

	put_number(start, "id", ++chrome->flows);
	put_number(end, "id", chrome->flows);
	put_string(end, "bp", "e");
	write_event(chrome, start, NULL);
	write_event(chrome, end, NULL);
}

static void write_name(struct chrome *chrome, struct track track, const char *what,
		       struct str name)
{
	write_event(chrome, new_event(chrome, "M", track, what, 0), json_pack("{s:s}", "name", name.text));
}

static void name_track(struct chrome *chrome, struct track track, struct str name)
{
	write_name(chrome, track, "thread_name", name);
	write_event(chrome, new_event(chrome, "M", track, "thread_sort_index", 0),
		    json_pack("{s:I}", "sort_index", (json_int_t)track.id * LANES + track.lane));
}

static struct str thread_str(struct chrome *chrome, const struct chrome_thread *thread)
{
	const struct trace_thread *traced = trace_thread(&chrome->names, thread->key.a);

	return traced->comm[0] ? escape(traced->comm) : tier_str(chrome->capture, thread->tier);
}

static void name_thread(struct chrome *chrome, const struct chrome_thread *thread,
			struct map *processes)
{
	static const char *const lanes[] = { "slices", "waits", "calls" };
	struct key process = { .a = thread->tgid };
	const struct chrome_thread *leader = map_find(&chrome->threads, process);
	struct track track = { .id = thread->key.a };

	for (track.lane = 0; track.lane < LANE_CPU; track.lane++) {
		if (!(thread->lanes & 1 << track.lane))
			continue;
		name_track(chrome, track, strf("%s %u %s", thread_str(chrome, thread).text,
					       track.id, lanes[track.lane]));
		if (map_find(processes, process))
			continue;
		map_get(processes, process, sizeof(process));
		write_name(chrome, track, "process_name",
			   thread_str(chrome, leader && leader->lanes ? leader : thread));
	}
}

void name_tracks(struct chrome *chrome)
{
	const struct chrome_thread *thread;
	const struct chrome_cpu *cpu;
	struct map processes = {};
	bool named = false;

	map_for_each(thread, &chrome->threads)
		name_thread(chrome, thread, &processes);
	map_free(&processes);
	map_for_each(cpu, &chrome->cpus) {
		struct track track = { LANE_CPU, cpu->key.a };

		if (!cpu->drawn)
			continue;
		name_track(chrome, track, strf("CPU %u", track.id));
		if (!named)
			write_name(chrome, track, "process_name", strf("CPUs"));
		named = true;
	}
}
