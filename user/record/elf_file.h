/* SPDX-License-Identifier: GPL-2.0 */
/* What elf.c and debug_files.c share. */
#ifndef SKETCH_RECORD_ELF_FILE_H
#define SKETCH_RECORD_ELF_FILE_H

#include <gelf.h>

#include "record/stacks.h"

struct elf_file {
	int fd;
	Elf *elf;		/* the caller ends it, even after a failure */
	bool has_symbols;	/* more than those that it exports */
};

/* False if it is no ELF file, or its tables are too large to read. */
bool elf_file_open(struct elf_file *file, int fd);

/* @program is at @path in @root. On success, the caller also closes the descriptor. */
bool debug_file_open(struct elf_file *file, Elf *program, int root, const char *path);

#endif
