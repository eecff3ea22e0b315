/* SPDX-License-Identifier: GPL-2.0 */
/* Which threads a question is about: --pid, --comm and --cgroup. */
#ifndef SKETCH_MODEL_FOCUS_H
#define SKETCH_MODEL_FOCUS_H

#include "capture/capture.h"

/* A part that is not set matches all. */
struct focus {
	const char *comm, *cgroup;
	__u32 pid;
};

static inline bool focus_is_set(const struct focus *focus)
{
	return focus->pid || focus->comm || focus->cgroup;
}

bool focus_matches(const struct focus *focus, const struct sketch_tier *tier, __u32 tid, __u32 tgid);

#endif
