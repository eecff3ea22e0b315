/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's own counters of its resources, as "meter" lines of facts.h. A source that cannot be
 * read gives no line. @root is put before /proc and /sys, and is empty but in tests.
 */
#ifndef SKETCH_RECORD_METERS_H
#define SKETCH_RECORD_METERS_H

#include <linux/types.h>
#include <stdio.h>

/* Every process above this share of its descriptors is noted; below it, only the nearest. */
#define METER_NOTABLE	0.5

/* CPUs, memory, disks, interfaces, TCP, and the machine's tasks and files. */
void meters_write(const char *root, FILE *out);

/* Asking for a link's speed takes the kernel's network lock, so it is done once. */
void meters_write_speeds(const char *root, FILE *out);

/* The processes nearest to their limit of descriptors, of those reached within @budget_ns. */
void meters_write_descriptors(__u64 budget_ns, FILE *out);

/* Start a line; the caller adds " key=value" and ends it. */
void meter_begin(FILE *out, const char *kind, const char *name);

#endif
