// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/sketch/stream. The stitchers append to one buffer, which overwrites its oldest
 * records. Each reader has a cursor, and copies records to a private batch before it
 * touches user memory, so a slow reader cannot block a stitcher. The buffers exist only
 * while there are readers.
 */
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/ktime.h>
#include <linux/uaccess.h>

#include "export.h"
#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "workers.h"

#define READERS		4
/* Leaves room for a loss record beside the largest sketch. */
#define BATCH_BYTES	(SKETCH_MAX_RECORD + sizeof(struct sketch_loss))

struct reader {
	struct mutex lock;		/* between threads that share the file */
	bool open, sent_hello;
	u64 position, number;		/* of its next record */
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
	char *data;
	u64 size, head, tail;
	u64 head_number, tail_number;
	u64 lost;
	wait_queue_head_t waiters;
	unsigned int nr_readers;	/* under the tracer's lock */
	struct reader readers[READERS];
} stream;

static void copy_in(void *unused, const void *bytes, size_t size)
{
	size_t offset = stream.head & (stream.size - 1),
	       first = min_t(u64, size, stream.size - offset);

	memcpy(stream.data + offset, bytes, first);
	memcpy(stream.data, bytes + first, size - first);
	stream.head += size;
}

static void copy_out(void *to, u64 position, size_t size)
{
	size_t offset = position & (stream.size - 1),
	       first = min_t(u64, size, stream.size - offset);

	memcpy(to, stream.data + offset, first);
	memcpy(to + first, stream.data, size - first);
}

/* A header never straddles the end, since sizes are multiples of its own. */
static u32 size_at(u64 position)
{
	return ((struct sketch_header *)(stream.data + (position & (stream.size - 1))))->size;
}

static void overwrite_oldest(void)
{
	u32 size = size_at(stream.tail);
	unsigned int i;

	for (i = 0; i < READERS; i++)
		if (stream.readers[i].open && stream.readers[i].number <= stream.tail_number)
			stream.lost++;
	stream.tail += size;
	stream.tail_number++;
}

static void begin_append(u32 size) __acquires(&stream.lock)
{
	spin_lock(&stream.lock);
	while (stream.head + size - stream.tail > stream.size)
		overwrite_oldest();
}

static void end_append(void) __releases(&stream.lock)
{
	stream.head_number++;
	spin_unlock(&stream.lock);
}

static void append_sketch(void *unused, const struct sketch_sketch *sketch,
			  const struct ske_member *members)
{
	begin_append(ske_sketch_size(members));
	ske_sketch_write(sketch, members, copy_in, NULL);
	end_append();
}

static void append_record(void *unused, const struct sketch_header *record)
{
	begin_append(record->size);
	copy_in(NULL, record, record->size);
	end_append();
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

/* Copy records up to @end. The reader has already been sent every tier that they refer to. */
static void add_records(struct reader *reader, u64 end)
{
	u64 drops = ring_drops() - reader->drops_at_open, missed;

	spin_lock(&stream.lock);
	missed = ske_elapsed(reader->number, stream.tail_number);
	if (missed) {
		reader->lost += missed;
		reader->number = stream.tail_number;
		reader->position = stream.tail;
	}
	if (missed || drops != reader->drops_sent)
		add_loss(reader, drops);
	while (reader->position < end &&
	       reader->filled + size_at(reader->position) <= BATCH_BYTES) {
		u32 size = size_at(reader->position);

		copy_out(reader->batch + reader->filled, reader->position, size);
		reader->filled += size;
		reader->position += size;
		reader->number++;
		reader->kept++;
	}
	spin_unlock(&stream.lock);
}

static void fill_batch(struct reader *reader)
{
	u64 end;

	reader->filled = 0;
	reader->taken = 0;
	if (!reader->sent_hello) {
		add_hello(reader);
		return;
	}
	spin_lock(&stream.lock);
	end = stream.head;
	spin_unlock(&stream.lock);
	add_new_tiers(reader);
	if (!reader->filled)
		add_records(reader, end);
}

static bool has_data(const struct reader *reader)
{
	return !READ_ONCE(reader->sent_hello) ||
	       READ_ONCE(reader->taken) < READ_ONCE(reader->filled) ||
	       READ_ONCE(reader->position) != READ_ONCE(stream.head);
}

static ssize_t read_batch(struct reader *reader, char __user *buffer, size_t size)
{
	if (reader->taken == reader->filled)
		fill_batch(reader);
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
		result = read_batch(reader, buffer, size);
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
		stream.data = ske_zalloc(1, stream.size);
		stream.tail = stream.head;
		stream.tail_number = stream.head_number;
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
	reader->position = stream.head;
	reader->number = stream.head_number;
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
