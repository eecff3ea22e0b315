// SPDX-License-Identifier: GPL-2.0
/* The capture file: whole, cut, damaged, foreign and oversized. */
#include <sys/mman.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/writer.h"
#include "common.h"

#define CHUNKS	3

static unsigned char bytes[16384];
static size_t size, chunk_ends[CHUNKS];

/* One request in each chunk. */
static void write_file(void)
{
	int fd = memfd_create("capture", 0);
	struct writer *writer = writer_new(fd, "capture", &error);

	for (int i = 0; i < CHUNKS; i++) {
		add_request(&chunk, i + 1, i * SEC, MSEC);
		assert_int_equal(writer_put(writer, &chunk, &error), 0);
		chunk_ends[i] = lseek(fd, 0, SEEK_CUR);
		chunk.size = 0;
	}
	chunk.type = CHUNK_END;
	assert_int_equal(writer_put(writer, &chunk, &error), 0);
	size = pread(fd, bytes, sizeof(bytes), 0);
	writer_free(writer);
	close(fd);
}

static int read_file(FILE *file)
{
	int result;

	capture_free(capture);
	capture = capture_new();
	result = capture_read(capture, file, "capture", &error);
	fclose(file);
	return result;
}

static int read_bytes(size_t length)
{
	return read_file(fmemopen(bytes, length, "r"));
}

static size_t chunks_before(size_t offset)
{
	size_t count = 0;

	while (count < CHUNKS && chunk_ends[count] <= offset)
		count++;
	return count;
}

static void whole_file_comes_back(void **state)
{
	write_file();
	assert_int_equal(read_bytes(size), 0);
	assert_int_equal(capture->state, CAPTURE_WHOLE);
	assert_int_equal(capture->nr_sketches, CHUNKS);
	assert_int_equal(capture->nr_slices, 4 * CHUNKS);
	assert_int_equal(capture->nr_waits, 2 * CHUNKS);
	assert_string_equal(capture->hello.release, "6.12.0");
}

static void any_cut_keeps_the_chunks_before_it(void **state)
{
	write_file();
	for (size_t length = 1; length < size; length++) {
		if (length < sizeof(struct file_header)) {
			assert_int_equal(read_bytes(length), -1);
			assert_contains(error.text, "cut short");
			continue;
		}
		assert_int_equal(read_bytes(length), 0);
		assert_int_equal(capture->state, CAPTURE_CUT);
		assert_int_equal(capture->nr_sketches, chunks_before(length));
	}
}

static void no_changed_byte_passes(void **state)
{
	write_file();
	for (size_t at = 0; at < size; at++) {
		bytes[at] ^= 0xff;
		if (at < sizeof(struct file_header)) {
			assert_int_equal(read_bytes(size), -1);
		} else {
			assert_int_equal(read_bytes(size), 0);
			assert_int_not_equal(capture->state, CAPTURE_WHOLE);
			assert_int_equal(capture->nr_sketches, chunks_before(at));
		}
		bytes[at] ^= 0xff;
	}
}

static void count_sketch(void *count, const struct sketch *sketch,
			 const struct sketch_slice *slices, const struct sketch_wait *copies)
{
	++*(size_t *)count;
}

static void put_request(struct writer *writer, __u64 id, bool then_damage)
{
	add_request(&chunk, id, id * SEC, MSEC);
	if (then_damage)
		add_record(&chunk, SKETCH_REC_LOSS, &(struct sketch_loss){}, 8);
	chunk.now_ns = T0 + id * SEC;
	assert_int_equal(writer_put(writer, &chunk, &error), 0);
	chunk.size = 0;
}

/* Even if the file has grown since, or its last chunk is only partly good. */
static void a_second_reading_gives_what_the_first_did(void **state)
{
	for (int damaged = 0; damaged < 2; damaged++) {
		int fd = memfd_create("capture", 0);
		struct writer *writer = writer_new(fd, "capture", &error);
		struct str path = strf("/proc/self/fd/%d", fd);
		size_t count = 0;
		struct visitor visitor = { .sketch = count_sketch, .data = &count };

		end_test(state);
		start_test(state);
		put_request(writer, 1, false);
		add_tier(&chunk, APP, "later");
		put_request(writer, 2, damaged);
		capture->visitor = &visitor;
		assert_int_equal(capture_load(capture, path.text, &error), 0);
		assert_int_equal(capture->state, damaged ? CAPTURE_DAMAGED : CAPTURE_CUT);
		put_request(writer, 3, false);
		assert_int_equal(capture_replay(capture, &visitor, &error), 0);
		assert_int_equal(count, 2 + 2);

		assert_int_equal(ftruncate(fd, sizeof(struct file_header)), 0);
		assert_int_equal(capture_replay(capture, &visitor, &error), -1);
		assert_contains(error.text, "changed while it was read");
		writer_free(writer);
		close(fd);
	}
}

/* It is not compressed, and yet is small and has a checksum. */
static void flood_of_records_comes_back(void **state)
{
	FILE *file = tmpfile();
	int fd = fileno(file);
	struct writer *writer = writer_new(fd, "capture", &error);
	size_t count = 0;
	off_t end;

	while (chunk.size < CHUNK_MAX_DATA * 3 / 4) {
		count++;
		add_request(&chunk, count, count * MSEC, MSEC + count);
	}
	writer_spare_floods(writer);
	assert_int_equal(writer_put(writer, &chunk, &error), 0);
	writer_free(writer);
	end = lseek(fd, 0, SEEK_CUR);
	assert_in_range(end, 1, chunk.size / 6);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(read_file(fdopen(dup(fd), "r")), 0);
	assert_int_equal(capture->nr_sketches, count);
	assert_int_equal(capture->sketches[count - 1].head.latency_ns, REQUEST_NS + MSEC + count);

	assert_int_equal(pwrite(fd, "harm", 4, end / 2), 4);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(read_file(file), 0);
	assert_int_equal(capture->state, CAPTURE_DAMAGED);
	assert_int_equal(capture->nr_sketches, 0);
}

/* The limit on a file's size goes by its frames' headers, so deltas must not outgrow theirs. */
static void frame_with_a_false_size_is_damage(void **state)
{
	struct frame_header *frame = (void *)(bytes + sizeof(struct file_header));

	write_file();
	frame->plain_size -= 8;
	assert_int_equal(read_bytes(size), 0);
	assert_int_equal(capture->state, CAPTURE_DAMAGED);
	assert_int_equal(capture->nr_sketches, 0);
}

static void bytes_after_the_end_are_damage(void **state)
{
	write_file();
	assert_int_equal(read_bytes(size + 1), 0);
	assert_int_equal(capture->state, CAPTURE_DAMAGED);
	assert_int_equal(capture->nr_sketches, CHUNKS);
}

static void foreign_files_are_named(void **state)
{
	write_file();
	bytes[8] = CAPTURE_VERSION + 1;
	assert_int_equal(read_bytes(size), -1);
	assert_contains(error.text, "newer format version (3)");
	for (int version = 1; version <= CAPTURE_VERSION; version++) {
		memcpy(bytes + 8, (char[]){ 0, 0, 0, version }, 4);
		assert_int_equal(read_bytes(size), -1);
		assert_contains(error.text, "byte order");
	}
	bytes[0] = 'P';
	assert_int_equal(read_bytes(size), -1);
	assert_contains(error.text, "not a sketch capture");
	assert_int_equal(error.status, STATUS_INPUT);
}

static void oversized_file_is_refused_unread(void **state)
{
	struct frame_header frame = { 8, sizeof(struct chunk) };
	FILE *file = tmpfile();

	write_file();
	fwrite(bytes, chunk_ends[0], 1, file);
	for (size_t i = 0; i <= CAPTURE_MAX_HELD / frame.plain_size; i++) {
		fwrite(&frame, sizeof(frame), 1, file);
		fwrite(bytes, frame.stored_size, 1, file);
	}
	rewind(file);
	assert_int_equal(read_file(file), -1);
	assert_contains(error.text, "limit of 2 GiB");
	assert_int_equal(capture->nr_sketches, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(whole_file_comes_back),
		TEST(any_cut_keeps_the_chunks_before_it),
		TEST(no_changed_byte_passes),
		TEST(a_second_reading_gives_what_the_first_did),
		TEST(flood_of_records_comes_back),
		TEST(frame_with_a_false_size_is_damage),
		TEST(bytes_after_the_end_are_damage),
		TEST(foreign_files_are_named),
		TEST(oversized_file_is_refused_unread),
	};

	return cmocka_run_group_tests_name("file", tests, NULL, NULL);
}
