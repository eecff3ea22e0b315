/* SPDX-License-Identifier: GPL-2.0 */
/* What the module must keep from its readers, with or without lockdown. */
#ifndef STRESS_PRIVACY_H
#define STRESS_PRIVACY_H

/* Nobody but root can open any file, and only control takes a write. */
void check_root_only(void);
/* Run every kind of message, then search every file for a kernel address. Stops tracing. */
void check_no_kernel_address(void);

#endif
