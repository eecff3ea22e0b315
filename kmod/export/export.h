/* SPDX-License-Identifier: GPL-2.0 */
/* The files in debugfs and procfs. */
#ifndef SKE_EXPORT_H
#define SKE_EXPORT_H

#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "engine/stitcher.h"

/*
 * A read-only file. Its rows are shown under the tracer's lock, and under the
 * first stitcher's unless it is binary. A row may print any number of lines.
 */
struct ske_view {
	const char *name;
	unsigned int (*rows)(void);	/* NULL means one row */
	void (*show)(struct seq_file *m, unsigned int row);
	bool binary;			/* in procfs alone */
};

/* files.c */
int ske_files_init(void);
void ske_files_exit(void);
int ske_module_get(void);

/* views.c */
extern const struct ske_view ske_views[];
const struct sketch_tier *ske_tier_or_other(u16 id);
struct ske_cpu_info;
bool ske_cpu_read_info(unsigned int cpu, struct ske_cpu_info *info);

/* summary.c */
void ske_summary_show(struct seq_file *m, unsigned int row);

/* records.c */
void ske_exemplars_show(struct seq_file *m, unsigned int row);
void ske_hello_make(struct sketch_hello *hello);
bool ske_event_make(struct sketch_event *event, unsigned int id);

/* control.c */
extern const struct proc_ops ske_control_ops;
const char *ske_control_cgroup(void);

/* lease.c */
extern const struct proc_ops ske_lease_ops;

/* stream.c */
extern const struct proc_ops ske_stream_ops;
void ske_stream_init(void);
bool ske_stream_has_readers(void);
u64 ske_stream_lost(void);
void ske_stream_reset(void);

#endif
