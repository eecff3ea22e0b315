/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where things are drawn. Viewers need the spans of one track to nest, and a thread's slices, waits
 * and calls do not, so each has a track of its own: a made-up thread, beside the real one.
 */
#ifndef SKETCH_EXPORT_CHROME_TRACKS_H
#define SKETCH_EXPORT_CHROME_TRACKS_H

#include "events/fields.h"
#include "export/chrome.h"
#include "lib/map.h"

enum lane { LANE_SLICES, LANE_WAITS, LANE_CALLS, LANE_CPU, LANES };

struct track {
	enum lane lane;
	__u32 id;	/* of a thread, or a CPU */
};

/* What a thread or a CPU is in the middle of. */
struct open_span {
	json_t *args;	/* NULL if nothing */
	char name[SKE_ESCAPED(sizeof(((struct sketch_event *)0)->name))];
	__u64 since_ns;
};

struct chrome_thread {
	struct key key;
	__u32 tgid;	/* fixed once anything has been drawn */
	__u16 tier;
	__u8 lanes;	/* a bit for each that has been drawn on */
	struct open_span call;
	__u64 gaps;	/* as that began */
};

enum cpu_level { LEVEL_TASK, LEVEL_SOFTIRQ, LEVEL_IRQ, LEVELS };

struct chrome_cpu {
	struct key key;
	struct open_span levels[LEVELS];
	__u64 last_ns;
	bool drawn, after_loss;
};

struct chrome {
	FILE *out;
	const struct capture *capture;
	__u64 from_ns, until_ns;
	struct visitor learner, writer;
	struct map threads, cpus;
	struct trace_threads names;
	struct event_fields fields;
	__u64 written, flows, gaps, last_event_ns;
};

struct chrome_thread *chrome_thread(struct chrome *chrome, __u32 tid);
struct chrome_cpu *chrome_cpu(struct chrome *chrome, __u32 cpu);

/* Names have been escaped. @args may be NULL, and is given away. */
void draw_span(struct chrome *chrome, struct track track, const char *name, __u64 from_ns,
	       __u64 until_ns, json_t *args);
void draw_instant(struct chrome *chrome, struct track track, const char *name, __u64 ns,
		  json_t *args);

/* Viewers tie each end to a span that starts just then on that track; the caller draws those. */
void draw_flow(struct chrome *chrome, const char *name, struct track from, __u64 from_ns,
	       struct track to, __u64 to_ns);
bool is_in_view(const struct chrome *chrome, __u64 ns);

/* Once everything has been drawn. */
void name_tracks(struct chrome *chrome);

/* events.c */
void draw_event(void *data, const struct event *event);
void draw_unfinished(struct chrome *chrome);

#endif
