// SPDX-License-Identifier: GPL-2.0
/* Writes events into the per-CPU trace buffers, announces their threads, and counts lost events. */
#include <linux/cpu.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "params.h"
#include "probes/tasks.h"

#define MIN_PACKETS	8UL
#define NAMES		16384
/* An event may need a THREAD event before it. */
#define ROOM		(2 * SKE_EVENT_ROOM + SKETCH_NAME_LEN)
/* More than two CPUs' clocks can differ by. */
#define SKEW_NS		(10 * NSEC_PER_USEC)

struct ske_buffer __percpu *ske_buffers __read_mostly;

/* By tid, a hash of the last THREAD event. A race or a collision only repeats an event. */
static u64 *announced __read_mostly;
static bool running __read_mostly;
static int buffers_hotplug_state;

struct name {
	s64 args[SKETCH_TRACE_ARGS];
	u64 comm[SKETCH_NAME_LEN / sizeof(u64)];
	u64 hash;
};

static struct sketch_packet *packet_at(const struct ske_buffer *buffer, unsigned long index)
{
	return buffer->packets + (index & (buffer->size - 1)) * SKETCH_PACKET_MAX;
}

/* Returns the nanoseconds that the next event must carry. */
static u16 put_context(struct ske_buffer *buffer, pid_t tid)
{
	u64 delta_ns = ske_elapsed(buffer->last_ns, ske_clock_read(&buffer->clock));

	buffer->last_ns += delta_ns;
	if (delta_ns <= SKE_MAX_DELTA && tid == buffer->tid)
		return delta_ns;
	buffer->at = ske_put_context(buffer->at, delta_ns, tid, buffer->cpu);
	buffer->tid = tid;
	return 0;
}

static void seal_packet(struct ske_buffer *buffer)
{
	struct sketch_packet *packet = packet_at(buffer, buffer->head);

	if (!buffer->at)
		return;
	packet->size = buffer->at - (u8 *)packet;
	packet->events = buffer->events;
	buffer->events = 0;
	buffer->at = NULL;
	buffer->limit = NULL;
	buffer->head++;
}

static unsigned long packets_unread(const struct ske_buffer *buffer)
{
	/* Pairs with ske_buffer_consume(): the reader has finished with what we overwrite. */
	return buffer->head - smp_load_acquire(&buffer->tail);
}

static void open_packet(struct ske_buffer *buffer, u64 now)
{
	struct sketch_packet *packet = packet_at(buffer, buffer->head);
	s64 lost[SKETCH_TRACE_ARGS] = { buffer->lost + atomic_xchg(&buffer->lost_nested, 0) };

	*packet = (struct sketch_packet){
		.kind = SKETCH_PACKET_EVENTS, .lane = buffer->cpu, .lost = lost[0],
	};
	buffer->limit = (u8 *)packet + SKETCH_PACKET_MAX - ROOM;
	buffer->last_ns = max(buffer->last_ns, now);
	buffer->tid = 0;
	buffer->lost = 0;
	buffer->at = ske_put_context((u8 *)(packet + 1), buffer->last_ns, 0, buffer->cpu);
	if (lost[0])
		buffer->at = ske_put_event(buffer->at, SKETCH_EV_LOST, 0, lost, NULL, 0);
}

/*
 * The buffer's last packet is reserved, so that the reader can report a loss with no
 * later event.
 */
static bool make_room(struct ske_buffer *buffer, size_t size)
{
	if (likely(buffer->at && buffer->at + size < buffer->limit))
		return true;
	if (buffer->at) {
		seal_packet(buffer);
		/* A CPU that is going offline would never run the irq_work. */
		if (packets_unread(buffer) >= buffer->size / 4 && cpu_online(buffer->cpu))
			irq_work_queue(&buffer->kick);
	}
	if (packets_unread(buffer) + 1 >= buffer->size)
		return false;
	open_packet(buffer, ske_clock_read(&buffer->clock));
	return true;
}

static u16 tier_of(const struct task_struct *task)
{
	const struct ske_slot *slot = ske_task_find(task);

	/* While the engine's probes are detached, a slot can outlive its task. */
	if (!slot || READ_ONCE(slot->thread.tid) != task->pid)
		return SKETCH_TIER_OTHER;
	return READ_ONCE(slot->thread.ctx.tier);
}

/* Fill in @name, and return whether it needs announcing. @comm must be SKETCH_NAME_LEN bytes. */
static bool describe(struct name *name, const struct task_struct *task, const char *comm)
{
	u64 tid = task->pid, tgid = task->tgid, tier;

	if (!tid)
		return false;
	tier = tier_of(task);
	name->args[0] = tid;
	name->args[1] = tgid;
	name->args[2] = tier;
	name->args[3] = 0;
	memcpy(name->comm, comm, sizeof(name->comm));
	name->hash = ske_hash64(rol64(ske_hash64(name->comm[0]), 32) ^ name->comm[1]) ^
		     (tier << 48 | tgid << 24 | tid);
	return READ_ONCE(announced[tid % NAMES]) != name->hash;
}

static void put_name(struct ske_buffer *buffer, const struct name *name)
{
	u16 delta_ns = put_context(buffer, current->pid);

	buffer->at = ske_put_event(buffer->at, SKETCH_EV_THREAD, delta_ns, name->args, name->comm,
				   strnlen((const char *)name->comm, sizeof(name->comm) - 1));
	WRITE_ONCE(announced[(u32)name->args[0] % NAMES], name->hash);
}

/* Interrupts must be off. Returns the locked buffer, with room for @size bytes of data, or NULL. */
static struct ske_buffer *begin(size_t size, bool counted)
{
	struct ske_buffer *buffer = this_cpu_ptr(ske_buffers);
	struct name name;

	while (unlikely(!ske_buffer_try_lock(buffer))) {
		if (in_nmi()) {
			atomic_add(counted, &buffer->lost_nested);
			return NULL;
		}
		cpu_relax();
	}
	buffer->entered = SKE_NOT_ENTERED;
	if (likely(READ_ONCE(running))) {
		if (likely(make_room(buffer, size))) {
			if (buffer->tid != current->pid && describe(&name, current, current->comm))
				put_name(buffer, &name);
			return buffer;
		}
		buffer->lost += counted;
	}
	ske_buffer_unlock(buffer);
	return NULL;
}

bool ske_trace_emit(enum sketch_trace_type type, const s64 args[SKETCH_TRACE_ARGS],
		    const void *data, size_t size)
{
	struct ske_buffer *buffer;
	unsigned long flags;

	size = min_t(size_t, size, SKETCH_TRACE_MAX_DATA);
	local_irq_save(flags);
	buffer = begin(size, true);
	if (likely(buffer)) {
		u16 delta_ns = put_context(buffer, current->pid);

		if (type == SKETCH_EV_SWITCH)
			buffer->tid = args[0];
		ske_buffer_commit(buffer,
				  ske_put_event(buffer->at, type, delta_ns, args, data, size));
	}
	local_irq_restore(flags);
	return buffer;
}

void ske_trace_emit_preface(enum sketch_trace_type type, const s64 args[SKETCH_TRACE_ARGS],
			    const void *data, size_t size)
{
	struct ske_buffer *buffer = begin(size, false);

	if (!buffer)
		return;
	buffer->at = ske_put_event(buffer->at, type, 0, args, data, size);
	ske_buffer_unlock(buffer);
}

unsigned int ske_trace_backlog(void)
{
	const struct ske_buffer *buffer = this_cpu_ptr(ske_buffers);

	return buffer->size ? 100 * packets_unread(buffer) / buffer->size : 100;
}

static void emit_name(const struct name *name)
{
	struct ske_buffer *buffer;
	unsigned long flags;

	local_irq_save(flags);
	buffer = begin(sizeof(name->comm), false);
	if (buffer) {
		put_name(buffer, name);
		ske_buffer_unlock(buffer);
	}
	local_irq_restore(flags);
}

void ske_trace_name(struct task_struct *task)
{
	struct name name;

	if (unlikely(describe(&name, task, task->comm)))
		emit_name(&name);
}

void ske_trace_rename(struct task_struct *task, const char *comm)
{
	char padded[SKETCH_NAME_LEN];
	struct name name;

	if (!task->pid)
		return;
	strscpy_pad(padded, comm, sizeof(padded));
	describe(&name, task, padded);
	emit_name(&name);
}

static void seal_buffer(struct ske_buffer *buffer)
{
	local_irq_disable();
	while (!ske_buffer_try_lock(buffer))
		cpu_relax();
	seal_packet(buffer);
	if ((buffer->lost || atomic_read(&buffer->lost_nested)) &&
	    packets_unread(buffer) < buffer->size) {
		open_packet(buffer, ske_clock_read_nested());
		seal_packet(buffer);
	}
	buffer->round = buffer->head;
	ske_buffer_unlock(buffer);
	local_irq_enable();
}

u64 ske_buffers_seal(void)
{
	u64 until_ns = ktime_get_ns() - SKEW_NS;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		seal_buffer(per_cpu_ptr(ske_buffers, cpu));
	return until_ns;
}

const struct sketch_packet *ske_buffer_peek(unsigned int cpu)
{
	const struct ske_buffer *buffer = per_cpu_ptr(ske_buffers, cpu);

	return buffer->tail == buffer->round ? NULL : packet_at(buffer, buffer->tail);
}

void ske_buffer_consume(unsigned int cpu)
{
	struct ske_buffer *buffer = per_cpu_ptr(ske_buffers, cpu);

	/* Pairs with packets_unread(). */
	smp_store_release(&buffer->tail, buffer->tail + 1);
}

void ske_buffers_start(void)
{
	WRITE_ONCE(running, true);
}

/*
 * The fast path does not test @running. Sealing forces writers into ske_trace_emit(),
 * which does.
 */
void ske_buffers_stop(void)
{
	WRITE_ONCE(running, false);
	ske_buffers_seal();
}

void ske_buffers_note_loss(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		atomic_inc(&per_cpu_ptr(ske_buffers, cpu)->lost_nested);
	ske_buffers_seal();
}

/* Packets per CPU, or 0 if memory is short. Leaves a minimal buffer for each offline CPU. */
static unsigned long buffer_packets(void)
{
	unsigned long most = SKETCH_TRACE_MAX_RINGS / SKETCH_PACKET_MAX;
	unsigned long packets = si_mem_available() / 8 * PAGE_SIZE / SKETCH_PACKET_MAX;
	unsigned long later = MIN_PACKETS * (num_possible_cpus() - num_online_cpus());

	packets = min(packets, most - min(later, most / 2)) / num_online_cpus();
	if (packets < MIN_PACKETS)
		return 0;
	return rounddown_pow_of_two(min(packets, ske_params.trace_kb * 1024UL / SKETCH_PACKET_MAX));
}

/* @cpu writes no events yet, but the reader may look at its buffer. */
static int fill_buffer(unsigned int cpu, unsigned long packets)
{
	struct ske_buffer *buffer = per_cpu_ptr(ske_buffers, cpu);

	if (buffer->packets)
		return 0;
	buffer->packets = kvmalloc_node(packets * SKETCH_PACKET_MAX, GFP_KERNEL | __GFP_NOWARN,
					cpu_to_node(cpu));
	if (!buffer->packets)
		return -ENOMEM;
	ske_store_release(&buffer->size, packets);
	return 0;
}

/* A failed allocation does not block hotplug. This CPU's buffer reports a loss instead. */
static int prepare_buffer(unsigned int cpu)
{
	if (fill_buffer(cpu, MIN_PACKETS))
		atomic_inc(&raw_cpu_ptr(ske_buffers)->lost_nested);
	return 0;
}

static int create_buffers(void (*kick)(struct irq_work *work))
{
	unsigned long packets;
	unsigned int cpu;
	int result;

	for_each_possible_cpu(cpu) {
		per_cpu_ptr(ske_buffers, cpu)->cpu = cpu;
		ske_init_hard_irq_work(&per_cpu_ptr(ske_buffers, cpu)->kick, kick);
	}
	cpus_read_lock();
	packets = buffer_packets();
	result = packets ? 0 : -ENOMEM;
	for_each_online_cpu(cpu)
		result = result ?: fill_buffer(cpu, packets);
	result = result ?: cpuhp_setup_state_nocalls_cpuslocked(CPUHP_BP_PREPARE_DYN,
								"sketch/trace:prepare",
								prepare_buffer, NULL);
	cpus_read_unlock();
	buffers_hotplug_state = max(result, 0);
	return min(result, 0);
}

int ske_buffers_create(void (*kick)(struct irq_work *work))
{
	ske_buffers = alloc_percpu_gfp(struct ske_buffer, GFP_KERNEL | __GFP_NOWARN);
	announced = kvcalloc(NAMES, sizeof(*announced), GFP_KERNEL | __GFP_NOWARN);
	if (ske_buffers && announced && !create_buffers(kick))
		return 0;
	ske_buffers_destroy();
	return -ENOMEM;
}

/* All sources must be detached. */
void ske_buffers_destroy(void)
{
	unsigned int cpu;

	if (buffers_hotplug_state)
		cpuhp_remove_state_nocalls(buffers_hotplug_state);
	buffers_hotplug_state = 0;
	for_each_possible_cpu(cpu) {
		struct ske_buffer *buffer = ske_buffers ? per_cpu_ptr(ske_buffers, cpu) : NULL;

		if (!buffer || !buffer->packets)
			continue;
		irq_work_sync(&buffer->kick);
		kvfree(buffer->packets);
	}
	free_percpu(ske_buffers);
	kvfree(announced);
	ske_buffers = NULL;
	announced = NULL;
}
