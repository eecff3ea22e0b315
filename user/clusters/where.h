/* SPDX-License-Identifier: GPL-2.0 */
/* The conditions of --where. */
#ifndef SKETCH_CLUSTERS_WHERE_H
#define SKETCH_CLUSTERS_WHERE_H

#include "clusters/rows.h"

enum condition_kind {
	WHERE_TIER,
	WHERE_CGROUP,
	WHERE_PATH,
	WHERE_SHAPE,
	WHERE_CLUSTER,
	WHERE_LATENCY,
	WHERE_TIME,
};

struct condition {
	enum condition_kind kind;
	const char *text;	/* as typed */
	const char *name;	/* within the text */
	__u64 least, most;	/* both included; an id is in both */
};

/* @text must outlive the condition. */
int condition_parse(struct condition *condition, const char *text, struct error *error);

/* Drop the members that fail it. WHERE_CLUSTER is not for this function. */
void condition_apply(const struct condition *condition, const struct capture *capture,
		     struct group *group);

#endif
