/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers the lines of facts.h while recording. A source that cannot be read gives no line. */
#ifndef SKETCH_RECORD_SURVEY_H
#define SKETCH_RECORD_SURVEY_H

#include <linux/types.h>
#include <stdio.h>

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

#endif
