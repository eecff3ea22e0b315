// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/sketch/stream. The stitchers append to one buffer, which overwrites its oldest
 * records. Each reader has a cursor, and holds no lock while its memory is touched, so a slow
 * reader cannot block a stitcher. The buffers exist only while there are readers.
 *
 * A reader that keeps up is given records straight from the buffer, and finds out afterwards
 * whether they were overwritten meanwhile. Any other reader first copies them to a private
 * batch, under the lock. So does one that asks for less than a record.
 */
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/ktime.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "export.h"
#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "workers.h"

#define READERS		4
/* Leaves room for a loss record beside the largest sketch. */
#define BATCH_BYTES	(SKETCH_MAX_RECORD + sizeof(struct sketch_loss))
/* Bounds the time that one read keeps the CPU. */
#define MOST_READ	SZ_256K
/* A reader that is further behind would often be overtaken while it copies. */
#define KEEPS_UP_BYTES	(stream.size / 4 * 3)

/* A place between two records. */
struct cursor {
	u64 position;			/* in bytes */
	u64 number;			/* in records */
};

struct reader {
	struct mutex lock;		/* between threads that share the file */
	bool open, sent_hello;
	struct cursor next;
	u64 kept, lost;
	u64 gap_from_ns;		/* start of the gap in which it was opened, or 0 */
	u64 drops_at_open, drops_sent;
	u32 *sent_tiers;		/* by table index: 1 + the id last sent, or 0 */
	unsigned int tiers_published;	/* ske_tiers_published() when all were last sent */
	char *batch;
	size_t filled, taken;
	const struct task_struct *task;	/* whose last read returned data; only compared */
	u64 runtime_ns;			/* its CPU time then */
};

static struct {
	spinlock_t lock;		/* covers the buffer and the cursors */
	char *data;			/* @size bytes, and spare room for one record */
	u64 size;
	struct cursor head, tail;	/* the records that some reader has yet to get */
	u64 lost;
	wait_queue_head_t waiters;
	unsigned int nr_readers;	/* under the tracer's lock */
	struct reader readers[READERS];
} stream;

static size_t offset_of(u64 position)
{
	return position & (stream.size - 1);
}

/* How many of @size bytes at @position lie before the end of the buffer. */
static size_t before_end(u64 position, size_t size)
{
	return min_t(u64, size, stream.size - offset_of(position));
}

/* A header never straddles the end, since sizes are multiples of its own. */
static u32 size_at(u64 position)
{
	return READ_ONCE(((struct sketch_header *)(stream.data + offset_of(position)))->size);
}

static noinline void overwrite_oldest(void)
{
	unsigned int i;

	for (i = 0; i < READERS; i++)
		if (stream.readers[i].open && stream.readers[i].next.number <= stream.tail.number)
			stream.lost++;
	stream.tail.position += size_at(stream.tail.position);
	stream.tail.number++;
}

/* Returns room for one record, which may run on into the spare room. */
static __always_inline void *begin_append(u32 size) __acquires(&stream.lock)
{
	spin_lock(&stream.lock);
	while (stream.head.position + size - stream.tail.position > stream.size)
		overwrite_oldest();
	return stream.data + offset_of(stream.head.position);
}

static __always_inline void end_append(u32 size) __releases(&stream.lock)
{
	size_t end = offset_of(stream.head.position) + size;

	if (unlikely(end > stream.size))
		memcpy(stream.data, stream.data + stream.size, end - stream.size);
	stream.head.position += size;
	stream.head.number++;
	spin_unlock(&stream.lock);
}

static void append_sketch(void *unused, const struct sketch_sketch *sketch,
			  const struct ske_member *members)
{
	u32 size = ske_sketch_size(members);

	ske_sketch_write(begin_append(size), size, sketch, members);
	end_append(size);
}

static void append_record(void *unused, const struct sketch_header *record)
{
	u32 size = record->size;

	ske_words_copy(begin_append(size), record, size);
	end_append(size);
}

static void wake_readers(void *unused)
{
	wake_up_interruptible_all(&stream.waiters);
}

static const struct ske_sink sink = {
	.sketch = append_sketch,
	.record = append_record,
	.flush = wake_readers,
};

/* Unlike the counters in stats, a reset leaves these alone. */
static u64 ring_drops(void)
{
	unsigned int cpu, shard;
	u64 drops = 0;

	for_each_possible_cpu(cpu)
		for (shard = 0; shard < ske_params.most_stitchers; shard++)
			drops += READ_ONCE(ske_probes_cpu(cpu)->rings[shard].drops);
	return drops;
}

static void add_to_batch(struct reader *reader, const void *record, size_t size)
{
	memcpy(reader->batch + reader->filled, record, size);
	reader->filled += size;
}

static void add_hello(struct reader *reader)
{
	struct sketch_gap gap = {
		.header = { .type = SKETCH_REC_GAP, .size = sizeof(gap) },
		.from_ns = reader->gap_from_ns,
	};
	struct sketch_hello hello;
	struct sketch_event event;
	unsigned int id;

	BUILD_BUG_ON(sizeof(hello) + (sizeof(event) << SKETCH_EVENT_BITS) + sizeof(gap) >
		     BATCH_BYTES);
	ske_hello_make(&hello);
	add_to_batch(reader, &hello, sizeof(hello));
	for (id = 1; ske_event_make(&event, id); id++)
		add_to_batch(reader, &event, sizeof(event));
	if (gap.from_ns)
		add_to_batch(reader, &gap, sizeof(gap));
	reader->sent_hello = true;
}

static void add_new_tiers(struct reader *reader)
{
	unsigned int place, published = ske_tiers_published();

	if (published == reader->tiers_published)
		return;
	for (place = 0; place < ske_params.tiers; place++) {
		struct sketch_tier *record = (void *)(reader->batch + reader->filled);
		int id = ske_tier_at(place);

		if (id < 0 || reader->sent_tiers[place] == id + 1)
			continue;
		if (reader->filled + sizeof(*record) > BATCH_BYTES)
			return;
		if (ske_tier_record(id, record)) {
			reader->filled += record->header.size;
			reader->sent_tiers[place] = id + 1;
		}
	}
	reader->tiers_published = published;
}

static void add_loss(struct reader *reader, u64 drops)
{
	struct sketch_loss loss = {
		.header = { .type = SKETCH_REC_LOSS, .size = sizeof(loss) },
		.now_ns = ktime_get_ns(),
		.seen = reader->kept + reader->lost,
		.kept = reader->kept,
		.lost = reader->lost,
		.lost_ring = drops,
	};

	reader->drops_sent = drops;
	add_to_batch(reader, &loss, sizeof(loss));
}

/*
 * Where the whole records from @from on end, at @end or within @room bytes. Without the lock the
 * sizes may be garbage, and then so is the result, but it stays within those bounds.
 */
static struct cursor whole_records(struct cursor from, struct cursor end, size_t room)
{
	u64 limit = from.position + room;

	if (end.position <= limit)
		return end.position > from.position ? end : from;
	for (;;) {
		u32 size = round_down(size_at(from.position), sizeof(struct sketch_header));

		if (!size || from.position + size > limit)
			return from;
		from.position += size;
		from.number++;
	}
}

/* Records that every reader has had are freed, so that the stitchers need not step over them. */
static void advance(struct reader *reader, struct cursor to)
{
	unsigned int i;

	lockdep_assert_held(&stream.lock);
	reader->kept += to.number - reader->next.number;
	reader->next = to;
	for (i = 0; i < READERS; i++)
		if (stream.readers[i].open && stream.readers[i].next.number < to.number)
			to = stream.readers[i].next;
	if (to.number > stream.tail.number)
		stream.tail = to;
}

static void add_records(struct reader *reader, struct cursor end, u64 drops)
{
	struct cursor to;
	size_t size, first;
	u64 missed;

	spin_lock(&stream.lock);
	missed = ske_elapsed(reader->next.number, stream.tail.number);
	if (missed) {
		reader->lost += missed;
		reader->next = stream.tail;
	}
	if (missed || drops != reader->drops_sent)
		add_loss(reader, drops);
	to = whole_records(reader->next, end, BATCH_BYTES - reader->filled);
	size = to.position - reader->next.position;
	first = before_end(reader->next.position, size);
	add_to_batch(reader, stream.data + offset_of(reader->next.position), first);
	add_to_batch(reader, stream.data, size - first);
	advance(reader, to);
	spin_unlock(&stream.lock);
}

/* Returns 0 if no record fits, or if a stitcher overwrote any while they were being copied. */
static ssize_t read_in_place(struct reader *reader, struct cursor end, char __user *buffer,
			     size_t room)
{
	struct cursor from = reader->next, to = whole_records(from, end, room);
	size_t size = to.position - from.position, first = before_end(from.position, size);

	if (copy_to_user(buffer, stream.data + offset_of(from.position), first) ||
	    copy_to_user(buffer + first, stream.data, size - first))
		return -EFAULT;
	/* Read the records before the tail. Pairs with the lock, which begin_append() takes. */
	smp_rmb();
	spin_lock(&stream.lock);
	if (stream.tail.number > from.number)
		size = 0;
	else
		advance(reader, to);
	spin_unlock(&stream.lock);
	return size;
}

/* Give the reader records, or else fill its batch and return 0. */
static ssize_t read_more(struct reader *reader, char __user *buffer, size_t room)
{
	struct cursor end;
	ssize_t result = 0;
	u64 drops;

	reader->filled = 0;
	reader->taken = 0;
	if (!reader->sent_hello) {
		add_hello(reader);
		return 0;
	}
	spin_lock(&stream.lock);
	end = stream.head;
	spin_unlock(&stream.lock);
	/* The tiers come first: the records up to @end refer to no later one. */
	add_new_tiers(reader);
	if (reader->filled)
		return 0;
	drops = ring_drops() - reader->drops_at_open;
	if (drops == reader->drops_sent && end.position - reader->next.position <= KEEPS_UP_BYTES)
		result = read_in_place(reader, end, buffer, min_t(size_t, room, MOST_READ));
	if (!result)
		add_records(reader, end, drops);
	return result;
}

static bool has_data(const struct reader *reader)
{
	return !READ_ONCE(reader->sent_hello) ||
	       READ_ONCE(reader->taken) < READ_ONCE(reader->filled) ||
	       READ_ONCE(reader->next.position) != READ_ONCE(stream.head.position);
}

static ssize_t read_some(struct reader *reader, char __user *buffer, size_t size)
{
	ssize_t result = reader->taken == reader->filled ? read_more(reader, buffer, size) : 0;

	if (result)
		return result;
	size = min(size, reader->filled - reader->taken);
	if (copy_to_user(buffer, reader->batch + reader->taken, size))
		return -EFAULT;
	reader->taken += size;
	return size;
}

/* The reader's CPU time between reads counts as part of the tracing cost. */
static void charge(struct reader *reader, bool got_data)
{
	u64 runtime_ns = READ_ONCE(current->se.sum_exec_runtime);

	if (reader->task == current)
		ske_cost_add_reader(ske_elapsed(reader->runtime_ns, runtime_ns));
	reader->task = got_data ? current : NULL;
	reader->runtime_ns = runtime_ns;
}

static ssize_t stream_read(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	struct reader *reader = file->private_data;
	ssize_t result;

	while (size) {
		if (mutex_lock_interruptible(&reader->lock))
			return -ERESTARTSYS;
		result = read_some(reader, buffer, size);
		charge(reader, result > 0);
		mutex_unlock(&reader->lock);
		if (result)
			return result;
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(stream.waiters, has_data(reader)))
			return -ERESTARTSYS;
	}
	return 0;
}

static __poll_t stream_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &stream.waiters, table);
	return has_data(file->private_data) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void free_buffers(struct reader *reader)
{
	ske_zfree(reader->batch);
	ske_zfree(reader->sent_tiers);
	if (!stream.nr_readers)
		ske_zfree(stream.data);
}

static bool make_buffers(struct reader *reader)
{
	if (!stream.nr_readers) {
		stream.data = ske_zalloc(1, stream.size + SKETCH_MAX_RECORD);
		stream.tail = stream.head;
	}
	reader->batch = ske_zalloc(1, BATCH_BYTES);
	reader->sent_tiers = ske_zalloc(ske_params.tiers, sizeof(*reader->sent_tiers));
	if (stream.data && reader->batch && reader->sent_tiers)
		return true;
	free_buffers(reader);
	return false;
}

static struct reader *claim_reader(void)
{
	struct reader *reader = stream.readers;

	if (stream.nr_readers == READERS)
		return ERR_PTR(-EBUSY);
	while (reader->open)
		reader++;
	if (!make_buffers(reader))
		return ERR_PTR(-ENOMEM);
	reader->tiers_published = ske_tiers_published() - 1;
	reader->sent_hello = false;
	reader->gap_from_ns = ske_tracer.state == SKE_TRACING ? 0 : ske_probes_ended_ns();
	reader->task = NULL;
	reader->kept = 0;
	reader->lost = 0;
	reader->filled = 0;
	reader->taken = 0;
	reader->drops_at_open = ring_drops();
	reader->drops_sent = 0;
	spin_lock(&stream.lock);
	reader->next = stream.head;
	reader->open = true;
	spin_unlock(&stream.lock);
	if (!stream.nr_readers++)
		ske_workers_set_sink(&sink);
	return reader;
}

static int stream_open_file(struct inode *inode, struct file *file)
{
	if (file->f_mode & FMODE_WRITE)
		return -EACCES;
	if (ske_module_get())
		return -ENODEV;
	mutex_lock(&ske_tracer.lock);
	file->private_data = claim_reader();
	mutex_unlock(&ske_tracer.lock);
	if (!IS_ERR(file->private_data))
		return nonseekable_open(inode, file);
	module_put(THIS_MODULE);
	return PTR_ERR(file->private_data);
}

static int stream_release(struct inode *inode, struct file *file)
{
	struct reader *reader = file->private_data;

	mutex_lock(&ske_tracer.lock);
	spin_lock(&stream.lock);
	reader->open = false;
	spin_unlock(&stream.lock);
	if (!--stream.nr_readers)
		ske_workers_set_sink(NULL);
	free_buffers(reader);
	mutex_unlock(&ske_tracer.lock);
	module_put(THIS_MODULE);
	return 0;
}

const struct proc_ops ske_stream_ops = {
	.proc_open = stream_open_file,
	.proc_read = stream_read,
	.proc_poll = stream_poll,
	.proc_release = stream_release,
};

bool ske_stream_has_readers(void)
{
	lockdep_assert_held(&ske_tracer.lock);
	return stream.nr_readers;
}

u64 ske_stream_lost(void)
{
	return READ_ONCE(stream.lost);
}

void ske_stream_reset(void)
{
	spin_lock(&stream.lock);
	stream.lost = 0;
	spin_unlock(&stream.lock);
}

void ske_stream_init(void)
{
	unsigned int i;

	spin_lock_init(&stream.lock);
	init_waitqueue_head(&stream.waiters);
	stream.size = ske_params.stream_kb * 1024ULL;
	for (i = 0; i < READERS; i++)
		mutex_init(&stream.readers[i].lock);
}
