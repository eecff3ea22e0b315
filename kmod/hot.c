// SPDX-License-Identifier: GPL-2.0
/*
 * The probes' hot paths, compiled as one unit so that functions marked ske_hot are
 * inlined across files: a module gets no link-time optimization. Their static names
 * must therefore differ. On Linux 6.12 for x86-64, this saves a tenth of the cost
 * of a pipe or futex round trip.
 */
#include "engine/account.c"
#include "engine/connection.c"
#include "engine/futexes.c"
#include "engine/pipe.c"
#include "engine/slicer.c"
#include "engine/wakeup.c"
#include "probes/block.c"
#include "probes/files.c"
#include "probes/futex.c"
#include "probes/sched.c"
#include "probes/sockets.c"
#include "probes/syscalls.c"
#include "probes/tcp.c"
#include "probes/transfer.c"
