/* SPDX-License-Identifier: GPL-2.0 */
/* What must hold after any ill-treatment. A check that fails says why and ends the process. */
#ifndef STRESS_HEALTH_H
#define STRESS_HEALTH_H

#include "util.h"

/* Paths of everything that the module exports, ended by NULL. */
extern const char *const module_files[];

/* The views parse, no dead thread is listed, and times and slices add up. Stops tracing. */
void check_books(void);
/* check_books(), then check that fresh work is still counted rightly, and unload. */
void check_health_and_unload(void);
/* Nothing is left of the module: no files and no threads. */
void check_gone(void);

/* How often the vectors view saw @event, in any tier. */
uint64_t event_total(const char *event);
/* The wake-ups in the rows of the edges view that @match chooses. */
uint64_t edge_total(const char *match);
/* Whether there are none. If there are, it prints them. */
bool no_edge(const char *match);

void become_nobody(void);

#endif
