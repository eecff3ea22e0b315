// SPDX-License-Identifier: GPL-2.0
/* The recorder's two ends: plain files standing in for the module's, and the target file. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/live.h"
#include "lib/file.h"
#include "common.h"
#include "folder.h"

static struct losses losses;

static void add_to_file(const char *path, const void *data, size_t size)
{
	FILE *file = fopen(path, "a");

	assert_int_equal(fwrite(data, 1, size, file), size);
	fclose(file);
}

static void assert_holds(const char *path, const char *expected)
{
	FILE *file = fopen(path, "r");
	char text[16] = "";

	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	assert_string_equal(text, expected);
	fclose(file);
}

static void no_module_is_status_3(void **state)
{
	assert_null(live_open("absent", &error));
	assert_int_equal(error.status, STATUS_ACCESS);
	assert_contains(error.text, "not loaded");
}

/* The stream is several chunks long, so reads end inside records. */
static void stream_and_unfinished_exemplars_are_kept(void **state)
{
	struct live *live;

	add_to_file("stats", "elapsed_ns=5\n", 13);
	for (int id = 1; id <= 1000; id++) {
		add_request(&chunk, id, id * SEC, MSEC);
		add_to_file("stream", chunk.data, chunk.size);
		chunk.size = 0;
	}
	add_names(&chunk);
	add_request(&chunk, 5, 0, SEC)->header.flags = SKETCH_EXEMPLAR;
	add_request(&chunk, 2000, 0, SEC)->header.flags = SKETCH_EXEMPLAR | SKETCH_UNFINISHED;
	add_to_file("exemplars", chunk.data, chunk.size);

	live = live_open(".", &error);
	assert_non_null(live);
	assert_int_equal(live_begin(live, capture_sink(capture), &error), 0);
	assert_int_equal(live_run(live, monotonic_ns() + MSEC, -1, &error), LIVE_DEADLINE);
	assert_int_equal(live_finish(live, &error), 0);
	live_close(live);

	assert_int_equal(capture->state, CAPTURE_WHOLE);
	assert_int_equal(capture->nr_sketches, 1001);
	assert_int_equal(capture->sketches[1000].head.id, 2000);
	losses_of(capture, &losses);
	assert_true(losses.stopped);
}

static void write_target(struct target *target, const char *path, const char *text)
{
	assert_int_equal(target_open(target, path, &error), 0);
	assert_int_equal(write(target->fd, text, strlen(text)), strlen(text));
}

static void old_file_goes_only_on_success(void **state)
{
	struct target target;

	add_to_file("out", "old", 3);
	write_target(&target, "out", "first");
	target_abandon(&target, true);
	write_target(&target, "out", "second");
	assert_holds("out", "old");
	assert_int_equal(target_commit(&target, &error), 0);
	assert_holds("out", "second");
	assert_holds("out.partial", "first");
	assert_int_equal(access("out.partial2", F_OK), -1);
}

static void new_file_is_private_and_written_in_place(void **state)
{
	struct target target;
	struct stat info;

	write_target(&target, "new", "data");
	assert_holds("new", "data");
	assert_int_equal(stat("new", &info), 0);
	assert_int_equal(info.st_mode & 0077, 0);
	target_abandon(&target, false);
	assert_int_equal(access("new", F_OK), -1);
}

static void link_stays_a_link(void **state)
{
	struct target target;

	add_to_file("real", "old", 3);
	assert_int_equal(symlink("real", "link"), 0);
	write_target(&target, "link", "new");
	assert_int_equal(target_commit(&target, &error), 0);
	assert_holds("real", "new");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(no_module_is_status_3),
		TEST(stream_and_unfinished_exemplars_are_kept),
		TEST(old_file_goes_only_on_success),
		TEST(new_file_is_private_and_written_in_place),
		TEST(link_stays_a_link),
	};

	return cmocka_run_group_tests_name("recorder", tests, enter_folder, remove_folder);
}
