/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a stress test includes. Each case loads its own copy of the module, so that damage is
 * blamed on the case that did it. Besides its assertions, any report from the kernel fails a run.
 */
#ifndef STRESS_H
#define STRESS_H

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

#include "channel.h"
#include "health.h"
#include "rally.h"
#include "records.h"
#include "storm.h"

#define SMALLEST_TABLES \
	"threads=64 objects=64 tiers=64 shapes=16 edges=64 pending=256 ring_kb=16 stream_kb=256"

#endif
