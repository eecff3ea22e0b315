// SPDX-License-Identifier: GPL-2.0
/* Reads the functions and the call frame information of an ELF file. All use of libdw is here. */
#include "record/stacks.h"

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "capture/symbols.h"

#define MAX_BUILD_ID	64
#define MAX_FUNCTIONS	(4 << 20)

#ifdef __aarch64__
enum { DWARF_FP = 29, DWARF_SP = 31 };
#else
enum { DWARF_FP = 6, DWARF_SP = 7 };
#endif

struct function {
	__u64 start, size;
	char *name;
};

struct elf {
	Elf *file;
	Dwarf_CFI *cfi;
	GElf_Phdr *segments;
	struct function *functions;
	size_t nr_segments, nr_functions, bytes;
};

/* Read, not mapped: a file that is cut short meanwhile must not kill the recorder. */
static int find_elf(Dwfl_Module *module, void **fd, const char *name, Dwarf_Addr base, char **path,
		    Elf **file)
{
	*file = elf_begin(*(int *)*fd, ELF_C_READ, NULL);
	return -1;
}

/* libdw's own search would also ask debuginfod servers. */
static int find_debuginfo(Dwfl_Module *module, void **fd, const char *name, Dwarf_Addr base,
			  const char *file, const char *link, GElf_Word crc, char **found)
{
	char path[64 + 2 * MAX_BUILD_ID], *end = stpcpy(path, "/usr/lib/debug/.build-id/");
	const unsigned char *id;
	GElf_Addr unused;
	int size = dwfl_module_build_id(module, &id, &unused);

	if (size < 2 || size > MAX_BUILD_ID)
		return -1;
	for (int i = 0; i < size; i++)
		end += sprintf(end, i ? "%02x" : "%02x/", id[i]);
	stpcpy(end, ".debug");
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Of a function's aliases, the last is the one that its callers would know. */
static int by_address(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return compare(a->start, b->start) ?:
	       compare(strspn(b->name, "_"), strspn(a->name, "_")) ?:
	       compare(strlen(b->name), strlen(a->name)) ?: strcmp(b->name, a->name);
}

static void add_functions(struct elf *elf, Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);
	GElf_Addr address, bias;
	GElf_Word section;
	GElf_Sym symbol;

	if (!dwfl_module_getelf(module, &bias))
		return;
	for (int i = 1; i < count && elf->nr_functions < MAX_FUNCTIONS; i++) {
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section,
							   NULL, NULL);
		size_t length = name ? strnlen(name, SYMBOL_MAX_LEN) : 0;
		const char *version = length ? memchr(name, '@', length) : NULL;

		if (!length || version == name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    !symbol.st_size || section == SHN_UNDEF)
			continue;
		*array_add(elf->functions, elf->nr_functions) = (struct function){
			address - bias, symbol.st_size,
			must_have(strndup(name, version ? (size_t)(version - name) : length)),
		};
		elf->bytes += 2 * sizeof(struct function) + length;
	}
	array_sort(elf->functions, elf->nr_functions, sizeof(*elf->functions), by_address);
}

static void read_functions(struct elf *elf, int fd)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = find_elf,
		.find_debuginfo = find_debuginfo,
	};
	Dwfl *session = must_have(dwfl_begin(&callbacks));
	Dwfl_Module *module = dwfl_report_module(session, "", 0, ~0ULL);
	void **data;

	dwfl_report_end(session, NULL, NULL);
	if (module) {
		dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
		*data = &fd;
		add_functions(elf, module);
	}
	dwfl_end(session);
}

static void read_segments(struct elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf->file, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			*array_add(elf->segments, elf->nr_segments) = segment;
}

bool elf_is_supported(void)
{
	return elf_version(EV_CURRENT) != EV_NONE;
}

struct elf *elf_load(int fd)
{
	Elf *file = elf_is_supported() ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	struct elf *elf;

	if (elf_kind(file) != ELF_K_ELF) {
		elf_end(file);
		return NULL;
	}
	elf = must_zalloc(1, sizeof(*elf));
	elf->file = file;
	read_segments(elf);
	read_functions(elf, fd);
	if (gelf_getclass(file) == ELFCLASS64)
		elf->cfi = dwarf_getcfi_elf(file);
	elf_cntl(file, ELF_C_FDDONE);
	/* Call frame information is about a tenth of the code. */
	for (size_t i = 0; i < elf->nr_segments; i++)
		elf->bytes += (__u32)elf->segments[i].p_filesz / 10;
	return elf;
}

void elf_free(struct elf *elf)
{
	for (size_t i = 0; i < elf->nr_functions; i++)
		free(elf->functions[i].name);
	dwarf_cfi_end(elf->cfi);
	elf_end(elf->file);
	free(elf->functions);
	free(elf->segments);
	free(elf);
}

size_t elf_bytes(const struct elf *elf)
{
	return elf->bytes;
}

/* 0 if it is not code. */
static __u64 address_of(const struct elf *elf, __u64 offset)
{
	for (size_t i = 0; i < elf->nr_segments; i++)
		if (offset - elf->segments[i].p_offset < elf->segments[i].p_filesz)
			return offset - elf->segments[i].p_offset + elf->segments[i].p_vaddr;
	return 0;
}

const char *elf_function(const struct elf *elf, __u64 offset)
{
	__u64 address = address_of(elf, offset);
	size_t low = 0, high = elf->nr_functions;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (elf->functions[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!address || !low ||
	    address - elf->functions[low - 1].start >= elf->functions[low - 1].size)
		return NULL;
	return elf->functions[low - 1].name;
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

static struct cfi_rule rule_of(Dwarf_Frame *frame)
{
	struct cfi_rule rule = {};
	enum saved returns = saved_at(frame, dwarf_frame_info(frame, NULL, NULL, NULL),
				      &rule.return_at);
	Dwarf_Op *ops;
	size_t count;

	if (returns == SAVED_NOWHERE)
		return (struct cfi_rule){ .base = RULE_OUTERMOST };
	if (returns != SAVED_SIMPLY || saved_at(frame, DWARF_FP, &rule.fp_at) == SAVED_OTHERWISE ||
	    dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx)
		return (struct cfi_rule){};
	rule.base = ops->number == DWARF_SP ? RULE_SP :
		    ops->number == DWARF_FP ? RULE_FP :
					      RULE_NONE;
	rule.offset = ops->number2;
	return rule;
}

struct cfi_rule elf_rule(const struct elf *elf, __u64 offset)
{
	struct cfi_rule rule = {};
	Dwarf_Frame *frame;

	if (elf->cfi && !dwarf_cfi_addrframe(elf->cfi, address_of(elf, offset), &frame)) {
		rule = rule_of(frame);
		free(frame);
	}
	return rule;
}

#else

bool elf_is_supported(void)
{
	return false;
}

struct elf *elf_load(int fd)
{
	return NULL;
}

void elf_free(struct elf *elf)
{
}

size_t elf_bytes(const struct elf *elf)
{
	return 0;
}

const char *elf_function(const struct elf *elf, __u64 offset)
{
	return NULL;
}

struct cfi_rule elf_rule(const struct elf *elf, __u64 offset)
{
	return (struct cfi_rule){};
}

#endif
