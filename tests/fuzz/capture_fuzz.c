// SPDX-License-Identifier: GPL-2.0
/*
 * A mutation would not survive a checksum, so the input is taken as the data of
 * chunks and written as a proper capture. That file is then read as it is, or
 * with one byte changed and its end cut off. An input that starts like a
 * capture is read as one, and one that starts with 'T' is taken as packets of
 * single events. Whatever loads goes through every report and format.
 */
#include <assert.h>
#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/util.h"
#include "capture/capture.h"
#include "capture/writer.h"
#include "export/chrome.h"
#include "clusters/output.h"
#include "events/output.h"
#include "lib/json.h"
#include "mine/output.h"
#include "show/output.h"
#include "report/output.h"
#include "sched/output.h"
#include "stats/output.h"
#include "use/output.h"
#include "why/output.h"

static void check_paths(const struct details *details)
{
	for (size_t i = 0; i < details->count; i++) {
		const struct detail *detail = &details->items[i];
		__u64 sum = 0;

		for (size_t step = 0; step < detail->path.count; step++)
			sum += detail->path.steps[step].ns;
		assert(sum == detail->sketch->head.latency_ns);
		assert(detail->tree.count == detail->sketch->nr_slices);
	}
}

/* JSON and then text. */
static void check_output(char *text, size_t json_size, size_t size)
{
	json_t *json = json_loadb(text, json_size, 0, NULL);

	assert(json);
	for (size_t i = 0; i < size; i++)
		assert((unsigned char)text[i] >= ' ' || text[i] == '\n' || text[i] == '\t');
	json_decref(json);
	free(text);
}

static void check_printer(void (*print)(FILE *out, void *data, bool json), void *data)
{
	size_t size, json_size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	print(out, data, true);
	fflush(out);
	json_size = size;
	print(out, data, false);
	fclose(out);
	check_output(text, json_size, size);
}

static void print_shown(FILE *out, void *data, bool json)
{
	if (json) {
		print_json(out, data, true);
	} else {
		print_text(out, data);
		print_dot(out, data);
	}
}

static void check_report(const struct capture *capture, enum subject subject, __u64 id)
{
	struct report report;

	report_make(&report, capture, (struct query){ subject, id, ANY_SHAPE, 2 });
	check_paths(&report.sketches);
	check_paths(&report.unfinished);
	check_printer(print_shown, &report);
	report_free(&report);
}

static bool read_again(FILE *file, struct capture *capture)
{
	struct error error;

	rewind(file);
	return !capture_read(capture, file, "input", &error);
}

static void print_why(FILE *out, void *data, bool json)
{
	if (json)
		print_why_json(out, data);
	else
		print_why_text(out, data);
}

static void check_why(FILE *file, struct capture *capture)
{
	struct diagnosis *diagnosis = diagnosis_new(capture, (struct focus){});

	if (read_again(file, capture)) {
		diagnosis_finish(diagnosis);
		check_printer(print_why, diagnosis);
	}
	diagnosis_free(diagnosis);
}

static void print_clusters(FILE *out, void *data, bool json)
{
	if (json)
		print_clusters_json(out, data);
	else
		print_clusters_text(out, data);
}

static void check_clusters(FILE *file, struct capture *capture)
{
	struct rows rows = {};
	struct visitor visitor = { .sketch = rows_add, .data = &rows };
	struct clustering clustering = { .capture = capture, .rows = &rows };
	struct error error;

	capture->visitor = &visitor;
	if (read_again(file, capture) && !clustering_mine(&clustering, &error))
		check_printer(print_clusters, &clustering);
	clustering_free(&clustering);
	rows_free(&rows);
}

static void print_sched(FILE *out, void *data, bool json)
{
	if (json)
		print_sched_json(out, data, NULL, 0);
	else
		print_sched_text(out, data);
}

static void check_sched(FILE *file, struct capture *capture)
{
	struct sched *sched = sched_new(capture, (struct focus){});

	capture->visitor = &sched->visitor;
	if (read_again(file, capture)) {
		sched_finish(sched);
		check_printer(print_sched, sched);
	}
	sched_free(sched);
}

static void print_stats(FILE *out, void *data, bool json)
{
	if (json)
		print_stats_json(out, data);
	else
		print_stats_text(out, data, false);
}

static void check_stats(FILE *file, struct capture *capture)
{
	struct stats *stats = stats_new(capture, (struct focus){});

	capture->visitor = &stats->visitor;
	if (read_again(file, capture)) {
		stats_finish(stats);
		check_printer(print_stats, stats);
	}
	stats_free(stats);
}

static void print_use(FILE *out, void *data, bool json)
{
	if (json)
		end_json(out, use_json(data), true);
	else
		print_use_text(out, data, true);
}

static void check_use(FILE *file, struct capture *capture)
{
	struct use *use = use_new(capture);

	capture->visitor = &use->visitor;
	if (read_again(file, capture)) {
		use_finish(use);
		check_printer(print_use, use);
	}
	use_free(use);
}

static void print_mining(FILE *out, void *data, bool json)
{
	if (json)
		print_mining_json(out, data, false);
	else
		print_mining_text(out, data, false);
}

static void check_mine(FILE *file, struct capture *capture)
{
	struct mining *mining = mining_new(capture, (struct mine_settings){ .overlap_ns = 25 * MSEC });
	struct error error;

	if (read_again(file, capture) && !mining_finish(mining, &error))
		check_printer(print_mining, mining);
	mining_free(mining);
}

static void check_chrome(FILE *file, struct capture *capture)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);
	struct chrome *chrome = chrome_new(out, 0, ~0ULL);

	capture->visitor = chrome_writer(chrome, capture);
	read_again(file, capture);
	chrome_finish(chrome);
	fclose(out);
	check_output(text, size, size);
	chrome_free(chrome);
}

static void list_event(void *data, const struct event *event)
{
	struct listing *listing = data;

	trace_threads_see(listing->threads, event);
	listing_add(listing, event);
}

static void print_events(FILE *out, void *file, bool json)
{
	struct capture *capture = capture_new();
	struct trace_threads threads = {};
	struct listing listing = { .out = out, .capture = capture, .threads = &threads, .json = json };
	struct visitor visitor = { .event = list_event, .data = &listing };

	capture->visitor = &visitor;
	read_again(file, capture);
	listing_end(&listing);
	trace_threads_free(&threads);
	capture_free(capture);
}

/* The first '<' after the start of the page's data must be the tag that ends it. */
static void check_html(char *text)
{
	char *data = strchr(strstr(text, "id=\"data\""), '{'), *end = strchr(data, '<');
	json_t *json = json_loadb(data, end - data, 0, NULL);

	assert(json);
	json_decref(json);
	free(text);
}

static void check_page(FILE *file)
{
	struct capture *first = capture_new(), *second = capture_new();
	struct page *page = page_new(first, second, (struct focus){});
	struct error error;
	size_t size;
	char *text;

	if (read_again(file, first) && !page_plan(page, PAGE_ANY_TIME, &error)) {
		FILE *out = open_memstream(&text, &size);

		read_again(file, second);
		assert(page_saw_one_capture(page));
		page_finish(page);
		print_report(out, &(struct report_source){}, page, page->diagnosis);
		fclose(out);
		check_html(text);
	}
	page_free(page);
	capture_free(first);
	capture_free(second);
}

static void check_file(FILE *file)
{
	static void (*const checks[])(FILE *file, struct capture *capture) = {
		check_why, check_clusters, check_sched, check_mine, check_stats, check_use, check_chrome,
	};
	struct capture *capture = capture_new();

	if (read_again(file, capture)) {
		check_report(capture, SUBJECT_SHAPES, 0);
		check_report(capture, SUBJECT_SLOWEST, 0);
		if (capture->nr_sketches && capture->sketches->head.header.flags)
			check_report(capture, SUBJECT_SKETCH, capture->sketches->head.id);
	}
	capture_free(capture);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		capture = capture_new();
		checks[i](file, capture);
		capture_free(capture);
	}
	/* It is costly, so only some inputs get it. */
	if (ftell(file) % 8 == 0)
		check_page(file);
	check_printer(print_events, file);
	fclose(file);
}

static void put_chunk(struct writer *writer, enum chunk_type type, const void *data, size_t size)
{
	static struct chunk chunk;
	struct error error;

	chunk.type = type;
	chunk.now_ns = type == CHUNK_END ? 102 * SEC : 100 * SEC;
	chunk.size = min(size, CHUNK_MAX_DATA);
	memcpy(chunk.data, data, chunk.size);
	if (writer_put(writer, &chunk, &error))
		abort();
}

static void write_capture(int fd, const uint8_t *data, size_t size)
{
	static const struct sketch_hello hello = {
		.header = { SKETCH_REC_HELLO, 0, sizeof(hello) },
		.version = SKETCH_ABI_VERSION,
		.cpus = 2,
	};
	struct error error;
	struct writer *writer = writer_new(fd, "input", &error);

	assert(writer);
	if (size && data[0] == 'T') {
		put_chunk(writer, CHUNK_RECORDS, &hello, sizeof(hello));
		put_chunk(writer, CHUNK_TRACE, data + 1, size - 1);
	} else {
		put_chunk(writer, CHUNK_STATS, data, size);
		put_chunk(writer, CHUNK_FACTS, data, size);
		put_chunk(writer, CHUNK_RECORDS, data, size);
	}
	put_chunk(writer, CHUNK_END, "", 0);
	writer_free(writer);
}

/* The input's last bytes choose the harm, if its size is odd. Packets may have any size. */
static void harm(int fd, const uint8_t *data, size_t size)
{
	off_t length = lseek(fd, 0, SEEK_CUR);

	if (size < 5 || size % 2 == 0 || data[0] == 'T')
		return;
	data += size - 5;
	if (pwrite(fd, data, 1, (data[1] | data[2] << 8) % length) != 1 ||
	    ftruncate(fd, length - (data[3] | data[4] << 8) % length))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd;

	if (size && data[0] == (uint8_t)CAPTURE_MAGIC[0]) {
		check_file(fmemopen((void *)data, size, "r"));
		return 0;
	}
	fd = memfd_create("capture", 0);
	write_capture(fd, data, size);
	harm(fd, data, size);
	lseek(fd, 0, SEEK_SET);
	check_file(fdopen(fd, "r"));
	return 0;
}
