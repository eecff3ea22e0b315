// SPDX-License-Identifier: GPL-2.0
/* The recorder's topology and command, from where they are read to struct facts. */
#include <stdio.h>

#include "model/names.h"
#include "record/collector.h"

#include "common.h"
#include "folder.h"

static char *text;
static size_t size;

static void make_file(unsigned int cpu, const char *name, const char *contents)
{
	put_file(strf("cpu%u/%s", cpu, name).text, contents);
}

static void take_facts(FILE *out)
{
	fclose(out);
	facts_add(&capture->facts, (unsigned char *)text, size, 0);
	free(text);
}

static void assert_place(unsigned int id, __u32 core, __u32 cache, __u32 node)
{
	const struct cpu_facts *cpu = hashmap_find(&capture->facts.cpus, id);

	assert_true(cpu && cpu->has_topology && cpu->core == core && cpu->cache == cache &&
		    cpu->node == node);
}

static void topology_comes_from_sysfs(void **state)
{
	FILE *out = open_memstream(&text, &size);

	make_file(70, "topology/thread_siblings_list", "6,70\n");
	make_file(70, "topology/core_siblings_list", "0-127\n");
	make_file(70, "cache/index0/shared_cpu_list", "6,70\n");
	make_file(70, "cache/index1/shared_cpu_list", "4-7,68-71\n");
	make_file(70, "node3/cpulist", "");
	make_file(9, "topology/thread_siblings_list", "9\n");
	make_file(9, "topology/core_siblings_list", "8-15\n");
	make_file(10, "online", "0\n");
	topology_write(".", out);
	take_facts(out);
	assert_int_equal(capture->facts.cpus.count, 2);
	assert_place(70, 6, 4, 3);
	assert_place(9, 9, 8, 0);
}

static void a_command_is_kept_raw_and_cut(void **state)
{
	struct str tail = strf("%0300d", 0);
	char *const command[] = { "echo", "a=\\\nrecorder pid=1", tail.text, "lost", NULL };
	struct collector *collector = collector_new("/nonexistent", command);
	FILE *out = open_memstream(&text, &size);

	collector_begin(collector, out);
	collector_free(collector);
	take_facts(out);
	assert_contains(capture->facts.command, "echo a=\\\nrecorder pid=1 000");
	assert_int_equal(strlen(capture->facts.command), FACTS_COMMAND_LEN - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(topology_comes_from_sysfs),
		TEST(a_command_is_kept_raw_and_cut),
	};

	return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
