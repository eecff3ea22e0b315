/* SPDX-License-Identifier: GPL-2.0 */
/* Load, control and unload the module that $SKETCH_KO names. */
#ifndef SELFTEST_MODULE_H
#define SELFTEST_MODULE_H

#include "util.h"

#define PROC_DIR	"/proc/sketch"
#define DEBUG_DIR	"/sys/kernel/debug/sketch"
#define CONTROL		PROC_DIR "/control"

/* Replaces any loaded copy. Returns 0 or a negative errno. */
int module_try_load(const char *parameters);
void module_load(const char *parameters);
/* Does nothing if the module is not loaded. */
void module_unload(void);

#define control(...) write_file(CONTROL, __VA_ARGS__)

/* Trace everything, with no figures, whatever an earlier case set. */
void module_reset(void);

/* The id of the task with this name, and of sketchd/@index; or 0. */
int find_thread(const char *name);
int find_stitcher(int index);
/* Woken behind real-time threads, one waits for the load balancer while their ring overflows. */
void keep_stitchers_off(int cpu);

/* Load with default parameters until this process exits. */
void module_hold(void);

#endif
