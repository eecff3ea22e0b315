// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "recording.h"

#define TIER_IDS	(1 << 16)
#define READ_BYTES	(256 * 1024)

static void *resize(void *memory, size_t size)
{
	memory = realloc(memory, size);
	if (!memory)
		err(1, "realloc");
	return memory;
}

static int open_view(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static size_t drain(struct recording *rec)
{
	size_t size = 0;
	ssize_t got;

	do {
		rec->data = resize(rec->data, size + READ_BYTES);
		got = read(rec->fd, rec->data + size, READ_BYTES);
		if (got < 0 && errno != EAGAIN)
			err(1, "reading records");
		if (got > 0)
			size += got;
	} while (got > 0);
	close(rec->fd);
	return size;
}

/* A peer's is made in place, in the room of its address. */
static const char *name_of(const struct sketch_tier *tier)
{
	char *name = (char *)tier->cgroup, address[64];

	if (strcmp(tier->name, SKETCH_REMOTE_NAME) || !*name)
		return tier->name;
	snprintf(address, sizeof(address), "%.*s", (int)sizeof(address) - 1, name);
	sprintf(name, "[remote:%s]", address);
	return name;
}

static void index_record(struct recording *rec, const struct sketch_header *header)
{
	const struct sketch_tier *tier = (const void *)header;
	const struct sketch_loss *loss = (const void *)header;

	if (header->type == SKETCH_REC_TIER && tier->id < TIER_IDS)
		rec->tiers[tier->id] = name_of(tier);
	else if (header->type == SKETCH_REC_SKETCH)
		rec->sketches[rec->nr_sketches++] = (const void *)header;
	else if (header->type == SKETCH_REC_LOSS && (loss->lost || loss->lost_ring))
		errx(1, "records were lost: %llu in the stream, %llu in the rings",
		     loss->lost, loss->lost_ring);
}

static void index_records(struct recording *rec, size_t size)
{
	const struct sketch_header *header;

	rec->sketches = resize(NULL, (size / sizeof(**rec->sketches) + 1) * sizeof(void *));
	rec->tiers = resize(NULL, TIER_IDS * sizeof(*rec->tiers));
	for (size_t id = 0; id < TIER_IDS; id++)
		rec->tiers[id] = "?";
	for (size_t at = 0; at < size; at += header->size) {
		header = (const void *)(rec->data + at);
		if (size - at < sizeof(*header) || header->size < sizeof(*header) ||
		    header->size > size - at)
			errx(1, "a bad record at byte %zu of %zu", at, size);
		index_record(rec, header);
	}
}

void recording_start(struct recording *rec)
{
	*rec = (struct recording){ .fd = open_view("/proc/sketch/stream") };
}

void recording_finish(struct recording *rec)
{
	int stats = open_view("/proc/sketch/stats");
	char byte;

	/* Reading any view stitches what has finished. */
	if (read(stats, &byte, 1) != 1)
		err(1, "reading stats");
	close(stats);
	index_records(rec, drain(rec));
}

void recording_of_exemplars(struct recording *rec)
{
	*rec = (struct recording){ .fd = open_view("/proc/sketch/exemplars") };
	index_records(rec, drain(rec));
}

void recording_free(struct recording *rec)
{
	free(rec->data);
	free(rec->sketches);
	free(rec->tiers);
}

static const struct sketch_header *record_after(const struct sketch_header *header)
{
	return (const void *)((const char *)header + header->size);
}

const struct sketch_slice *recording_next_slice(const struct sketch_sketch *sketch,
						const struct sketch_slice *slice)
{
	const struct sketch_header *member = (const void *)(sketch + 1);

	if (slice)
		member = record_after(&slice->header);
	for (; member < record_after(&sketch->header); member = record_after(member))
		if (member->type == SKETCH_REC_SLICE)
			return (const void *)member;
	return NULL;
}

const char *recording_path(const struct recording *rec, const struct sketch_sketch *sketch)
{
	static char path[SKETCH_MAX_TIERS * 80];
	char *end = path;

	*end = '\0';
	for (int i = 0; i < sketch->nr_stages; i++)
		end += sprintf(end, "%s%s", i ? ">" : "", rec->tiers[sketch->stages[i].tier]);
	return path;
}

bool recording_matches(const struct recording *rec, const struct sketch_sketch *sketch,
		       const char *path)
{
	return !(sketch->header.flags & SKETCH_NO_SAMPLE) &&
	       !strcmp(recording_path(rec, sketch), path);
}

size_t recording_count(const struct recording *rec, const char *path)
{
	size_t count = 0;

	for (size_t i = 0; i < rec->nr_sketches; i++)
		count += recording_matches(rec, rec->sketches[i], path);
	return count;
}

struct true_latency recording_true_latency(const struct recording *rec, const char *path,
					   const char *tier)
{
	struct true_latency latency = {};
	size_t count = 0;

	for (size_t i = 0; i < rec->nr_sketches; i++) {
		const struct sketch_sketch *sketch = rec->sketches[i];
		uint64_t ns = 0;

		if (!recording_matches(rec, sketch, path))
			continue;
		for (int stage = 0; stage < sketch->nr_stages; stage++)
			if (!strcmp(rec->tiers[sketch->stages[stage].tier], tier))
				ns += sketch->stages[stage].true_ns;
		if (!count++ || ns < latency.least_ns)
			latency.least_ns = ns;
		latency.total_ns += ns;
	}
	return latency;
}

void recording_print(const struct recording *rec, const struct sketch_sketch *sketch)
{
	const struct sketch_slice *slice;

	printf("#  sketch %llx flags=%#x path=%s start=%llu latency=%llu\n", sketch->id,
	       sketch->header.flags, recording_path(rec, sketch), sketch->start_ns,
	       sketch->latency_ns);
	for_each_slice(slice, sketch)
		printf("#   slice %x parent=%x %s/%u flags=%#x kind=%u sent=%llu %llu..%llu until=%llu\n",
		       slice->id, slice->parent, rec->tiers[slice->tier], slice->tid,
		       slice->header.flags, slice->kind, slice->sent_ns, slice->start_ns,
		       slice->end_ns, slice->until_ns);
}
