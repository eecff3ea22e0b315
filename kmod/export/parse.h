/* SPDX-License-Identifier: GPL-2.0 */
/* The grammar of the control file. Plain C, so that it can be fuzzed in user space. */
#ifndef SK_EXPORT_PARSE_H
#define SK_EXPORT_PARSE_H

#include "engine/shim.h"

#define SK_CONTROL_MAX		1023
#define SK_BUDGET_WHOLE		10000

#define SK_SET_START		0x01
#define SK_SET_STOP		0x02
#define SK_SET_RESET		0x04
#define SK_SET_PID		0x08
#define SK_SET_CGROUP		0x10
#define SK_SET_COMM		0x20
#define SK_SET_BUDGET		0x40
#define SK_SET_MODE		0x80
#define SK_SET_FILTER		(SK_SET_PID | SK_SET_CGROUP | SK_SET_COMM)

/* What one write asks for. A setting that is 0 or empty is to be cleared. */
struct sk_request {
	unsigned int given;
	u32 pid;
	u32 budget;		/* in hundredths of a percent */
	bool sched_only;
	char comm[SKETCH_NAME_LEN];
	char cgroup[SK_CONTROL_MAX + 1];
};

const char *sk_parse_control(const char *text, size_t length, struct sk_request *request);

#endif
