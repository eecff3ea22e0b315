/* SPDX-License-Identifier: GPL-2.0 */
/* The grammar of the control file. Plain C, so that it can be fuzzed in user space. */
#ifndef SKE_EXPORT_PARSE_H
#define SKE_EXPORT_PARSE_H

#include "engine/shim.h"

#define SKE_CONTROL_MAX		1023
#define SKE_BUDGET_WHOLE	10000

#define SKE_SET_START		0x01
#define SKE_SET_STOP		0x02
#define SKE_SET_RESET		0x04
#define SKE_SET_PID		0x08
#define SKE_SET_CGROUP		0x10
#define SKE_SET_COMM		0x20
#define SKE_SET_BUDGET		0x40
#define SKE_SET_MODE		0x80
#define SKE_SET_FILTER		(SKE_SET_PID | SKE_SET_CGROUP | SKE_SET_COMM)

/* What one write asks for. A setting that is 0 or empty is to be cleared. */
struct ske_command {
	unsigned int given;
	u32 pid;
	u32 budget;		/* in hundredths of a percent */
	bool sched_only;
	char comm[SKETCH_NAME_LEN];
	char cgroup[SKE_CONTROL_MAX + 1];
};

const char *ske_control_parse(const char *text, size_t length, struct ske_command *command);

#endif
