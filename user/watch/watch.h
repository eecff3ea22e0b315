/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The service. One process reads the stream. Saving and diagnosing are done by children, which
 * have a snapshot of the past for free, never hold the reading up, and take their memory with them.
 */
#ifndef SKETCH_WATCH_WATCH_H
#define SKETCH_WATCH_WATCH_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "model/input.h"
#include "show/show.h"
#include "watch/history.h"
#include "watch/triggers.h"
#include "why/why.h"

/* Totals so far. */
struct spending {
	__u64 now_ns, busy_ns;
	__u64 module_ns;	/* without its readers */
	__u64 readers_ns;	/* as much of any reader's time as the module sees */
	__u64 service_ns;	/* without its workers */
	__u64 held_ns;		/* for which a command had the module trace in full */
};

struct purse {
	double percent;		/* no limit unless it is between 0 and 100 */
	__s64 credit_ns;
	struct spending counted;
	__u64 review_ns, reviewed_at_ns;	/* the latest one's cost, and its beginning */
	bool owes_save;		/* for which there has been no halving yet */
	unsigned int halvings;	/* of the module's budget, until the debt is paid */
};

void purse_init(struct purse *purse, double percent, __u64 now_ns);
void purse_end_round(struct purse *purse, const struct spending *totals);

/* Says whether a review may begin at the end of this round, and if so notes that one does. */
bool purse_grant_review(struct purse *purse);
void purse_pay_review(struct purse *purse, __u64 cpu_ns);
void purse_pay_save(struct purse *purse, __u64 cpu_ns);

/* What the module's budget should now be. */
double purse_module_percent(const struct purse *purse);

__u64 purse_debt_ns(const struct purse *purse);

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

/* Leaves alone a budget that somebody else has set since. */
void budget_restore(struct watch *watch);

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

/* Sets errno too. */
int textfile_write(const struct watch *watch, struct error *error);

/* The parts of the text that goes beside a saved capture, in order. */
void print_saved_reasons(FILE *out, const struct triggers *triggers,
			 const struct diagnosis *diagnosis);
void print_saved_sketch(FILE *out, const struct show *show);
void print_saved_findings(FILE *out, const struct triggers *triggers,
			  const struct diagnosis *diagnosis, const char *path);

#endif
