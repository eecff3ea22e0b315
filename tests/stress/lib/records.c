// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "module.h"
#include "records.h"

#define READ_SIZE (256 * 1024)

struct records *records_open(const char *name)
{
	struct records *records = calloc(1, sizeof(*records));
	char path[64];

	if (!records)
		die("no memory for %s", name);
	snprintf(path, sizeof(path), PROC_DIR "/%s", name);
	records->fd = MUST(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	return records;
}

void records_drain(struct records *records)
{
	for (;;) {
		char *grown = realloc(records->bytes, records->size + READ_SIZE);
		ssize_t got;

		if (!grown)
			die("no memory for the records");
		records->bytes = grown;
		got = read(records->fd, grown + records->size, READ_SIZE);
		if (!got || (got < 0 && errno == EAGAIN))
			return;
		records->size += MUST(got);
	}
}

void records_close(struct records *records)
{
	close(records->fd);
	free(records->bytes);
	free(records);
}

const struct sketch_header *record_at(const void *at, const void *end)
{
	const struct sketch_header *header = at;
	size_t left = (const char *)end - (const char *)at;

	if (!left)
		return NULL;
	if (left < sizeof(*header) || header->size < sizeof(*header) || header->size % 8 ||
	    header->size > left || header->size > SKETCH_MAX_RECORD)
		die("a malformed record, %zu bytes from the end", left);
	return header;
}

static bool has_slice(const struct sketch_sketch *sketch, uint32_t id)
{
	const struct sketch_header *member;

	for_each_member(member, sketch)
		if (member->type == SKETCH_REC_SLICE && ((struct sketch_slice *)member)->id == id)
			return true;
	return false;
}

static void check_tree(const struct sketch_sketch *sketch)
{
	const struct sketch_header *member;
	int members = 0, roots = 0;

	for_each_member(member, sketch) {
		const struct sketch_slice *slice = (const void *)member;

		members++;
		if (member->type != SKETCH_REC_SLICE)
			continue;
		roots += !!(member->flags & SKETCH_SLICE_ROOT);
		if (slice->sketch != sketch->id)
			die("sketch %#llx holds a slice of %#llx", sketch->id, slice->sketch);
		if (slice->parent && !has_slice(sketch, slice->parent))
			die("sketch %#llx lacks a slice, yet is not partial", sketch->id);
	}
	if (members != sketch->nr_members || roots != 1)
		die("sketch %#llx has %d roots and %d members of %d", sketch->id, roots, members,
		    sketch->nr_members);
}

int records_check_sketches(const struct records *records)
{
	const struct sketch_header *header;
	int count = 0;

	for_each_header(header, records) {
		if (header->type == SKETCH_REC_SKETCH && !(header->flags & SKETCH_NO_SAMPLE)) {
			check_tree((const void *)header);
			count++;
		}
	}
	return count;
}

void records_check_exemplars(void)
{
	struct records *exemplars = records_open("exemplars");

	records_drain(exemplars);
	records_check_sketches(exemplars);
	records_close(exemplars);
}
