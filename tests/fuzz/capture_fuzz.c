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

#include "capture/writer.h"
#include "clusters/clusters.h"
#include "events/events.h"
#include "export/output.h"
#include "mine/mine.h"
#include "report/output.h"
#include "stats/stats.h"

static void check_paths(const struct details *details)
{
	for (size_t i = 0; i < details->count; i++) {
		const struct detail *detail = details->items[i];
		__u64 sum = 0;

		for (size_t step = 0; step < detail->path.count; step++)
			sum += detail->path.steps[step].ns;
		assert(sum == detail->sketch.head.latency_ns);
		assert(detail->tree.count == detail->sketch.nr_slices);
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
		print_json(out, show_json(data), true);
	} else {
		print_show_text(out, data);
		print_dot(out, data);
	}
}

static bool read_again(FILE *file, struct capture *capture)
{
	struct error error;

	rewind(file);
	return !capture_read(capture, file, "input", &error);
}

static bool read_model(FILE *file, struct model *model)
{
	if (!read_again(file, model->capture))
		return false;
	model_finish(model);
	return true;
}

static void check_show(struct capture *capture, struct query query)
{
	struct model *model = model_new(capture, (struct focus){});
	struct show *show;
	struct error error;

	query.shape = ANY_SHAPE;
	query.limit = 2;
	show = show_new(model, query);
	assert(!model_replay(model, &error) && !show_finish(show, &error));
	check_paths(&show->sketches);
	check_paths(&show->unfinished);
	check_printer(print_shown, show);
	show_free(show);
	model_free(model);
}

static void print_why(FILE *out, void *data, bool json)
{
	if (json)
		print_json(out, why_json(data), true);
	else
		print_why_text(out, data);
}

static void check_why(FILE *file, struct model *model)
{
	struct diagnosis *diagnosis = diagnosis_new(model);

	if (read_model(file, model)) {
		diagnosis_finish(diagnosis);
		check_printer(print_why, diagnosis);
	}
	diagnosis_free(diagnosis);
}

static void print_clusters(FILE *out, void *data, bool json)
{
	if (json)
		print_json(out, clusters_json(data), true);
	else
		print_clusters_text(out, data);
}

static void check_clusters(FILE *file, struct model *model)
{
	struct rows rows = { .most_bytes = 1024 };
	struct clustering clustering = { .capture = model->capture, .rows = &rows };
	struct error error;

	model_observe(model, (struct observer){ .sketch = rows_add, .data = &rows });
	if (read_model(file, model) && !clustering_mine(&clustering, &error))
		check_printer(print_clusters, &clustering);
	clustering_free(&clustering);
	rows_free(&rows);
}

static void print_sched(FILE *out, void *data, bool json)
{
	if (json)
		print_json(out, sched_json(data, NULL, 0), true);
	else
		print_sched_text(out, data);
}

static void check_sched(FILE *file, struct model *model)
{
	struct sched *sched = sched_new(model);

	if (read_model(file, model)) {
		sched_finish(sched);
		check_printer(print_sched, sched);
	}
	sched_free(sched);
}

static void print_stats(FILE *out, void *data, bool json)
{
	if (json)
		print_json(out, stats_json(data), true);
	else
		print_stats_text(out, data, false);
}

static void check_stats(FILE *file, struct model *model)
{
	struct stats *stats = stats_new(model);

	if (read_model(file, model)) {
		stats_finish(stats);
		check_printer(print_stats, stats);
	}
	stats_free(stats);
}

static void print_use(FILE *out, void *data, bool json)
{
	if (json)
		print_json(out, use_json(data), true);
	else
		print_use_text(out, data, true);
}

static void check_use(FILE *file, struct model *model)
{
	struct use *use = use_new(model);

	if (read_model(file, model)) {
		use_finish(use);
		check_printer(print_use, use);
	}
	use_free(use);
}

static void print_mining(FILE *out, void *data, bool json)
{
	if (json)
		print_json(out, mining_json(data, false), false);
	else
		print_mining_text(out, data, false);
}

static void check_mine(FILE *file, struct model *model)
{
	struct mining *mining = mining_new(model, (struct mine_settings){ .overlap_ns = 25 * MSEC });
	struct error error;

	if (read_model(file, model) && !mining_finish(mining, &error))
		check_printer(print_mining, mining);
	mining_free(mining);
}

static void check_chrome(FILE *file, struct model *model)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);
	struct chrome *chrome = chrome_new(out, model, (struct window){ 0, ~0ULL });

	read_again(file, model->capture);
	model_finish(model);
	chrome_finish(chrome);
	fclose(out);
	check_output(text, size, size);
	chrome_free(chrome);
}

static void write_trace(void *otlp, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	otlp_write(otlp, sketch, slices);
}

static void check_otlp(FILE *file, struct model *model)
{
	struct visitor visitor = { .sketch = write_trace };
	struct error error;
	struct otlp otlp;
	size_t size;
	char *text;

	model->capture->visitor = NULL;
	if (!read_again(file, model->capture))
		return;
	model_finish(model);
	otlp = otlp_begin(open_memstream(&text, &size), model, "/", NULL);
	visitor.data = &otlp;
	capture_replay(model->capture, &visitor, &error);
	otlp_end(&otlp);
	fclose(otlp.out);
	if (size)
		check_output(text, strcspn(text, "\n"), size);
	else
		free(text);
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

static void check_page(FILE *file, struct model *model)
{
	struct str path = strf("/proc/self/fd/%d", fileno(file));
	struct page *page = page_new(model);
	static const struct input input;
	struct error error;
	size_t size;
	char *text;

	if (!capture_load(model->capture, path.text, &error)) {
		FILE *out = open_memstream(&text, &size);

		model_finish(model);
		diagnosis_finish(page->diagnosis);
		assert(!page_finish(page, PAGE_ANY_TIME, &error));
		print_report(out, &input, page);
		fclose(out);
		check_html(text);
	}
	page_free(page);
}

static void check_file(FILE *file)
{
	static void (*const checks[])(FILE *file, struct model *model) = {
		check_why, check_clusters, check_sched, check_mine, check_stats, check_use, check_chrome,
		check_otlp, check_page,
	};
	struct capture *capture = capture_new();

	if (read_again(file, capture)) {
		check_show(capture, (struct query){});
		check_show(capture, (struct query){ .slowest = true });
		if (capture->nr_sketches && capture->sketches->head.header.flags)
			check_show(capture, (struct query){
				.by_id = true, .sketch = capture->sketches->head.id,
			});
	}
	capture_free(capture);
	/* The page is costly, so only some inputs get it. */
	for (size_t i = 0; i < ARRAY_SIZE(checks) - (ftell(file) % 8 != 0); i++) {
		struct model *model = model_new(capture_new(), (struct focus){});

		checks[i](file, model);
		input_free(model);
	}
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
		fd = memfd_create("capture", 0);
		assert(write(fd, data, size) == (ssize_t)size);
		check_file(fdopen(fd, "r"));
		return 0;
	}
	fd = memfd_create("capture", 0);
	write_capture(fd, data, size);
	harm(fd, data, size);
	lseek(fd, 0, SEEK_SET);
	check_file(fdopen(fd, "r"));
	return 0;
}
