// SPDX-License-Identifier: GPL-2.0
/* Single events and stacks. */
#include "trace/file.c"
#include "trace/buffer.c"
#include "trace/probes.c"
#include "trace/sources.c"
#include "trace/stacks.c"
#include "trace/stacks_names.c"
#include "trace/stacks_walk.c"
#include "trace/swap.c"
#include "trace/syscalls.c"
