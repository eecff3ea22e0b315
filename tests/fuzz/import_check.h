/* SPDX-License-Identifier: GPL-2.0 */
/* What must hold of every import that succeeds, however odd its input. */
#ifndef FUZZ_IMPORT_CHECK_H
#define FUZZ_IMPORT_CHECK_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "model/losses.h"
#include "import/import.h"

struct check {
	struct capture *capture;
	struct visitor visitor;
	struct import_summary summary;
	__u64 last_ns;
};

static void check_wait(void *data, const struct sketch_wait *wait)
{
	assert(wait->start_ns <= wait->woken_ns && wait->woken_ns <= wait->ran_ns);
	assert(wait->tid && wait->tier != SKETCH_TIER_NONE);
}

static void check_event(void *data, const struct event *event)
{
	struct check *check = data;

	assert(event->time_ns >= check->last_ns);
	check->last_ns = event->time_ns;
}

static struct sink check_begin(struct check *check)
{
	*check = (struct check){
		.capture = capture_new(),
		.visitor = { .wait = check_wait, .event = check_event, .data = check },
		.summary.unit = "event",
	};
	check->capture->visitor = &check->visitor;
	return capture_sink(check->capture);
}

static void check_end(struct check *check, int result, const struct error *error)
{
	if (result) {
		assert(error->status == STATUS_INPUT && strstr(error->text, "input"));
	} else {
		assert(check->capture->state == CAPTURE_WHOLE);
		assert(capture_lacks(check->capture, LACK_MASKS));
		assert(check->last_ns <= check->capture->last_ns);
	}
	hashmap_free(&check->summary.kinds);
	capture_free(check->capture);
}

#endif
