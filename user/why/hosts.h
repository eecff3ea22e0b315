/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One diagnosis of several hosts. Only requests are judged across hosts. Everything else is
 * judged on each host alone, so that one's idle CPUs never explain another's queue.
 */
#ifndef SKETCH_WHY_HOSTS_H
#define SKETCH_WHY_HOSTS_H

#include "capture/hosts.h"
#include "why/detector.h"
#include "why/why.h"

extern const struct detector network_detector;

/* The slow tiers and links of a joined capture. */
struct diagnosis *hosts_diagnosis_new(struct capture *joined, struct focus focus);

/* Finish @own, the diagnosis of the host's capture @capture, and take over what it found. */
void hosts_diagnosis_add(struct diagnosis *whole, const struct host *host, struct diagnosis *own,
			 struct capture *capture);

#endif
