// SPDX-License-Identifier: GPL-2.0
/* Write the unit tests' records to standard output, for capture_fuzz to start from. */
#include <stdio.h>

#include "fixture.h"

int main(void)
{
	static struct chunk chunk;

	add_names(&chunk);
	add_request(&chunk, 1, 0, 20 * MSEC);
	add_lock_holder(&chunk);
	add_record(&chunk, SKETCH_REC_QUEUE,
		   &(struct sketch_queue){ .tier = APP, .behind_tier = SPINNER, .ran_ns = T0 + SEC,
					   .mask = 1, .part_ns = { SEC / 4, SEC / 4, SEC / 4, SEC / 4 } },
		   sizeof(struct sketch_queue));
	add_record(&chunk, SKETCH_REC_LOSS, &(struct sketch_loss){ .lost = 1 },
		   sizeof(struct sketch_loss));
	return fwrite(chunk.data, chunk.size, 1, stdout) != 1;
}
