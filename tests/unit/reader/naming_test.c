// SPDX-License-Identifier: GPL-2.0
/* Names from perf maps and from mangled symbols, which a hostile program may have written. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/stacks.h"

#include "common.h"

static struct interner interner;
static struct perf_maps all;
static struct perf_map *map;
static struct str path, other;

static int start_map(void **state)
{
	path = strf("/tmp/perf-%d.map", getpid());
	other = strf("%s.other", path.text);
	unlink(path.text);
	interner = (struct interner){};
	all = (struct perf_maps){};
	map = perf_map_new(&all, getpid(), true);
	return start_test(state);
}

static int end_map(void **state)
{
	perf_map_free(map);
	interner_free(&interner);
	unlink(path.text);
	unlink(other.text);
	return end_test(state) || all.bytes || all.held;
}

static void put_map(const char *mode, const char *text)
{
	FILE *file = must_have(fopen(path.text, mode));

	fputs(text, file);
	fclose(file);
}

static __u32 number_at(__u64 address)
{
	struct location location = {};

	all.round++;
	perf_map_locate(map, &interner, address, UNNAMED_JIT, &location);
	return location.name;
}

/* As a reader of the capture sees it. */
static const char *text_of(__u32 name)
{
	static struct chunk names = { .now_ns = T0 };

	assert_int_equal(interner_flush(&interner, capture_sink(capture), &names, &error), 0);
	assert_int_not_equal(capture->state, CAPTURE_DAMAGED);
	return capture->symbols.names[name].text;
}

#define assert_name(address, text)	assert_string_equal(text_of(number_at(address)), text)

static void lines_are_read_as_the_runtimes_write_them(void **state)
{
	put_map("w", "1000 10 JS:*f /a.js:1:2\n");
	put_map("a", "0x0000000000002000 0x0000000000000020 int A.b(int)\r\n\n");
	put_map("a", "3000 0 empty\nffffffffffffffff 9 wraps\nnonsense\n4000 10\n5000\t10\t\033[2J\n");
	assert_name(0x100f, "JS:*f /a.js:1:2");
	assert_name(0x1010, UNNAMED_JIT);
	assert_name(0x2000, "int A.b(int)");
	assert_name(0x3000, UNNAMED_JIT);
	assert_name(0x4, UNNAMED_JIT);
	assert_name(0x4000, UNNAMED_JIT);
	assert_name(0x5000, "\\x1b[2J");
	assert_int_equal(all.flags, 0);
}

static void a_map_may_come_and_grow_after_the_samples(void **state)
{
	__u32 first = number_at(0x1000), second = number_at(0x2000), never = number_at(0x3000);

	assert_string_equal(text_of(first), UNNAMED_JIT);
	put_map("w", "1000 10 first\n2000 10 sec");
	assert_name(0x2000, UNNAMED_JIT);
	put_map("a", "ond\n");
	perf_map_finish(map, &interner);
	assert_string_equal(text_of(first), "first");
	assert_string_equal(text_of(second), "second");
	assert_string_equal(text_of(never), UNNAMED_JIT);
}

static void new_code_replaces_old_but_earlier_samples_keep_their_name(void **state)
{
	__u32 early;

	put_map("w", "1000 100 old\n");
	early = number_at(0x1000);
	put_map("a", "1080 10 new\n");
	assert_name(0x1080, "new");
	assert_name(0x1000, UNNAMED_JIT);
	assert_string_equal(text_of(early), "old");
	put_map("w", "1000 10 written again, and longer than before\n");
	assert_name(0x1000, "written again, and longer than before");
	assert_name(0x1080, UNNAMED_JIT);
}

static void a_long_line_is_cut_and_hides_no_other(void **state)
{
	put_map("w", "1000 10 ");
	for (int i = 0; i < 200; i++)
		put_map("a", strf("%01000d", 0).text);
	put_map("a", " 10 false\n2000 10 next\n");
	assert_int_equal(strlen(text_of(number_at(0x1000))), SYMBOL_MAX_LEN - 1);
	assert_name(0x2000, "next");
	assert_name(0, UNNAMED_JIT);
}

static void assert_refused(__u32 flag)
{
	assert_name(0x1000, UNNAMED_JIT);
	assert_int_equal(all.flags, flag);
	all.flags = 0;
	unlink(path.text);
}

static void a_file_that_is_not_the_processs_own_is_refused(void **state)
{
	assert_int_equal(mkfifo(path.text, 0600), 0);
	assert_refused(SYMBOLS_MAP_REFUSED);

	put_map("w", "1000 10 secret\n");
	assert_int_equal(rename(path.text, other.text) ?: symlink(other.text, path.text), 0);
	assert_refused(SYMBOLS_MAP_REFUSED);
	assert_int_equal(link(other.text, path.text), 0);
	assert_refused(SYMBOLS_MAP_REFUSED);

	put_map("w", "1000 10 of an earlier process\n");
	assert_int_equal(utimensat(AT_FDCWD, path.text, (struct timespec[]){ { 1 }, { 1 } }, 0), 0);
	assert_refused(SYMBOLS_MAP_REFUSED);

	put_map("w", "1000 10 huge\n");
	assert_int_equal(truncate(path.text, 1ULL << 40), 0);
	assert_refused(SYMBOLS_TOO_LARGE);
}

static void another_users_file_is_refused(void **state)
{
	if (getuid())
		skip();
	put_map("w", "1000 10 planted\n");
	assert_int_equal(chown(path.text, 65534, 65534), 0);
	assert_refused(SYMBOLS_MAP_REFUSED);
}

/* Each parameter of this template names the one before it twice. */
static void a_symbol_that_stands_for_terabytes_is_cut(void **state)
{
	char *symbol = strdup("_Z1fI1aIiE"), text[SYMBOL_MAX_LEN];

	for (int i = 1; i < 35; i++)
		append(&symbol, "S0_IS%1$c_S%1$c_E", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i]);
	append(&symbol, "Evv");
	demangle(symbol, text);
	assert_contains(text, "f<a<int>, a<a<int>, a<int> >, ");
	assert_int_equal(strlen(text), SYMBOL_MAX_LEN - 1);
	demangle("_Zebra", text);
	assert_string_equal(text, "_Zebra");
	free(symbol);
}

static bool loads_with_symbols_of(__u64 size, __u64 flags)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[2];
	} file = {
		.header = {
			.e_ident = ELFMAG "\2\1\1", .e_type = ET_DYN, .e_version = EV_CURRENT,
			.e_shoff = sizeof(Elf64_Ehdr), .e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = 2,
		},
		.sections[1] = { .sh_type = SHT_SYMTAB, .sh_flags = flags, .sh_size = size },
	};
	int fd = memfd_create("elf", 0);
	struct elf *elf;

	assert_int_equal(write(fd, &file, sizeof(file)), sizeof(file));
	assert_int_equal(ftruncate(fd, sizeof(file) + size), 0);
	elf = elf_load(fd, -1, "/elf");
	close(fd);
	if (elf)
		elf_free(elf);
	return elf;
}

static void a_huge_or_compressed_symbol_table_is_not_read(void **state)
{
	assert_true(loads_with_symbols_of(24, 0));
	assert_false(loads_with_symbols_of(24ULL << 30, 0));
	assert_false(loads_with_symbols_of(24, SHF_COMPRESSED));
}

#define MAP_TEST(name)	cmocka_unit_test_setup_teardown(name, start_map, end_map)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MAP_TEST(lines_are_read_as_the_runtimes_write_them),
		MAP_TEST(a_map_may_come_and_grow_after_the_samples),
		MAP_TEST(new_code_replaces_old_but_earlier_samples_keep_their_name),
		MAP_TEST(a_long_line_is_cut_and_hides_no_other),
		MAP_TEST(a_file_that_is_not_the_processs_own_is_refused),
		MAP_TEST(another_users_file_is_refused),
		cmocka_unit_test(a_symbol_that_stands_for_terabytes_is_cut),
		cmocka_unit_test(a_huge_or_compressed_symbol_table_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
