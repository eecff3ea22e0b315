// SPDX-License-Identifier: GPL-2.0
/* The history in memory, with plain files standing in for the module's, and the archive. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/names.h"
#include "watch/history.h"

#include "common.h"
#include "folder.h"

static struct history_buffer *history;
static struct segmenter segmenter;
static struct archive archive;

static void write_file(const char *path, const char *mode, const void *data, size_t size)
{
	FILE *file = fopen(path, mode);

	assert_int_equal(fwrite(data, 1, size, file), size);
	fclose(file);
}

static void begin(__u64 most_bytes, __u64 keep_ns)
{
	write_file("stats", "w", "elapsed_ns=5\n", 13);
	write_file("stream", "w", chunk.data, chunk.size);
	chunk.size = 0;
	history = history_new(most_bytes, keep_ns);
	assert_int_equal(segmenter_open(&segmenter, ".", history, NULL, &error), 0);
}

/* The chunk's records are the body of one segment. Returns how many records it lost. */
static __u64 add_segment(void)
{
	__u64 lost;

	write_file("stream", "a", chunk.data, chunk.size);
	chunk.size = 0;
	assert_int_not_equal(segmenter_run(&segmenter, monotonic_ns() + MSEC, -1, &error),
			     LIVE_FAILED);
	assert_int_equal(segmenter_cut(&segmenter, &error), 0);
	lost = segmenter.capture->loss.lost;
	assert_int_equal(segmenter_resume(&segmenter, &error), 0);
	return lost;
}

static void replay_and_end(void)
{
	assert_int_equal(history_replay(history, 0, LIVE_FOREVER, "absent", capture_sink(capture),
					&error), 0);
	segmenter_close(&segmenter);
	history_free(history);
	assert_int_equal(capture->state, CAPTURE_WHOLE);
	assert_int_equal(capture->nr_stats, 2);
}

static const char *path_of_sketch(size_t index)
{
	static struct str path;

	path = path_str(capture, &capture->sketches[index].head);
	return path.text;
}

static void segments_join_into_one_capture(void **state)
{
	begin(1 << 20, 3600 * SEC);
	add_request(&chunk, 1, 0, MSEC);
	add_segment();
	add_tier(&chunk, DB, "recycled");
	add_request(&chunk, 2, 0, MSEC);
	add_segment();
	replay_and_end();
	assert_int_equal(capture->nr_sketches, 2);
	assert_string_equal(path_of_sketch(0), "client>app>db");
	assert_string_equal(path_of_sketch(1), "client>app>recycled");
}

static void late_segment_has_the_names_but_not_the_losses_of_earlier_ones(void **state)
{
	struct sketch_loss loss = { .lost = 100 };

	begin(1 << 20, 1);
	add_tier(&chunk, DB, "recycled");
	add_record(&chunk, SKETCH_REC_LOSS, &loss, sizeof(loss));
	assert_int_equal(add_segment(), 100);
	assert_int_equal(add_segment(), 0);
	loss.lost = 107;
	add_record(&chunk, SKETCH_REC_LOSS, &loss, sizeof(loss));
	add_request(&chunk, 1, 0, MSEC);
	assert_int_equal(add_segment(), 7);
	replay_and_end();
	assert_string_equal(path_of_sketch(0), "client>app>recycled");
	assert_string_equal(event_str(capture, WRITE).text, "write");
	assert_int_equal(capture->loss.lost, 7);
}

/* More names pass through one id than a capture can tell apart. */
static void memory_is_bounded_under_ever_new_names(void **state)
{
	const __u64 most_bytes = 256 << 10;

	begin(most_bytes, 3600 * SEC);
	for (unsigned int name = 1; name <= 70000; name++) {
		add_tier(&chunk, DB, strf("job%ux", name).text);
		if (name % 1000)
			continue;
		add_request(&chunk, name, 0, MSEC);
		add_segment();
		assert_in_range(history_bytes(history), 1, most_bytes);
		assert_in_range(segmenter.capture->nr_tiers, 1, 10);
	}
	replay_and_end();
	assert_in_range(capture->nr_sketches, 2, 69);
	assert_string_equal(path_of_sketch(capture->nr_sketches - 1), "client>app>job70000x");
}

static struct archive_path add_entry(enum archive_file file, size_t size)
{
	struct archive_name name;
	struct archive_path path;

	assert_int_equal(archive_add(&archive, "signal", size, &name, &error), 0);
	path = archive_path(&archive, &name, file);
	write_file(path.text, "w", chunk.data, size);
	return path;
}

static bool exists(struct archive_path path)
{
	return !access(path.text, F_OK);
}

static void archive_deletes_its_oldest_and_nothing_else(void **state)
{
	struct archive_path stranger = { "saved/000000-20200101T000000Z-signal.sketch" };
	struct archive_path paths[4];

	assert_int_equal(archive_open(&archive, "saved", 200 << 10, &error), 0);
	write_file(stranger.text, "w", chunk.data, CHUNK_MAX_DATA);
	for (size_t i = 0; i < 3; i++)
		paths[i] = add_entry(ARCHIVE_CAPTURE, 64 << 10);
	assert_int_equal(rename(paths[1].text, "saved/kept.sketch"), 0);
	paths[1] = add_entry(ARCHIVE_CAPTURE, 64 << 10);
	assert_true(exists(paths[0]));
	paths[3] = add_entry(ARCHIVE_PARTIAL, 64 << 10);
	assert_false(exists(paths[0]));
	archive_close(&archive);

	assert_int_equal(archive_open(&archive, "saved", 100 << 10, &error), 0);
	assert_int_equal(archive_prune(&archive), 64 << 10);
	assert_true(exists(paths[1]) && !exists(paths[2]) && !exists(paths[3]));
	assert_true(exists(stranger) && exists((struct archive_path){ "saved/kept.sketch" }));
	assert_int_not_equal(archive_latest(&archive, "signal"), 0);
	assert_int_equal(archive_latest(&archive, "latency"), 0);
	archive_close(&archive);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(segments_join_into_one_capture),
		TEST(late_segment_has_the_names_but_not_the_losses_of_earlier_ones),
		TEST(memory_is_bounded_under_ever_new_names),
		TEST(archive_deletes_its_oldest_and_nothing_else),
	};

	return cmocka_run_group_tests_name("history", tests, enter_folder, remove_folder);
}
