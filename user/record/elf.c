// SPDX-License-Identifier: GPL-2.0
/* Reads the functions and the call frame information of an ELF file. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/util.h"
#include "record/elf_file.h"

#ifdef __aarch64__
enum { DWARF_FP = 29, DWARF_SP = 31 };
#else
enum { DWARF_FP = 6, DWARF_SP = 7 };
#endif

struct elf {
	struct elf_file file, debug;
	Dwarf_CFI *cfi;
	GElf_Phdr *segments;
	size_t nr_segments;
	struct functions functions;
};

static void read_segments(struct elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf->file.elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			*array_add(elf->segments, elf->nr_segments) = segment;
}

static void read_functions(struct elf *elf, int root, const char *path)
{
	int fd = elf->file.symbols ? -1 : debug_file_open(&elf->debug, elf->file.elf, root, path);

	if (fd >= 0) {
		functions_add(&elf->functions, &elf->debug);
		elf_cntl(elf->debug.elf, ELF_C_FDDONE);
		close(fd);
	} else {
		functions_add(&elf->functions, &elf->file);
		if (!elf->file.symbols && elf_file_unpack(&elf->debug, &elf->file))
			functions_add(&elf->functions, &elf->debug);
	}
	functions_index(&elf->functions);
}

/* If libdw cannot read that section, it reads the whole file. */
static bool may_read_cfi(const struct elf_file *file)
{
	const Elf_Data *frames = elf_rawdata(file->frames, NULL);

	return gelf_getclass(file->elf) == ELFCLASS64 &&
	       (file->is_small || (frames && frames->d_buf));
}

struct elf *elf_load(int fd, int root, const char *path)
{
	struct elf *elf = must_zalloc(1, sizeof(*elf));

	if (!elf_file_open(&elf->file, fd)) {
		free(elf);
		return NULL;
	}
	read_segments(elf);
	read_functions(elf, root, path);
	if (may_read_cfi(&elf->file))
		elf->cfi = dwarf_getcfi_elf(elf->file.elf);
	elf_cntl(elf->file.elf, ELF_C_FDDONE);
	return elf;
}

void elf_free(struct elf *elf)
{
	dwarf_cfi_end(elf->cfi);
	functions_free(&elf->functions);
	elf_file_close(&elf->debug);
	elf_file_close(&elf->file);
	free(elf->segments);
	free(elf);
}

/* Call frame information is about a tenth of the code. */
size_t elf_bytes(const struct elf *elf)
{
	size_t bytes = elf->functions.bytes;

	for (size_t i = 0; i < elf->nr_segments; i++)
		bytes += (__u32)elf->segments[i].p_filesz / 10;
	return bytes;
}

/* 0 if it is not code. */
static __u64 address_of(const struct elf *elf, __u64 offset)
{
	for (size_t i = 0; i < elf->nr_segments; i++)
		if (offset - elf->segments[i].p_offset < elf->segments[i].p_filesz)
			return offset - elf->segments[i].p_offset + elf->segments[i].p_vaddr;
	return 0;
}

bool elf_function(const struct elf *elf, __u64 offset, char name[SYMBOL_MAX_LEN])
{
	__u64 address = address_of(elf, offset);
	char symbol[MAX_MANGLED + 1];

	if (!address || !functions_find(&elf->functions, address, symbol))
		return false;
	demangle(symbol, name);
	return true;
}

enum saved { SAVED_SIMPLY, SAVED_NOWHERE, SAVED_OTHERWISE };

static enum saved saved_at(Dwarf_Frame *frame, int number, __s32 *at)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return SAVED_OTHERWISE;
	if (!count)
		return ops ? SAVED_NOWHERE : SAVED_SIMPLY;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return SAVED_OTHERWISE;
	*at = ops[1].number;
	return SAVED_SIMPLY;
}

/* The linker's expression for x86's PLT, whose stubs push a word part of the way through. */
static bool is_plt(const Dwarf_Op *ops, size_t count)
{
	return count == 9 && ops[0].atom == DW_OP_breg7 && ops[1].atom == DW_OP_breg16 &&
	       ops[2].atom == DW_OP_lit15 && ops[5].atom == DW_OP_ge;
}

static struct sketch_rule rule_of(Dwarf_Frame *frame, int return_register, __u64 address)
{
	struct sketch_rule rule = {};
	enum saved returns = saved_at(frame, return_register, &rule.return_at);
	Dwarf_Op *ops;
	size_t count;

	if (returns == SAVED_NOWHERE)
		return (struct sketch_rule){ .base = SKETCH_BASE_OUTERMOST };
	if (returns != SAVED_SIMPLY || saved_at(frame, DWARF_FP, &rule.fp_at) == SAVED_OTHERWISE ||
	    dwarf_frame_cfa(frame, &ops, &count))
		return (struct sketch_rule){};
	if (is_plt(ops, count)) {
		rule.base = SKETCH_BASE_SP;
		rule.offset = ops->number + 8 * (address % 16 + DW_OP_lit0 >= ops[4].atom);
		return rule;
	}
	if (count != 1 || ops->atom != DW_OP_bregx ||
	    (ops->number != DWARF_SP && ops->number != DWARF_FP))
		return (struct sketch_rule){};
	rule.base = ops->number == DWARF_SP ? SKETCH_BASE_SP : SKETCH_BASE_FP;
	rule.offset = ops->number2;
	return rule;
}

void elf_find_rule(const struct elf *elf, __u64 offset, struct location *location)
{
	__u64 address = address_of(elf, offset);
	Dwarf_Frame *frame;
	int number;

	if (!elf->cfi || dwarf_cfi_addrframe(elf->cfi, address, &frame))
		return;
	number = dwarf_frame_info(frame, NULL, NULL, &location->returns_from_signal);
	location->rule = rule_of(frame, number, address);
	free(frame);
}
