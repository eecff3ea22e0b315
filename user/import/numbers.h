/* SPDX-License-Identifier: GPL-2.0 */
/* The names of system calls that were recorded by number, from libseccomp if it is there. */
#ifndef SKETCH_IMPORT_NUMBERS_H
#define SKETCH_IMPORT_NUMBERS_H

#include "import/foreign.h"

/* @arch is as uname gives it. Fails if it is unknown, or the library is absent. */
int numbers_check_arch(const char *arch, struct error *error);

/* Gives "syscall_N" if the name is unknown. */
void numbers_name(const char *arch, int number, char name[FOREIGN_NAME_LEN]);

#endif
