// SPDX-License-Identifier: GPL-2.0
/* Reads the functions and the call frame information of an ELF file. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/text.h"
#include "lib/util.h"
#include "record/elf_file.h"

#define MAX_TABLES	(512 << 20)	/* bytes, in one file */
#define MAX_MANGLED	1024		/* libiberty refuses longer symbols */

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

/* So many sections that the header cannot count them would take gigabytes just to list. */
static bool has_sound_header(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shnum || !header.narrow.e_shoff;
	return header.wide.e_shnum || !header.wide.e_shoff;
}

static bool is_table(const GElf_Shdr *header)
{
	return header->sh_type != SHT_PROGBITS && header->sh_type != SHT_NOBITS &&
	       header->sh_type != SHT_RELA;
}

/* The size of what libdw may read. That of a compressed table is not known beforehand. */
static __u64 table_bytes(struct elf_file *file, bool by_name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	__u64 bytes = 0;
	size_t names = 0;

	elf_getshdrstrndx(file->elf, &names);
	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = by_name ? elf_strptr(file->elf, names, header.sh_name) : NULL;

		file->has_symbols |= header.sh_type == SHT_SYMTAB;
		if (is_table(&header) || elf_ndxscn(section) == names ||
		    (name && (after_prefix(name, ".eh_frame") || after_prefix(name, ".gnu_debug"))))
			bytes += header.sh_flags & SHF_COMPRESSED ? MAX_TABLES :
								    min(header.sh_size, MAX_TABLES);
	}
	return bytes;
}

/* Read, not mapped: a file that is cut short meanwhile must not kill the recorder. */
bool elf_file_open(struct elf_file *file, int fd)
{
	struct stat status;

	*file = (struct elf_file){ .fd = fd };
	if (elf_version(EV_CURRENT) != EV_NONE && has_sound_header(fd))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) != ELF_K_ELF)
		return false;
	/* With no sections, libdw finds the tables through the segments. */
	if (!elf_nextscn(file->elf, NULL))
		return !fstat(fd, &status) && status.st_size < MAX_TABLES;
	/* The sections' names are themselves a table. */
	return table_bytes(file, false) < MAX_TABLES && table_bytes(file, true) < MAX_TABLES;
}

/* The session gets a reference of its own. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	const struct elf_file *file = *data;

	*elf = elf_begin(file->fd, ELF_C_READ, file->elf);
	return -1;
}

/* libdw would map a debug file, so that gets a session of its own. */
static int find_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			  const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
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
	for (int i = 1; i < count && elf->bytes < MAX_TABLES; i++) {
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section,
							   NULL, NULL);
		size_t length = name ? strnlen(name, MAX_MANGLED) : 0;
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

static void read_functions(struct elf *elf, struct elf_file *file)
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
		*data = file;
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

struct elf *elf_load(int fd, int root, const char *path)
{
	struct elf_file file, debug;
	struct elf *elf;

	if (!elf_file_open(&file, fd)) {
		elf_end(file.elf);
		return NULL;
	}
	elf = must_zalloc(1, sizeof(*elf));
	elf->file = file.elf;
	read_segments(elf);
	if (!file.has_symbols && debug_file_open(&debug, file.elf, root, path)) {
		read_functions(elf, &debug);
		elf_end(debug.elf);
		close(debug.fd);
	}
	if (!elf->nr_functions)
		read_functions(elf, &file);
	if (gelf_getclass(file.elf) == ELFCLASS64)
		elf->cfi = dwarf_getcfi_elf(file.elf);
	elf_cntl(file.elf, ELF_C_FDDONE);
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
