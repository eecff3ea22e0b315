/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of one ELF file, and how to get from each to its caller. All of libdw is here. */
#ifndef SKETCH_RECORD_ELF_H
#define SKETCH_RECORD_ELF_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/* The call frame information at one instruction, where that is of the usual, simple kind. */
struct rule {
	enum { RULE_NONE, RULE_SP, RULE_FP, RULE_OUTERMOST } base;
	__s32 offset;		/* of the caller's stack pointer from the base */
	__s32 return_at, fp_at;	/* from that; 0 if still in its register */
};

struct elf;

bool elf_is_supported(void);

/* Reads what it needs, and keeps no hold on the file. NULL if that is no ELF file. */
struct elf *elf_load(int fd);
void elf_free(struct elf *elf);

/* Roughly, the memory that it takes. */
size_t elf_bytes(const struct elf *elf);

/* Both take an offset in the file. NULL if no symbol covers it. */
const char *elf_function(const struct elf *elf, __u64 offset);
struct rule elf_rule(const struct elf *elf, __u64 offset);

#endif
