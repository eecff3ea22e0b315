// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/sketch/trace, which has one reader at a time. Reading goes in rounds: every
 * CPU's packet is sealed, the sealed packets are copied out, and a ROUND packet gives
 * the time up to which they are complete. Writers never wait for the copy, so a stalled
 * reader only loses events.
 */
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "budget.h"
#include "export/export.h"
#include "buffer.h"
#include "sources.h"
#include "tracer.h"

#define READ_TIMEOUT	(HZ / 4)

/* Attaching and detaching are slow, so they are steps apart from starting and stopping. */
enum state { OPEN, ATTACHED, RUNNING, STOPPED, ENDED };

struct reader {
	enum state state;
	bool sent_hello, in_round;
	bool due;		/* poll() reports data; also set without the lock */
	bool last_round;
	unsigned int cpu;	/* whose packets come next in this round */
	bool is_suspended;	/* the sources are detached until the next read */
	struct ske_lease lease;
	struct sketch_packet round;
	struct {
		struct sketch_packet packet;
		char absent[512];
	} hello;
};

/* Taken before the tracer's lock, and held across user copies. */
static DEFINE_MUTEX(lock);
static DECLARE_WAIT_QUEUE_HEAD(waiters);
static struct reader reader;
static atomic_t taken;

static void wake_reader(struct work_struct *unused)
{
	WRITE_ONCE(reader.due, true);
	wake_up_interruptible_all(&waiters);
}

static DECLARE_WORK(waker, wake_reader);

/* On PREEMPT_RT, a hard interrupt may not touch a wait queue. */
static void kick(struct irq_work *unused)
{
	queue_work(system_highpri_wq, &waker);
}

/* Under a budget, detach the sources once a stalled reader's hold has expired. */
static void suspend_if_stalled(struct work_struct *work)
{
	bool stalled = false;

	if (mutex_trylock(&lock)) {
		mutex_lock(&ske_tracer.lock);
		stalled = ske_budget_get() && ktime_get_ns() >= reader.lease.held_until_ns;
		mutex_unlock(&ske_tracer.lock);
		if (stalled) {
			ske_sources_pause();
			reader.is_suspended = true;
		}
		mutex_unlock(&lock);
	}
	if (!stalled)
		schedule_delayed_work(to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(watchdog, suspend_if_stalled);

/* Reading renews the hold. */
static int hold_budget(void)
{
	int error = 0;

	if (ske_elapsed(ktime_get_ns(), reader.lease.held_until_ns) < SKE_HOLD_NS / 4 * 3) {
		mutex_lock(&ske_tracer.lock);
		error = ske_lease_hold(&reader.lease);
		mutex_unlock(&ske_tracer.lock);
	}
	if (error || !reader.is_suspended)
		return error;
	ske_buffers_note_loss();
	error = ske_sources_resume();
	if (error)
		return error;
	reader.is_suspended = false;
	schedule_delayed_work(&watchdog, HZ);
	return 0;
}

static int attach(u32 classes)
{
	struct sketch_packet *hello = &reader.hello.packet;
	int error = ske_buffers_create(kick);

	if (error)
		return error;
	error = ske_sources_attach(&classes, reader.hello.absent, sizeof(reader.hello.absent));
	if (error) {
		ske_buffers_destroy();
		return error;
	}
	hello->kind = SKETCH_PACKET_HELLO;
	hello->size = sizeof(*hello) + strlen(reader.hello.absent);
	hello->classes = classes;
	reader.state = ATTACHED;
	schedule_delayed_work(&watchdog, HZ);
	return hold_budget();
}

static void detach(void)
{
	cancel_delayed_work_sync(&watchdog);
	ske_buffers_stop();
	ske_sources_detach();
	ske_buffers_destroy();
	cancel_work_sync(&waker);
	mutex_lock(&ske_tracer.lock);
	ske_lease_end(&reader.lease);
	mutex_unlock(&ske_tracer.lock);
}

static void stop(void)
{
	if (reader.is_suspended)
		ske_buffers_note_loss();
	ske_buffers_stop();
	reader.state = STOPPED;
	wake_reader(NULL);
}

static ssize_t trace_write(struct file *file, const char __user *buffer, size_t size,
			   loff_t *offset)
{
	u32 classes;
	int error = kstrtou32_from_user(buffer, size, 0, &classes);

	if (error || classes >> SKETCH_CLASSES)
		return error == -EFAULT ? error : -EINVAL;
	if (mutex_lock_interruptible(&lock))
		return -ERESTARTSYS;
	if (classes && reader.state == OPEN)
		error = attach(classes);
	else if (!classes && reader.state == RUNNING)
		stop();
	else
		error = -EINVAL;
	mutex_unlock(&lock);
	return error ?: size;
}

static void begin_round(void)
{
	WRITE_ONCE(reader.due, false);
	reader.round = (struct sketch_packet){
		.kind = SKETCH_PACKET_ROUND,
		.size = sizeof(reader.round),
		.until_ns = ske_buffers_seal(),
	};
	reader.cpu = cpumask_first(cpu_possible_mask);
	reader.last_round = reader.state == STOPPED;
	reader.in_round = true;
}

static const struct sketch_packet *peek(void)
{
	if (!reader.sent_hello)
		return &reader.hello.packet;
	for (; reader.cpu < nr_cpu_ids; reader.cpu = cpumask_next(reader.cpu, cpu_possible_mask))
		if (ske_buffer_peek(reader.cpu))
			return ske_buffer_peek(reader.cpu);
	return &reader.round;
}

static void consume(const struct sketch_packet *packet)
{
	if (packet == &reader.hello.packet) {
		reader.sent_hello = true;
	} else if (packet == &reader.round) {
		reader.in_round = false;
		if (reader.last_round)
			reader.state = ENDED;
	} else {
		ske_buffer_consume(reader.cpu);
	}
}

static ssize_t read_packets(char __user *buffer, size_t size)
{
	size_t done = 0;
	int error;

	if (reader.state == OPEN)
		return -EINVAL;
	error = reader.state <= RUNNING ? hold_budget() : 0;
	if (error)
		return error;
	if (reader.state == ATTACHED) {
		ske_buffers_start();
		reader.state = RUNNING;
	}
	if (reader.state != ENDED && !reader.in_round)
		begin_round();
	while (reader.in_round) {
		const struct sketch_packet *packet = peek();

		if (packet->size > size - done)
			break;
		if (copy_to_user(buffer + done, packet, packet->size))
			return done ?: -EFAULT;
		done += packet->size;
		consume(packet);
		cond_resched();
	}
	return done;
}

static bool is_due(void)
{
	return READ_ONCE(reader.due) || READ_ONCE(reader.in_round) ||
	       READ_ONCE(reader.state) != RUNNING;
}

static ssize_t trace_read(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	ssize_t result;

	if (size < SKETCH_PACKET_MAX)
		return -EINVAL;
	if (!(file->f_flags & O_NONBLOCK) &&
	    wait_event_interruptible_timeout(waiters, is_due(), READ_TIMEOUT) < 0)
		return -ERESTARTSYS;
	if (mutex_lock_interruptible(&lock))
		return -ERESTARTSYS;
	result = read_packets(buffer, size);
	mutex_unlock(&lock);
	return result;
}

static __poll_t trace_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &waiters, table);
	return is_due() ? EPOLLIN | EPOLLRDNORM : 0;
}

static int trace_open(struct inode *inode, struct file *file)
{
	if (atomic_xchg(&taken, 1))
		return -EBUSY;
	if (ske_module_get()) {
		atomic_set(&taken, 0);
		return -ENODEV;
	}
	reader = (struct reader){ .state = OPEN };
	ske_lease_init(&reader.lease);
	return nonseekable_open(inode, file);
}

static int trace_release(struct inode *inode, struct file *file)
{
	if (reader.state != OPEN)
		detach();
	atomic_set_release(&taken, 0);
	module_put(THIS_MODULE);
	return 0;
}

const struct proc_ops ske_trace_ops = {
	.proc_open = trace_open,
	.proc_read = trace_read,
	.proc_write = trace_write,
	.proc_poll = trace_poll,
	.proc_release = trace_release,
};
