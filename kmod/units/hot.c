// SPDX-License-Identifier: GPL-2.0
/*
 * The probes of the default path. A module gets no link-time optimisation, and calls between
 * these files would be a tenth of a round trip's cost. Here what is marked ske_hot is inlined.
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
