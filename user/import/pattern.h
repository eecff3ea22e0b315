/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading an event's arguments from its text. Unlike with scanf(), a name may hold spaces or
 * anything else: it ends where the rest of the pattern first fits.
 *
 *   %dN  a decimal number, into args[N]	%cN  a task's name, into comms[N]
 *   %xN  a hexadecimal one			%t   any text, into the event's
 *   %bN  a device, as "8,16"			%*   any text, which is dropped
 *   %sN  a task's state, as letters or bits
 *
 * A space stands for one or more.
 */
#ifndef SKETCH_IMPORT_PATTERN_H
#define SKETCH_IMPORT_PATTERN_H

#include "import/foreign.h"

/* Does the whole of @text fit? If not, @event may have been changed all the same. */
bool pattern_match(const char *pattern, const char *text, struct foreign *event);

/* Moves *@text past a number of 64 bits. In any @base, "0x" begins a hexadecimal one. */
bool scan_number(const char **text, unsigned int base, __s64 *value);

#endif
