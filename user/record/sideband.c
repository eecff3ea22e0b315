// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "lib/util.h"
#include "record/sideband.h"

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

/* Not by epoll: asking a perf event whether it is ready clears the answer. */
bool sideband_wait(struct sideband *sideband, int stop, int patience_ms)
{
	size_t count = sideband->nr_rings;

	for (size_t cpu = 0; cpu < count; cpu++) {
		const struct ring *ring = &sideband->rings[cpu];

		sideband->fds[cpu] = (struct pollfd){ ring->page ? ring->fd : -1, POLLIN, 0 };
	}
	sideband->fds[count] = (struct pollfd){ stop, POLLIN, 0 };
	poll(sideband->fds, count + 1, patience_ms);
	return !sideband->fds[count].revents;
}

static void apply_map(struct spaces *spaces, const struct record *record, __u64 ns)
{
	struct mapping mapping = {
		.start = record->map.start,
		.end = record->map.start + record->map.size,
		.offset = record->map.offset,
		.since_ns = ns,
	};
	struct origin origin = {
		.device = makedev(record->map.major, record->map.minor),
		.inode = record->map.inode,
		.path = (const char *)record + offsetof(struct record, map.path),
	};

	spaces_map(spaces, record->map.pid, mapping, &origin);
}

static void apply(struct sideband *sideband, struct spaces *spaces, const struct record *record,
		  __u64 ns)
{
	switch (record->header.type) {
	case PERF_RECORD_MMAP2:
		apply_map(spaces, record, ns);
		break;
	case PERF_RECORD_COMM:
		if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			spaces_exec(spaces, record->task.pid, ns);
		break;
	case PERF_RECORD_FORK:
		if (record->task.pid == record->task.tid)
			spaces_fork(spaces, (struct owners){ record->task.pid, record->task.parent }, ns);
		break;
	case PERF_RECORD_EXIT:
		if (record->task.pid == record->task.tid)
			spaces_exit(spaces, record->task.pid, ns);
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

/* What happens during the pass waits for the next: its cause may be in a ring already passed. */
__u64 sideband_drain(struct sideband *sideband, struct spaces *spaces)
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
		apply(sideband, spaces, pending.record, pending.ns);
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
