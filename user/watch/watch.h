/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The service. One process reads the stream. Saving and diagnosing are done by children, which
 * have a snapshot of the past for free, never hold the reading up, and take their memory with them.
 */
#ifndef SKETCH_WATCH_WATCH_H
#define SKETCH_WATCH_WATCH_H

#include <stdio.h>
#include <sys/types.h>

#include "model/input.h"
#include "watch/archive.h"
#include "watch/purse.h"
#include "watch/sightings.h"
#include "watch/tape.h"

#define WATCH_FOLDER	"/var/lib/sketch"

struct watch_settings {
	const char *folder;
	const char *textfile;		/* or NULL */
	double budget;			/* below 0 to leave the module's alone */
	__u64 duration_ns;		/* or 0 */
	__u64 every_ns, keep_ns, memory_bytes, disk_bytes, labels;
	struct trigger_settings triggers;
};

struct worker {
	pid_t pid;		/* 0 while there is none */
	__u64 done, failed;
};

/* In memory that the children share. */
struct results {
	struct sightings sightings;
	__u64 archive_bytes;
};

struct watch {
	const struct watch_settings *settings;
	char program[SKETCH_NAME_LEN];
	int signals;
	bool ending, letting_go;

	int lease;			/* of the budget, or -1 */
	struct purse purse;
	struct visitor visitor;
	struct tape tape;		/* closed while the module is away */
	struct past *past;
	struct archive archive;
	struct metrics metrics;
	struct triggers triggers;

	struct results *results;
	struct worker saver, reviewer;
	unsigned int saving;		/* the saver's triggers, a bit for each */
	__u64 saved[TRIGGER_KINDS];
	__u64 deadline_ns;
	__u64 round_ns;			/* when this round began */
	__u64 reviews_skipped;
	__u64 textfile_failures;
	bool textfile_fails;
	double told_coverage;
	__u64 coverage_quiet_ns;
};

int watch_serve(const struct watch_settings *settings, struct error *error);

int watch_attach(struct watch *watch, struct error *error);

/* Until it is told to end. It outlasts every failure. */
void watch_follow(struct watch *watch);

int budget_apply(struct watch *watch, double percent, struct error *error);

/* These two leave alone a budget that somebody else has set since. */
void budget_change(const struct watch *watch, double percent);
void budget_restore(struct watch *watch);

/* Run @job in a child called @name, which reports its own failure. */
void worker_start(struct watch *watch, struct worker *worker, const char *name,
		  int (*job)(const struct watch *watch, struct error *error));

enum worker_state { WORKER_UNCHANGED, WORKER_DONE, WORKER_FAILED };

/* @options are wait4()'s. @cpu_ns is set if it has ended. */
enum worker_state worker_reap(struct worker *worker, int options, __u64 *cpu_ns);

/* @who is getrusage()'s. */
__u64 cpu_time_ns(int who);

/* Both start functions need a piece that has just been cut, or a closed tape. */
void save_start(struct watch *watch);
void save_reap(struct watch *watch, int options);
void review_start(struct watch *watch);
void review_reap(struct watch *watch, int options);

bool save_is_due(const struct watch *watch);

/* The gaps that an earlier run began. */
void save_recall_gaps(struct watch *watch);

/* What goes beside the capture at @path. */
int explain_past(FILE *out, const struct watch *watch, const char *path, struct error *error);

/* Sets errno too. */
int textfile_write(const struct watch *watch, struct error *error);

#endif
