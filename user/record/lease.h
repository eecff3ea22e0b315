/* SPDX-License-Identifier: GPL-2.0 */
/* Changes to the module's budget that last only while a descriptor is open. */
#ifndef SKETCH_RECORD_LEASE_H
#define SKETCH_RECORD_LEASE_H

/* These return -1, with errno set, on failure. */
int lease_open(const char *folder);

/* Have the module trace in full. That lapses unless this is called again within two seconds. */
int lease_hold(int lease);

/* Fails with ESTALE once somebody has set a budget in the control file. */
int lease_set_budget(int lease, double percent);

/* The budget in force, in percent; 0 if there is none. */
double module_budget(const char *folder);

#endif
