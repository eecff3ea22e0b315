/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers the lines of facts.h while recording. A source that cannot be read gives no line. */
#ifndef SKETCH_RECORD_COLLECTOR_H
#define SKETCH_RECORD_COLLECTOR_H

#include <linux/types.h>
#include <stdio.h>

#include "capture/capture.h"

#define SURVEY_MAX_CGROUPS	4096

struct survey;

/* @views is the module's folder, and @command what is being recorded, or NULL. */
struct survey *survey_new(const char *views, char *const *command);
void survey_free(struct survey *survey);

/* Between a beginning and an end, let each kind of meter take at most one of @parts of the time. */
void survey_set_thrift(struct survey *survey, __u64 parts);

/* A tier runs in this cgroup. */
void survey_add_cgroup(struct survey *survey, const char *path, size_t size);

/* Make room for new cgroups, in a recording with no end. */
void survey_forget_gone(struct survey *survey);

/* Without the module, nothing tells which are in use. */
void survey_add_all_cgroups(struct survey *survey);

void survey_begin(struct survey *survey, FILE *out);

/* A cgroup may be gone before the end, so those with limits are read as it goes. So are meters. */
void survey_update(struct survey *survey, FILE *out);
void survey_end(struct survey *survey, FILE *out);

/*
 * A capture of the kernel's own counters alone, which needs no module. Call counters_update() a few
 * times a second in between. counters_end() frees the survey.
 */
struct survey *counters_begin(struct capture *capture);
void counters_update(struct capture *capture, struct survey *survey);
void counters_end(struct capture *capture, struct survey *survey);

/* A recorder must be quick about this. Once a sample is over, nothing is being disturbed. */
void counters_add_all_descriptors(struct capture *capture);

/* Every process above this share of its descriptors is noted; below it, only the nearest. */
#define METER_NOTABLE	0.5

/*
 * meters.c. CPUs, memory, disks, interfaces, TCP, and the machine's tasks and files. @root is put
 * before /proc and /sys, and is empty except in tests.
 */
void meters_write(const char *root, FILE *out);

/* Asking for a link's speed takes the kernel's network lock, so it is done once. */
void meters_write_speeds(const char *root, FILE *out);

/* The processes nearest to their limit of descriptors, of those reached within @budget_ns. */
void meters_write_descriptors(__u64 budget_ns, FILE *out);

/* Start a line; the caller adds " key=value" and ends it. */
void meter_begin(FILE *out, const char *kind, const char *name);

/* system.c. The line that becomes a struct host_facts. */
void identity_write(FILE *out);

#define TOPOLOGY_FOLDER	"/sys/devices/system/cpu"

/* Which CPUs share a core, a last-level cache and a node. An offline CPU gives no line. */
void topology_write(const char *folder, FILE *out);

/* The names of the block devices, and which is stacked on which. */
void devices_write(FILE *out);

#endif
