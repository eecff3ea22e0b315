// SPDX-License-Identifier: GPL-2.0
/* Opens ELF files that anyone may have written, and refuses those that would fill the memory. */
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/text.h"
#include "lib/util.h"
#include "record/elf_file.h"

#define MAX_TABLES	(512 << 20)	/* bytes, in one file */
#define MAX_UNPACKED	(64 << 20)

/* So many sections that the header cannot count them would take gigabytes just to list. */
static bool is_sound(const Elf64_Ehdr *header)
{
	Elf32_Ehdr narrow;

	memcpy(&narrow, header, sizeof(narrow));
	if (header->e_ident[EI_CLASS] == ELFCLASS32)
		return narrow.e_shnum || !narrow.e_shoff;
	return header->e_shnum || !header->e_shoff;
}

static bool is_table(const GElf_Shdr *header)
{
	return header->sh_type != SHT_PROGBITS && header->sh_type != SHT_NOBITS &&
	       header->sh_type != SHT_RELA;
}

/* Finds the tables, and returns their size. That of a compressed one is not known beforehand. */
static __u64 find_tables(struct elf_file *file, bool by_name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	__u64 bytes = 0;
	size_t names = 0;

	elf_getshdrstrndx(file->elf, &names);
	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = by_name ? elf_strptr(file->elf, names, header.sh_name) : NULL;

		if (header.sh_type == SHT_SYMTAB)
			file->symbols = section;
		else if (header.sh_type == SHT_DYNSYM)
			file->exports = section;
		else if (name && !strcmp(name, ".gnu_debugdata"))
			file->packed = section;
		else if (name && !strcmp(name, ".eh_frame"))
			file->frames = file->frames ?: section;
		if (is_table(&header) || elf_ndxscn(section) == names ||
		    (name && (after_prefix(name, ".eh_frame") || after_prefix(name, ".gnu_debug"))))
			bytes += header.sh_flags & SHF_COMPRESSED ? MAX_TABLES :
								    min(header.sh_size, MAX_TABLES);
	}
	return bytes;
}

/* The sections' names are themselves a table, so its size is checked first. */
static bool is_modest(struct elf_file *file)
{
	return elf_kind(file->elf) == ELF_K_ELF && find_tables(file, false) < MAX_TABLES &&
	       find_tables(file, true) < MAX_TABLES;
}

/* Read, not mapped: a file that is cut short meanwhile must not kill the recorder. */
bool elf_file_open(struct elf_file *file, int fd)
{
	struct stat status;
	Elf64_Ehdr header;

	if (elf_version(EV_CURRENT) != EV_NONE &&
	    pread(fd, &header, sizeof(header), 0) == sizeof(header) && is_sound(&header))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	file->is_small = !fstat(fd, &status) && status.st_size < MAX_TABLES;
	/* With no sections, libdw goes by the segments, whose sizes have not been checked. */
	if (is_modest(file) && (file->is_small || elf_nextscn(file->elf, NULL)))
		return true;
	elf_file_close(file);
	return false;
}

/* Fedora and its kin keep the symbols of a stripped file so. */
bool elf_file_unpack(struct elf_file *file, const struct elf_file *from)
{
	const Elf_Data *packed = elf_rawdata(from->packed, NULL);
	uint64_t limit = 2 * MAX_UNPACKED;
	size_t used = 0, size = 0;

	if (!packed || !packed->d_buf)
		return false;
	file->memory = must_alloc(MAX_UNPACKED);
	if (lzma_stream_buffer_decode(&limit, 0, NULL, packed->d_buf, &used, packed->d_size,
				      file->memory, &size, MAX_UNPACKED) == LZMA_OK &&
	    size >= sizeof(Elf64_Ehdr) && is_sound(file->memory)) {
		file->memory = must_have(realloc(file->memory, size));
		file->elf = elf_memory(file->memory, size);
	}
	if (is_modest(file))
		return true;
	elf_file_close(file);
	return false;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->memory);
	*file = (struct elf_file){};
}
