/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the module with no end, in pieces. Each goes to the past, and is read as a capture of
 * its own as it arrives, so that nothing grows with the time or with the names seen.
 */
#ifndef SKETCH_WATCH_TAPE_H
#define SKETCH_WATCH_TAPE_H

#include "record/live.h"
#include "watch/past.h"

struct tape {
	struct live *live;
	struct past *past;
	struct capture *capture;	/* of the present piece */
	struct sketch_loss loss;	/* the stream's, at the last cut */
	size_t opening_tiers;
	enum piece_part part;
	bool naming;
};

/* Empties @past once the stream is open. @visitor may be called before this returns. */
int tape_open(struct tape *tape, const char *folder, struct past *past,
	      const struct visitor *visitor, struct error *error);
void tape_close(struct tape *tape);

/* As live_run(), but LIVE_FULL asks for a cut. */
enum live_end tape_run(struct tape *tape, __u64 deadline_ns, int wake_fd, struct error *error);

/* After a cut, tape->capture is whole, with its own losses, until tape_resume() replaces it. */
int tape_cut(struct tape *tape, struct error *error);
int tape_resume(struct tape *tape, struct error *error);

#endif
