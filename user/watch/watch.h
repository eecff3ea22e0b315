/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The service. One process reads the stream. Children save and diagnose: they get a snapshot of the
 * history from fork(), never delay the reading, and free their memory when they exit.
 */
#ifndef SKETCH_WATCH_WATCH_H
#define SKETCH_WATCH_WATCH_H

#include <sys/types.h>

#include "model/input.h"
#include "show/show.h"
#include "watch/history.h"
#include "watch/triggers.h"

/* Totals so far. */
struct cpu_totals {
	__u64 now_ns, busy_ns;
	__u64 module_ns;	/* without its readers */
	__u64 readers_ns;	/* as much of any reader's time as the module sees */
	__u64 service_ns;	/* without its workers */
	__u64 held_ns;		/* for which a command had the module trace in full */
};

struct budget {
	double percent;		/* no limit unless it is between 0 and 100 */
	__s64 credit_ns;
	struct cpu_totals counted;
	__u64 review_ns, reviewed_at_ns;	/* the latest one's cost, and its beginning */
	bool owes_save;		/* the latest save has caused no halving yet */
	unsigned int halvings;	/* of the module's budget, until the debt is paid */
};

void budget_init(struct budget *budget, double percent, __u64 now_ns);
void budget_end_interval(struct budget *budget, const struct cpu_totals *totals);

/* May a review begin at the end of this interval? If so, it is recorded as begun. */
bool budget_grant_review(struct budget *budget);
void budget_pay_review(struct budget *budget, __u64 cpu_ns);
void budget_pay_save(struct budget *budget, __u64 cpu_ns);

/* What the module's budget should now be. */
double budget_module_percent(const struct budget *budget);

__u64 budget_debt_ns(const struct budget *budget);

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
	struct anomalies anomalies;
	__u64 archive_bytes;
};

struct watch {
	const struct watch_settings *settings;
	char program[SKETCH_NAME_LEN];
	int signals;
	bool ending, detaching;

	int lease;			/* of the budget, or -1 */
	struct budget budget;
	struct visitor visitor;
	struct segmenter segmenter;	/* closed while the module is absent */
	struct history_buffer *history;
	struct archive archive;
	struct metrics metrics;
	struct triggers triggers;

	struct results *results;
	struct worker saver, reviewer;
	unsigned int saving;		/* the saver's triggers, a bit for each */
	__u64 saved[TRIGGER_KINDS];
	__u64 deadline_ns;
	__u64 interval_ns;		/* when this interval began */
	__u64 reviews_skipped;
	__u64 textfile_failures;
	bool textfile_fails;
	double logged_coverage;
	__u64 coverage_quiet_ns;
};

int watch_serve(const struct watch_settings *settings, struct error *error);

/* Restore the module's budget, unless somebody else has set it since. */
void watch_end_lease(struct watch *watch);

/* @who is getrusage()'s. */
__u64 cpu_time_ns(int who);

/* Both start functions need a segment that has just been cut, or a closed segmenter. */
void save_start(struct watch *watch);
void save_reap(struct watch *watch, int options);
void review_start(struct watch *watch);
void review_reap(struct watch *watch, int options);

bool save_is_due(const struct watch *watch);

/* Resume the gaps between saves that an earlier run began. */
void save_restore_gaps(struct watch *watch);

/* Sets errno too. */
int textfile_write(const struct watch *watch, struct error *error);

/* The parts of the text that goes beside a saved capture, in order. */
void print_saved_reasons(FILE *out, const struct triggers *triggers,
			 const struct diagnosis *diagnosis);
void print_saved_sketch(FILE *out, const struct show *show);
void print_saved_findings(FILE *out, const struct triggers *triggers,
			  const struct diagnosis *diagnosis, const char *path);

#endif
