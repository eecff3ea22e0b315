// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the function at an address. Few of a file's functions are ever asked for, so they are only
 * put into buckets by address: not sorted, and with their names left in the file's tables.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "record/elf_file.h"

#define MAX_FUNCTIONS	(4 << 20)

struct function {
	__u64 start;
	const char *name;
	__u32 size;
	__u32 next;		/* in its bucket: 1 + an index, or 0 */
};

static void add_table(struct functions *functions, Elf *elf, Elf_Scn *section,
		      const GElf_Shdr *header)
{
	Elf_Scn *strings = elf_getscn(elf, header->sh_link);
	Elf_Data *symbols = elf_getdata(section, NULL), *names;
	GElf_Shdr of_strings;
	GElf_Sym symbol;
	size_t room;

	if (!symbols || !gelf_getshdr(strings, &of_strings) || of_strings.sh_type != SHT_STRTAB)
		return;
	names = elf_getdata(strings, NULL);
	if (!names || !names->d_size || ((const char *)names->d_buf)[names->d_size - 1])
		return;
	room = min(functions->count + symbols->d_size / sizeof(Elf32_Sym), MAX_FUNCTIONS);
	functions->items =
		must_have(reallocarray(functions->items, room + 1, sizeof(struct function)));
	functions->bytes += symbols->d_size + names->d_size;
	for (int i = 1; functions->count < room && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = names->d_buf + min(symbol.st_name, names->d_size - 1);

		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size &&
		    symbol.st_shndx != SHN_UNDEF && *name && *name != '@')
			functions->items[functions->count++] =
				(struct function){ symbol.st_value, name, symbol.st_size };
	}
}

void functions_add(struct functions *functions, const struct elf_file *file)
{
	Elf_Scn *section = file->symbols ?: file->exports;
	GElf_Shdr header;

	if (gelf_getshdr(section, &header))
		add_table(functions, file->elf, section, &header);
}

static size_t bucket_of(const struct functions *functions, __u64 address)
{
	return min((address - functions->lowest) >> functions->shift, functions->count);
}

void functions_index(struct functions *functions)
{
	__u64 highest = 0;

	if (!functions->count)
		return;
	functions->lowest = ~0ULL;
	for (size_t i = 0; i < functions->count; i++) {
		functions->lowest = min(functions->lowest, functions->items[i].start);
		highest = max(highest, functions->items[i].start);
	}
	while ((highest - functions->lowest) >> functions->shift > functions->count)
		functions->shift++;
	functions->buckets = must_zalloc(functions->count + 1, sizeof(*functions->buckets));
	functions->bytes += functions->count * (sizeof(struct function) + sizeof(__u32));
	for (size_t i = 0; i < functions->count; i++) {
		struct function *function = &functions->items[i];
		__u32 *bucket = &functions->buckets[bucket_of(functions, function->start)];

		function->next = *bucket;
		*bucket = i + 1;
	}
}

/* A symbol may end in "@" and a version. */
static size_t length_of(const char *name)
{
	size_t length = strnlen(name, MAX_MANGLED);

	return (const char *)(memchr(name, '@', length) ?: name + length) - name;
}

/* Of a function's aliases, the last is the one that its callers would know. */
static int by_address(const struct function *a, const struct function *b)
{
	return compare(a->start, b->start) ?:
	       compare(strspn(b->name, "_"), strspn(a->name, "_")) ?:
	       compare(length_of(b->name), length_of(a->name)) ?:
	       strncmp(b->name, a->name, MAX_MANGLED);
}

bool functions_find(const struct functions *functions, __u64 address, char name[MAX_MANGLED + 1])
{
	const struct function *best = NULL, *function;

	if (!functions->count || address < functions->lowest)
		return false;
	for (size_t i = 1 + bucket_of(functions, address); !best && i--;) {
		for (__u32 at = functions->buckets[i]; at; at = function->next) {
			function = &functions->items[at - 1];
			if (function->start <= address && (!best || by_address(function, best) > 0))
				best = function;
		}
	}
	if (!best || address - best->start >= best->size)
		return false;
	*(char *)mempcpy(name, best->name, length_of(best->name)) = '\0';
	return true;
}

void functions_free(struct functions *functions)
{
	free(functions->items);
	free(functions->buckets);
}
