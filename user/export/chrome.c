// SPDX-License-Identifier: GPL-2.0
/* Slices and waits, and the arrows between them. */
#include <stdlib.h>

#include "capture/records.h"
#include "export/chrome_tracks.h"
#include "lib/util.h"
#include "model/output.h"

static void learn_process(struct chrome *chrome, __u32 tid, __u32 tgid)
{
	struct chrome_thread *thread = chrome_thread(chrome, tid);

	if (tgid && !thread->lanes)
		thread->tgid = tgid;
}

static void learn_from_wait(void *data, const struct sketch_wait *wait)
{
	learn_process(data, wait->tid, wait->tgid);
}

void chrome_learn_facts(struct chrome *chrome, const struct facts *facts)
{
	for (size_t i = 0; i < facts->nr_threads; i++)
		learn_process(chrome, facts->threads[i].tid, facts->threads[i].tgid);
}

/* A moment as a span, which is all that an arrow can be tied to. */
static void draw_moment(struct chrome *chrome, struct track track, const char *name, __u64 ns)
{
	draw_span(chrome, track, name, ns, ns, NULL);
}

static json_t *slice_args(const struct chrome *chrome, const struct sketch *sketch,
			  const struct sketch_slice *slice)
{
	json_t *args = json_object(), *vector = json_object();

	if (slice->sketch) {
		put_id(args, "sketch", slice->sketch);
		put_string(args, "path", path_str(chrome->capture, &sketch->head).text);
	}
	if (!(sketch->head.header.flags & SKETCH_NO_SAMPLE))
		put_number(args, "latency_ns", sketch->head.latency_ns);
	if (is_uncertain(&sketch->head))
		put(args, "uncertain", json_true());
	for (unsigned int i = 0; i < SKETCH_TIMES; i++)
		if (slice->time_ns[i])
			put_number(args, strf("%s_ns", time_name(i)).text, slice->time_ns[i]);
	for (unsigned int i = 0; i < slice->nr_events; i++) {
		struct str name = event_str(chrome->capture, SKETCH_EVENT_ID(slice->events[i]));

		put_number(vector, name.text, SKETCH_EVENT_COUNT(slice->events[i]) +
			   json_integer_value(json_object_get(vector, name.text)));
	}
	put(args, "events", vector);
	return args;
}

static void draw_hand_off(struct chrome *chrome, const struct sketch_slice *parent,
			  const struct sketch_slice *child)
{
	struct track from = { LANE_SLICES, parent->tid }, to = { LANE_SLICES, child->tid };

	if (!parent->tid || parent->tid == child->tid || child->sent_ns >= child->start_ns ||
	    !is_in_view(chrome, child->sent_ns) || !is_in_view(chrome, child->start_ns))
		return;
	draw_moment(chrome, from, strf("send %s", carrier_str(child->kind, child->object).text).text,
		    child->sent_ns);
	draw_flow(chrome, "hand-off", from, child->sent_ns, to, child->start_ns);
}

static void draw_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	const struct sketch_slice *end = slices + sketch->nr_slices;
	struct chrome *chrome = data;

	/* Its slices may have been streamed already. */
	if (sketch->head.header.flags & SKETCH_EXEMPLAR)
		return;
	for (const struct sketch_slice *slice = slices; slice < end; slice++) {
		if (!slice->tid || slice->end_ns < slice->start_ns)
			continue;
		chrome_thread(chrome, slice->tid)->tier = slice->tier;
		draw_span(chrome, (struct track){ LANE_SLICES, slice->tid },
			  tier_str(chrome->capture, slice->tier).text, slice->start_ns, slice->end_ns,
			  slice_args(chrome, sketch, slice));
		for (const struct sketch_slice *parent = slices; slice->parent && parent < end; parent++)
			if (parent->id == slice->parent)
				draw_hand_off(chrome, parent, slice);
	}
}

static void draw_wake_up(struct chrome *chrome, const struct sketch_wait *wait)
{
	struct track from = { LANE_WAITS, wait->waker_tid }, to = { LANE_WAITS, wait->tid };
	struct chrome_thread *waker;

	if (!wait->waker_tid || wait->waker_tid == wait->tid || wait->woken_ns >= wait->ran_ns ||
	    !is_in_view(chrome, wait->woken_ns) || !is_in_view(chrome, wait->ran_ns))
		return;
	waker = chrome_thread(chrome, wait->waker_tid);
	waker->tier = waker->tier ?: wait->waker_tier;
	draw_moment(chrome, from, "wakes", wait->woken_ns);
	draw_moment(chrome, to, "runs", wait->ran_ns);
	draw_flow(chrome, "wake-up", from, wait->woken_ns, to, wait->ran_ns);
}

static void draw_wait(void *data, const struct sketch_wait *wait)
{
	struct track track = { LANE_WAITS, wait->tid };
	struct chrome *chrome = data;
	const struct capture *capture = chrome->capture;

	if (!wait->tid)
		return;
	learn_from_wait(chrome, wait);
	chrome_thread(chrome, wait->tid)->tier = wait->tier;
	if (wait->woken_ns > wait->start_ns)
		draw_span(chrome, track,
			  strf("%s: %s", ske_reason_name(wait->reason),
			       carrier_str(wait->kind, wait->object).text).text,
			  wait->start_ns, wait->woken_ns,
			  json_pack("{s:s}", "waker", waker_str(capture, wait).text));
	if (wait->ran_ns > wait->woken_ns)
		draw_span(chrome, track, wait->reason == SKETCH_WHY_CPU ? "preempted" : "queued",
			  wait->woken_ns, wait->ran_ns,
			  json_pack("{s:I,s:s}", "cpu", (json_int_t)wait->cpu, "behind",
				    tier_str(capture, wait->behind_tier).text));
	draw_wake_up(chrome, wait);
}

struct chrome *chrome_new(FILE *out, __u64 from_ns, __u64 until_ns)
{
	struct chrome *chrome = must_zalloc(1, sizeof(*chrome));

	json_set_alloc_funcs(must_alloc, free);
	chrome->out = out;
	chrome->from_ns = from_ns;
	chrome->until_ns = until_ns;
	return chrome;
}

const struct visitor *chrome_learner(struct chrome *chrome)
{
	chrome->learner = (struct visitor){ .wait = learn_from_wait, .data = chrome };
	return &chrome->learner;
}

const struct visitor *chrome_writer(struct chrome *chrome, const struct capture *capture)
{
	chrome->capture = capture;
	chrome->writer = (struct visitor){
		.sketch = draw_sketch, .wait = draw_wait, .event = draw_event, .data = chrome
	};
	return &chrome->writer;
}

__u64 chrome_finish(struct chrome *chrome)
{
	struct losses losses;
	json_t *about;

	draw_unfinished(chrome);
	name_tracks(chrome);
	losses_of(chrome->capture, &losses);
	about = begin_json(chrome->capture, &losses);
	put_id(about, "start_ns", chrome->capture->first_ns);
	fprintf(chrome->out, "%s],\"displayTimeUnit\":\"ns\",\"otherData\":",
		chrome->written ? "\n" : "{\"traceEvents\":[");
	print_compact(chrome->out, about, 0);
	fputs("}\n", chrome->out);
	return chrome->written;
}

void chrome_free(struct chrome *chrome)
{
	struct chrome_thread *thread;
	struct chrome_cpu *cpu;

	map_for_each(thread, &chrome->threads)
		json_decref(thread->call.args);
	map_for_each(cpu, &chrome->cpus)
		for (unsigned int level = 0; level < LEVELS; level++)
			json_decref(cpu->levels[level].args);
	map_free(&chrome->threads);
	map_free(&chrome->cpus);
	trace_threads_free(&chrome->names);
	free(chrome);
}
