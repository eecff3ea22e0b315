// SPDX-License-Identifier: GPL-2.0
/* Prints "REQUESTS EXACT DOUBTFUL UNMARKED IN-TWO-SHAPES" for one run: see score.h. */
#include <err.h>
#include <stdlib.h>

#include "capture/capture.h"
#include "score.h"

int main(int argc, char **argv)
{
	struct capture *capture = capture_new();
	struct link_score score;
	struct error error = {};
	union calls calls = {};

	if (argc < 3 || argc > 4)
		errx(STATUS_INPUT, "usage: score CAPTURE LOG [WRONG-REQUESTS-TO-EXPLAIN]");
	if (capture_load(capture, argv[1], &error) || logs_read(argv[2], &calls, &error))
		errx(STATUS_INPUT, "%s", error.text);
	if (capture->state != CAPTURE_WHOLE)
		errx(STATUS_INPUT, "%s is not a whole capture", argv[1]);
	if (capture->loss.lost || capture->loss.lost_ring)
		warnx("%s lost records, which counts against its links", argv[1]);
	score = score_links(capture, &calls, argc > 3 ? atoi(argv[3]) : 0);
	printf("%u %u %u %u %u\n", score.requests, score.exact, score.doubtful, score.unmarked,
	       score.in_two_shapes);
	return 0;
}
