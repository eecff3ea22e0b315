/* SPDX-License-Identifier: GPL-2.0 */
/* The files in debugfs and procfs. */
#ifndef SK_EXPORT_H
#define SK_EXPORT_H

#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "engine/stitcher.h"

/*
 * A read-only file. Its rows are shown under the tracer's lock, and under the
 * first stitcher's unless it is binary. A row may print any number of lines.
 */
struct sk_view {
	const char *name;
	unsigned int (*rows)(void);	/* NULL: one */
	void (*show)(struct seq_file *m, unsigned int row);
	bool binary;			/* in procfs alone */
};

/* files.c */
int sk_files_init(void);
void sk_files_exit(void);
int sk_file_hold(void);

/* views.c */
extern const struct sk_view sk_views[];
void sk_read_counters(u64 counters[SK_COUNTERS]);
struct sk_cpu_info;
bool sk_read_cpu(unsigned int cpu, struct sk_cpu_info *info);

/* summary.c */
void sk_show_summary(struct seq_file *m, unsigned int row);

/* records.c */
void sk_show_exemplars(struct seq_file *m, unsigned int row);
void sk_make_hello(struct sketch_hello *hello);
bool sk_make_event(struct sketch_event *event, unsigned int id);

/* control.c */
extern const struct proc_ops sk_control_ops;
const char *sk_control_cgroup(void);

/* lease.c */
extern const struct proc_ops sk_lease_ops;

/* stream.c */
extern const struct proc_ops sk_stream_ops;
void sk_stream_init(void);
bool sk_stream_has_readers(void);
u64 sk_stream_lost(void);
void sk_stream_reset(void);

#endif
