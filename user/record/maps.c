// SPDX-License-Identifier: GPL-2.0
/* Tracks what code each process has at each address, from /proc and perf's side-band records. */
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/util.h"
#include "record/stacks.h"

#define MAX_MAPPINGS	4096
#define REREAD_NS	SEC
#define LATEST		(~0ULL)

static struct address_space *space_at(const struct maps *maps, __u32 pid, __u64 ns)
{
	struct address_space *space = maps->buckets[pid % SPACE_BUCKETS];

	while (space && (space->pids.pid != pid || space->since_ns > ns))
		space = space->next;
	return space;
}

static void maps_exit(struct maps *maps, __u32 pid, __u64 ns)
{
	struct address_space *space = space_at(maps, pid, LATEST);

	if (space)
		space->until_ns = max(ns, 1);
}

static struct address_space *space_new(struct maps *maps, struct pids pids, __u64 ns)
{
	struct address_space **bucket = &maps->buckets[pids.pid % SPACE_BUCKETS];
	struct address_space *space = must_zalloc(1, sizeof(*space));

	maps_exit(maps, pids.pid, ns);
	*space = (struct address_space){ .next = *bucket, .pids = pids, .since_ns = ns };
	*bucket = space;
	return space;
}

/* NULL if there was no code there. */
static const struct mapping *space_mapping(const struct address_space *space, __u64 address,
					   __u64 ns)
{
	for (size_t i = space->count; i--;) {
		const struct mapping *mapping = &space->mappings[i];

		if (address >= mapping->start && address < mapping->end && mapping->since_ns <= ns)
			return mapping;
	}
	return NULL;
}

size_t space_mappings_at(const struct address_space *space, __u64 ns)
{
	size_t count = space->count;

	while (count && space->mappings[count - 1].since_ns > ns)
		count--;
	return count;
}

static void need_perf_map(struct maps *maps, struct address_space *space)
{
	/* A later process may have its pid. */
	if (!space->perf_map)
		space->perf_map = perf_map_new(&maps->perf_maps, space->pids.pid,
					       space == space_at(maps, space->pids.pid, LATEST));
}

static const char *jit_label_of(struct address_space *space)
{
	for (size_t i = 0; !space->jit_label && i < space->count; i++)
		space->jit_label = image_jit_label(space->mappings[i].image);
	space->jit_label = space->jit_label ?: UNNAMED_JIT;
	return space->jit_label;
}

bool maps_locate(struct maps *maps, struct interner *interner, struct address_space *space,
		 __u64 address, __u64 ns, struct location *location)
{
	const struct mapping *mapping = space_mapping(space, address, ns);

	if (!mapping)
		return false;
	*location = *images_locate(&maps->images, interner, mapping, space->pids, address);
	if (location->is_jit) {
		need_perf_map(maps, space);
		perf_map_locate(space->perf_map, interner, address, jit_label_of(space), location);
	}
	return true;
}

static void add_mapping(struct maps *maps, struct address_space *space, struct mapping mapping,
			const struct mapped_file *file)
{
	const struct mapping *old = space_mapping(space, mapping.start, LATEST);

	images_attach(&maps->images, &mapping, file, space->pids);
	/* The process may be gone by the time that its stacks are read. */
	if (mapping.since_ns && image_may_be_jit(mapping.image))
		need_perf_map(maps, space);
	if (old && old->image == mapping.image && old->end >= mapping.end &&
	    (!file->inode || old->start - old->offset == mapping.start - mapping.offset))
		return;
	/* Only a JIT compiler makes so many. Keep the oldest, which are the program's own. */
	if (space->count == MAX_MAPPINGS)
		space->count = MAX_MAPPINGS / 2;
	*array_add(space->mappings, space->count) = mapping;
}

static void read_maps(struct maps *maps, struct address_space *space, __u32 tid)
{
	for (struct lines lines = lines_open("/proc/%u/maps", tid); lines_next(&lines);) {
		char rights[5], *line = lines.text;
		unsigned int major, minor;
		struct mapping mapping = {};
		struct mapped_file file;
		int name = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %n", &mapping.start, &mapping.end,
			   rights, &mapping.offset, &major, &minor, &file.inode, &name) != 7 ||
		    !strchr(rights, 'x'))
			continue;
		file.device = makedev(major, minor);
		file.path = line + name;
		add_mapping(maps, space, mapping, &file);
	}
}

void maps_scan_proc(struct maps *maps)
{
	for (struct folder proc = folder_open("/proc"); folder_next(&proc);) {
		__u32 pid = strtoul(proc.entry->d_name, NULL, 10);

		if (pid)
			read_maps(maps, space_new(maps, (struct pids){ .pid = pid }, 0), pid);
	}
}

static void maps_fork(struct maps *maps, struct pids child, __u64 ns)
{
	const struct address_space *parent = space_at(maps, child.parent, ns);
	struct address_space *space = space_new(maps, child, ns);

	for (size_t i = 0; parent && i < parent->count; i++)
		*array_add(space->mappings, space->count) = parent->mappings[i];
}

static void maps_exec(struct maps *maps, __u32 pid, __u64 ns)
{
	const struct address_space *old = space_at(maps, pid, ns);

	space_new(maps, old ? old->pids : (struct pids){ .pid = pid }, ns);
}

static struct address_space *known_space(struct maps *maps, __u32 pid, __u64 ns)
{
	struct address_space *space = space_at(maps, pid, ns), **link;

	if (space)
		return space;
	/* It is older than any other of this pid, so it goes last. */
	for (link = &maps->buckets[pid % SPACE_BUCKETS]; *link;)
		link = &(*link)->next;
	*link = must_zalloc(1, sizeof(**link));
	(*link)->pids.pid = pid;
	space = space_at(maps, pid, LATEST);
	(*link)->until_ns = space->since_ns;
	return *link;
}

struct address_space *maps_find(struct maps *maps, __u32 pid, __u32 tid, __u64 ip, __u64 ns)
{
	struct address_space *space = known_space(maps, pid, ns);

	/* Threads may outlive the first, whose exit is the one that is seen. */
	if (space->until_ns)
		space->until_ns = max(space->until_ns, ns);
	if (!space_mapping(space, ip, ns) && ns >= space->read_ns + REREAD_NS &&
	    space == space_at(maps, pid, LATEST)) {
		space->read_ns = ns;
		read_maps(maps, space, tid);
	}
	return space;
}

static void drop(struct address_space **link)
{
	struct address_space *space = *link;

	*link = space->next;
	if (space->perf_map)
		perf_map_free(space->perf_map);
	free(space->mappings);
	free(space);
}

void maps_expire(struct maps *maps, struct interner *interner, __u64 ns)
{
	for (size_t i = 0; i < SPACE_BUCKETS; i++) {
		for (struct address_space **link = &maps->buckets[i]; *link;) {
			struct address_space *space = *link;

			if (!space->until_ns || space->until_ns >= ns) {
				link = &space->next;
				continue;
			}
			if (space->perf_map)
				perf_map_finish(space->perf_map, interner);
			drop(link);
		}
	}
}

void maps_finish(struct maps *maps, struct interner *interner)
{
	for (size_t i = 0; i < SPACE_BUCKETS; i++)
		for (struct address_space *space = maps->buckets[i]; space; space = space->next)
			if (space->perf_map)
				perf_map_finish(space->perf_map, interner);
}

void maps_free(struct maps *maps)
{
	for (size_t i = 0; i < SPACE_BUCKETS; i++)
		while (maps->buckets[i])
			drop(&maps->buckets[i]);
	images_free(&maps->images);
}

#define RING_BYTES	(256 << 10)

struct ring {
	int fd;
	struct perf_event_mmap_page *page;	/* NULL unless it is open */
	__u64 enabled_ns;
};

/* As perf_event_open(2) lays them out. Each ends with its time. */
struct record {
	struct perf_event_header header;
	union {
		struct {
			__u32 pid, parent, tid;
		} task;
		struct {
			__u32 pid, tid;
			__u64 start, size, offset;
			__u32 major, minor;
			__u64 inode, generation;
			__u32 rights, flags;
			char path[8];
		} map;
		struct {
			__u64 id, count;
		} lost;
	};
};

struct pending {
	__u64 ns;
	struct record *record;
};

struct sideband {
	struct ring *rings;
	struct pollfd *fds;	/* one for each ring, and one more */
	struct pending *pending;
	size_t nr_rings, nr_pending;
	__u64 lost;
};

static size_t mapped_bytes(void)
{
	return getpagesize() + RING_BYTES;
}

static bool ring_open(struct sideband *sideband, unsigned int cpu)
{
	struct perf_event_attr wanted = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .size = sizeof(wanted),
		.sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.exclude_kernel = 1, .exclude_hv = 1,
		.mmap = 1, .mmap2 = 1, .comm = 1, .comm_exec = 1, .task = 1,
		.watermark = 1, .wakeup_watermark = 1,
		.use_clockid = 1, .clockid = CLOCK_MONOTONIC,
	};
	int fd = syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *page;

	if (fd < 0)
		return false;
	page = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		close(fd);
		return false;
	}
	sideband->rings[cpu] = (struct ring){ .fd = fd, .page = page };
	return true;
}

static void ring_close(struct ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, mapped_bytes());
	close(ring->fd);
	ring->page = NULL;
}

static void copy_out(const struct ring *ring, __u64 from, void *to, size_t size)
{
	const char *data = (const char *)ring->page + getpagesize();
	size_t at = from % RING_BYTES, first = min(size, RING_BYTES - at);

	memcpy(to, data + at, first);
	memcpy((char *)to + first, data, size - first);
}

static void ring_drain(struct sideband *sideband, const struct ring *ring)
{
	__u64 head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header header;

	for (__u64 tail = ring->page->data_tail; tail < head; tail += header.size) {
		struct pending *pending = array_add(sideband->pending, sideband->nr_pending);

		copy_out(ring, tail, &header, sizeof(header));
		pending->record = must_zalloc(1, max(header.size, sizeof(struct record)));
		copy_out(ring, tail, pending->record, header.size);
		copy_out(ring, tail + header.size - sizeof(__u64), &pending->ns, sizeof(__u64));
	}
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

struct sideband *sideband_open(void)
{
	struct sideband *sideband = must_zalloc(1, sizeof(*sideband));
	bool any = false;

	sideband->nr_rings = sysconf(_SC_NPROCESSORS_CONF);
	sideband->rings = must_zalloc(sideband->nr_rings, sizeof(*sideband->rings));
	sideband->fds = must_zalloc(sideband->nr_rings + 1, sizeof(*sideband->fds));
	for (size_t cpu = 0; cpu < sideband->nr_rings; cpu++)
		any |= ring_open(sideband, cpu);
	if (any)
		return sideband;
	sideband_close(sideband);
	return NULL;
}

void sideband_close(struct sideband *sideband)
{
	for (size_t cpu = 0; cpu < sideband->nr_rings; cpu++)
		ring_close(&sideband->rings[cpu]);
	for (size_t i = 0; i < sideband->nr_pending; i++)
		free(sideband->pending[i].record);
	free(sideband->fds);
	free(sideband->pending);
	free(sideband->rings);
	free(sideband);
}

/* epoll will not do, because polling a perf event clears its readiness. */
bool sideband_wait(struct sideband *sideband, int stop, int timeout_ms)
{
	size_t count = sideband->nr_rings;

	for (size_t cpu = 0; cpu < count; cpu++) {
		const struct ring *ring = &sideband->rings[cpu];

		sideband->fds[cpu] = (struct pollfd){ ring->page ? ring->fd : -1, POLLIN, 0 };
	}
	sideband->fds[count] = (struct pollfd){ stop, POLLIN, 0 };
	poll(sideband->fds, count + 1, timeout_ms);
	return !sideband->fds[count].revents;
}

static void apply_map(struct maps *maps, const struct record *record, __u64 ns)
{
	struct mapping mapping = {
		.start = record->map.start,
		.end = record->map.start + record->map.size,
		.offset = record->map.offset,
		.since_ns = ns,
	};
	struct mapped_file file = {
		.device = makedev(record->map.major, record->map.minor),
		.inode = record->map.inode,
		.path = (const char *)record + offsetof(struct record, map.path),
	};

	add_mapping(maps, known_space(maps, record->map.pid, ns), mapping, &file);
}

static void apply(struct sideband *sideband, struct maps *maps, const struct record *record,
		  __u64 ns)
{
	switch (record->header.type) {
	case PERF_RECORD_MMAP2:
		apply_map(maps, record, ns);
		break;
	case PERF_RECORD_COMM:
		if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			maps_exec(maps, record->task.pid, ns);
		break;
	case PERF_RECORD_FORK:
		if (record->task.pid == record->task.tid)
			maps_fork(maps, (struct pids){ record->task.pid, record->task.parent }, ns);
		break;
	case PERF_RECORD_EXIT:
		if (record->task.pid == record->task.tid)
			maps_exit(maps, record->task.pid, ns);
		break;
	case PERF_RECORD_LOST:
		sideband->lost += record->lost.count;
		break;
	}
}

static int by_time(const void *left, const void *right)
{
	return compare(((const struct pending *)left)->ns, ((const struct pending *)right)->ns);
}

/* A record newer than the pass is kept for the next: an earlier one may be in a drained ring. */
__u64 sideband_drain(struct sideband *sideband, struct maps *maps)
{
	__u64 until_ns = monotonic_ns();
	size_t kept = 0;

	for (size_t cpu = 0; cpu < sideband->nr_rings; cpu++)
		if (sideband->rings[cpu].page)
			ring_drain(sideband, &sideband->rings[cpu]);
	array_sort(sideband->pending, sideband->nr_pending, sizeof(*sideband->pending), by_time);
	for (size_t i = 0; i < sideband->nr_pending; i++) {
		struct pending pending = sideband->pending[i];

		if (pending.ns > until_ns) {
			sideband->pending[kept++] = pending;
			continue;
		}
		apply(sideband, maps, pending.record, pending.ns);
		free(pending.record);
	}
	sideband->nr_pending = kept;
	return sideband->lost;
}

/* Taking a CPU offline stops its event for good, and with it the event's clock. */
static bool has_stopped(struct ring *ring)
{
	__u64 before_ns = ring->enabled_ns, values[2] = {};

	if (read(ring->fd, values, sizeof(values)) != sizeof(values))
		return true;
	ring->enabled_ns = values[1];
	return ring->enabled_ns == before_ns;
}

void sideband_renew(struct sideband *sideband)
{
	for (size_t cpu = 0; cpu < sideband->nr_rings; cpu++) {
		struct ring *ring = &sideband->rings[cpu];

		if (ring->page && has_stopped(ring)) {
			ring_drain(sideband, ring);
			ring_close(ring);
		}
		if (!ring->page)
			ring_open(sideband, cpu);
	}
}
