// SPDX-License-Identifier: GPL-2.0
/* Builds the hello and event records of uapi/sketch.h, and serves the exemplars file. */
#include <linux/cpumask.h>
#include <linux/ktime.h>
#include <linux/utsname.h>

#include "export.h"
#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "workers.h"

static_assert(sizeof(struct sketch_sketch) + SKETCH_MAX_MEMBERS * sizeof(struct sketch_slice) <=
	      SKETCH_MAX_RECORD);

void ske_hello_make(struct sketch_hello *hello)
{
	*hello = (struct sketch_hello) {
		.header = { .type = SKETCH_REC_HELLO, .size = sizeof(*hello) },
		.version = SKETCH_ABI_VERSION,
		.cpus = num_online_cpus(),
		.now_ns = ktime_get_ns(),
		.since_ns = READ_ONCE(ske_tracer.since_ns),
	};
	strscpy(hello->arch, init_utsname()->machine, sizeof(hello->arch));
	strscpy(hello->release, init_utsname()->release, sizeof(hello->release));
}

/* Events are numbered from 1. Returns false past the last. */
bool ske_event_make(struct sketch_event *event, unsigned int id)
{
	if (!ske_event_name(id))
		return false;
	*event = (struct sketch_event) {
		.header = { .type = SKETCH_REC_EVENT, .size = sizeof(*event) },
		.id = id,
	};
	strscpy(event->name, ske_event_name(id), sizeof(event->name));
	return true;
}

static void write_exemplar(void *m, const struct sketch_sketch *sketch,
			   const struct ske_member *members)
{
	u32 size = ske_sketch_size(members);
	char *room;

	if (seq_get_buf(m, &room) < size) {
		seq_commit(m, -1);
		return;
	}
	ske_sketch_write((void *)room, size, sketch, members);
	seq_commit(m, size);
}

void ske_exemplars_show(struct seq_file *m, unsigned int row)
{
	/* The tracer's lock is held. */
	static struct sketch_tier tier;
	struct sketch_hello hello;
	struct sketch_event event;
	unsigned int i;

	ske_hello_make(&hello);
	seq_write(m, &hello, sizeof(hello));
	for (i = 1; ske_event_make(&event, i); i++)
		seq_write(m, &event, sizeof(event));
	/*
	 * Lock each stitcher before listing the tiers, so that its exemplars use no
	 * unlisted tier.
	 */
	for (i = 0; i < ske_params.stitchers; i++) {
		unsigned int place;

		mutex_lock(&ske_workers[i].lock);
		for (place = 0; place < ske_params.tiers; place++)
			if (ske_tier_at(place) >= 0 && ske_tier_record(ske_tier_at(place), &tier))
				seq_write(m, &tier, tier.header.size);
		ske_exemplars_visit(ske_workers[i].stitcher, ske_tracer_now(), write_exemplar, m);
		mutex_unlock(&ske_workers[i].lock);
	}
}
