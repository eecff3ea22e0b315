// SPDX-License-Identifier: GPL-2.0
/* capture_seed records|deltas|events: write an input for the fuzzers to start from. */
#include <stdio.h>
#include <string.h>

#include "capture/delta.h"
#include "capture/trace.h"
#include "fixture.h"

static int print_packets(void *target, const struct chunk *chunk, struct error *error)
{
	return putchar('T') == EOF || fwrite(chunk->data, chunk->size, 1, stdout) != 1;
}

static int write_events(void)
{
	struct trace_writer *writer = trace_writer_new((struct sink){ print_packets, NULL, true });
	struct error error;
	int result = 0;

	for (unsigned int i = 0; i < 2 * SKETCH_EV_TYPES; i++) {
		struct event event = {
			.time_ns = 100 * SEC + i * 30 * MSEC,
			.tid = 1 + i % 3,
			.cpu = i / SKETCH_EV_TYPES,
			.type = i % SKETCH_EV_TYPES,
			.args = { 1 + i % 2, 1, 1 },
			.data = "name",
			.size = i % 2 * 4,
		};

		result |= trace_writer_put(writer, &event, &error);
	}
	result |= trace_writer_finish(writer, &error);
	trace_writer_free(writer);
	return result;
}

static int write_records(bool encoded)
{
	static struct chunk chunk, deltas;

	add_names(&chunk);
	add_request(&chunk, 1, 0, 20 * MSEC);
	add_lock_holder(&chunk);
	add_record(&chunk, SKETCH_REC_QUEUE,
		   &(struct sketch_queue){ .tier = APP, .behind_tier = SPINNER, .ran_ns = T0 + SEC,
					   .mask = 1, .part_ns = { SEC / 4, SEC / 4, SEC / 4, SEC / 4 } },
		   sizeof(struct sketch_queue));
	add_record(&chunk, SKETCH_REC_LOSS, &(struct sketch_loss){ .lost = 1 },
		   sizeof(struct sketch_loss));
	if (encoded)
		return !delta_encode(&deltas, &chunk) ||
		       fwrite(deltas.data, deltas.size, 1, stdout) != 1;
	return fwrite(chunk.data, chunk.size, 1, stdout) != 1;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	return !strcmp(argv[1], "events") ? write_events() :
					    write_records(!strcmp(argv[1], "deltas"));
}
