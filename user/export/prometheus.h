/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format. Names are given without their prefix, "sketch_". */
#ifndef SKETCH_EXPORT_PROMETHEUS_H
#define SKETCH_EXPORT_PROMETHEUS_H

#include <stdio.h>

#include "export/metrics.h"

void print_prometheus(FILE *out, const struct metrics *metrics);

/* A name that ends in "_total" is a counter's, and any other a gauge's. */
void print_metric_help(FILE *out, const char *name, const char *help);

/*
 * @labels are names and values in turn, ended by NULL. If the name has "_seconds" in it, @value
 * is in nanoseconds; if "_ratio", in billionths.
 */
void print_metric_sample(FILE *out, const char *name, const char *const *labels, __u64 value);

/* Both of those, for a metric with no labels. */
void print_metric(FILE *out, const char *name, const char *help, __u64 value);

#define LABELS(...)	((const char *const[]){ __VA_ARGS__, NULL })

#endif
