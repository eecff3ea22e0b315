// SPDX-License-Identifier: GPL-2.0
/*
 * A module gets no link-time optimisation, and calls between these files would be
 * a tenth of a round trip's cost. Compiled as one, what is marked sk_hot is inlined.
 */
#include "engine/account.c"
#include "engine/connection.c"
#include "engine/pipe.c"
#include "engine/slicer.c"
#include "engine/wakeup.c"
#include "files.c"
#include "futex.c"
#include "sched.c"
#include "sockets.c"
#include "syscalls.c"
