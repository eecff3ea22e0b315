/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of elf.c. */
#ifndef SKETCH_RECORD_ELF_FILE_H
#define SKETCH_RECORD_ELF_FILE_H

#include <gelf.h>

#include "record/stacks.h"

#define MAX_MANGLED	1024	/* libiberty refuses longer symbols */

/* elf_file.c. Starts zeroed. Any member may be NULL. */
struct elf_file {
	Elf *elf;
	Elf_Scn *symbols, *exports, *frames;
	Elf_Scn *packed;	/* more symbols, as a compressed ELF file */
	void *memory;		/* that this file was unpacked into */
	bool is_small;		/* enough to be read whole */
};

/* False if it is no ELF file, or its tables are too large to read. The caller keeps @fd. */
bool elf_file_open(struct elf_file *file, int fd);
bool elf_file_unpack(struct elf_file *file, const struct elf_file *from);
/* Leaves it as new. */
void elf_file_close(struct elf_file *file);

/* debug_files.c. @program is at @path in @root. Returns the descriptor of @file, or -1. */
int debug_file_open(struct elf_file *file, Elf *program, int root, const char *path);

/* functions.c. Starts zeroed. */
struct functions {
	struct function *items;
	size_t count, bytes;
	__u32 *buckets;		/* 1 + an index, or 0 */
	__u64 lowest;
	unsigned int shift;
};

/* Add those of each file, which must then outlive them; and then index them once. */
void functions_add(struct functions *functions, const struct elf_file *file);
void functions_index(struct functions *functions);
bool functions_find(const struct functions *functions, __u64 address, char name[MAX_MANGLED + 1]);
void functions_free(struct functions *functions);

#endif
