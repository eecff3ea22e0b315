/* SPDX-License-Identifier: GPL-2.0 */
/* Stand-ins for the busiest probes, attached in their place while there is a budget. */
#ifndef SK_PROBES_METER_H
#define SK_PROBES_METER_H

#include "compat/tracepoints.h"

void sk_metered_switch(void *data, SK_SWITCH_ARGS);
void sk_metered_waking(void *data, struct task_struct *task);
void sk_metered_sys_enter(void *data, struct pt_regs *regs, long id);
void sk_metered_sys_exit(void *data, struct pt_regs *regs, long ret);

#endif
