// SPDX-License-Identifier: GPL-2.0
/* Writes events into packets, names their threads, and counts what does not fit. */
#include <linux/cpu.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "lane.h"
#include "params.h"
#include "probes/tasks.h"

#define MIN_PACKETS	8UL
#define NAMES		16384
/* An event may have to bring a THREAD with it. */
#define ROOM		(2 * SKE_EVENT_ROOM + SKETCH_NAME_LEN)
/* More than two CPUs' clocks can differ by. */
#define SKEW_NS		(10 * NSEC_PER_USEC)

struct ske_lane __percpu *ske_lanes __read_mostly;

/* By tid, a hash of what was last said of a thread. A race or a clash only repeats a THREAD. */
static u64 *told __read_mostly;
static bool running __read_mostly;
static int lanes_hotplug_state;

struct name {
	s64 args[SKETCH_TRACE_ARGS];
	u64 comm[SKETCH_NAME_LEN / sizeof(u64)];
	u64 hash;
};

static struct sketch_packet *packet_at(const struct ske_lane *lane, unsigned long index)
{
	return lane->packets + (index & (lane->size - 1)) * SKETCH_PACKET_MAX;
}

/* Returns the nanoseconds that the next event must carry. */
static u16 put_context(struct ske_lane *lane, pid_t tid)
{
	u64 delta_ns = ske_elapsed(lane->last_ns, ske_clock_read(&lane->clock));

	lane->last_ns += delta_ns;
	if (delta_ns <= SKE_MAX_DELTA && tid == lane->tid)
		return delta_ns;
	lane->at = ske_put_context(lane->at, delta_ns, tid, lane->cpu);
	lane->tid = tid;
	return 0;
}

static void seal_packet(struct ske_lane *lane)
{
	struct sketch_packet *packet = packet_at(lane, lane->head);

	if (!lane->at)
		return;
	packet->size = lane->at - (u8 *)packet;
	packet->events = lane->events;
	lane->events = 0;
	lane->at = NULL;
	lane->limit = NULL;
	lane->head++;
}

static unsigned long packets_unread(const struct ske_lane *lane)
{
	/* Pairs with ske_lane_consume(): the reader has finished with what we overwrite. */
	return lane->head - smp_load_acquire(&lane->tail);
}

static void open_packet(struct ske_lane *lane, u64 now)
{
	struct sketch_packet *packet = packet_at(lane, lane->head);
	s64 lost[SKETCH_TRACE_ARGS] = { lane->lost + atomic_xchg(&lane->lost_nested, 0) };

	*packet = (struct sketch_packet){
		.kind = SKETCH_PACKET_EVENTS, .lane = lane->cpu, .lost = lost[0],
	};
	lane->limit = (u8 *)packet + SKETCH_PACKET_MAX - ROOM;
	lane->last_ns = max(lane->last_ns, now);
	lane->tid = 0;
	lane->lost = 0;
	lane->at = ske_put_context((u8 *)(packet + 1), lane->last_ns, 0, lane->cpu);
	if (lost[0])
		lane->at = ske_put_event(lane->at, SKETCH_EV_LOST, 0, lost, NULL, 0);
}

/* The last packet of a ring is left for the reader, to tell of a loss that no event follows. */
static bool make_room(struct ske_lane *lane, size_t size)
{
	if (likely(lane->at && lane->at + size < lane->limit))
		return true;
	if (lane->at) {
		seal_packet(lane);
		/* A CPU that is going down would never run it. */
		if (packets_unread(lane) >= lane->size / 4 && cpu_online(lane->cpu))
			irq_work_queue(&lane->kick);
	}
	if (packets_unread(lane) + 1 >= lane->size)
		return false;
	open_packet(lane, ske_clock_read(&lane->clock));
	return true;
}

static u16 tier_of(const struct task_struct *task)
{
	const struct ske_slot *slot = ske_task_find(task);

	/* While the ordinary probes are detached, a slot can outlive its task. */
	if (!slot || READ_ONCE(slot->thread.tid) != task->pid)
		return SKETCH_TIER_OTHER;
	return READ_ONCE(slot->thread.ctx.tier);
}

/* Returns whether this is news. @comm has room for a whole name. */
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
	name->hash = ske_stir(rol64(ske_stir(name->comm[0]), 32) ^ name->comm[1]) ^
		     (tier << 48 | tgid << 24 | tid);
	return READ_ONCE(told[tid % NAMES]) != name->hash;
}

static void put_name(struct ske_lane *lane, const struct name *name)
{
	u16 delta_ns = put_context(lane, current->pid);

	lane->at = ske_put_event(lane->at, SKETCH_EV_THREAD, delta_ns, name->args, name->comm,
				 strnlen((const char *)name->comm, sizeof(name->comm) - 1));
	WRITE_ONCE(told[(u32)name->args[0] % NAMES], name->hash);
}

/* Interrupts are off. Returns the lane locked, with room for @size bytes of data, or NULL. */
static struct ske_lane *begin(size_t size, bool counted)
{
	struct ske_lane *lane = this_cpu_ptr(ske_lanes);
	struct name name;

	while (unlikely(!ske_lane_try_lock(lane))) {
		if (in_nmi()) {
			atomic_add(counted, &lane->lost_nested);
			return NULL;
		}
		cpu_relax();
	}
	lane->entered = SKE_NOT_ENTERED;
	if (likely(READ_ONCE(running))) {
		if (likely(make_room(lane, size))) {
			if (lane->tid != current->pid && describe(&name, current, current->comm))
				put_name(lane, &name);
			return lane;
		}
		lane->lost += counted;
	}
	ske_lane_unlock(lane);
	return NULL;
}

bool ske_trace_emit(enum sketch_trace_type type, const s64 args[SKETCH_TRACE_ARGS],
		    const void *data, size_t size)
{
	struct ske_lane *lane;
	unsigned long flags;

	size = min_t(size_t, size, SKETCH_TRACE_MAX_DATA);
	local_irq_save(flags);
	lane = begin(size, true);
	if (likely(lane)) {
		u16 delta_ns = put_context(lane, current->pid);

		if (type == SKETCH_EV_SWITCH)
			lane->tid = args[0];
		ske_lane_commit(lane, ske_put_event(lane->at, type, delta_ns, args, data, size));
	}
	local_irq_restore(flags);
	return lane;
}

static void emit_name(const struct name *name)
{
	struct ske_lane *lane;
	unsigned long flags;

	local_irq_save(flags);
	lane = begin(sizeof(name->comm), false);
	if (lane) {
		put_name(lane, name);
		ske_lane_unlock(lane);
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

static void seal_lane(struct ske_lane *lane)
{
	local_irq_disable();
	while (!ske_lane_try_lock(lane))
		cpu_relax();
	seal_packet(lane);
	if ((lane->lost || atomic_read(&lane->lost_nested)) && packets_unread(lane) < lane->size) {
		open_packet(lane, ske_clock_read_nested());
		seal_packet(lane);
	}
	lane->round = lane->head;
	ske_lane_unlock(lane);
	local_irq_enable();
}

u64 ske_lanes_seal(void)
{
	u64 until_ns = ktime_get_ns() - SKEW_NS;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		seal_lane(per_cpu_ptr(ske_lanes, cpu));
	return until_ns;
}

const struct sketch_packet *ske_lane_peek(unsigned int cpu)
{
	const struct ske_lane *lane = per_cpu_ptr(ske_lanes, cpu);

	return lane->tail == lane->round ? NULL : packet_at(lane, lane->tail);
}

void ske_lane_consume(unsigned int cpu)
{
	struct ske_lane *lane = per_cpu_ptr(ske_lanes, cpu);

	/* Pairs with packets_unread(). */
	smp_store_release(&lane->tail, lane->tail + 1);
}

void ske_lanes_start(void)
{
	WRITE_ONCE(running, true);
}

/* Sealing sends the writers that call nothing to ske_trace_emit(), which sees the change. */
void ske_lanes_stop(void)
{
	WRITE_ONCE(running, false);
	ske_lanes_seal();
}

void ske_lanes_tell_loss(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		atomic_inc(&per_cpu_ptr(ske_lanes, cpu)->lost_nested);
	ske_lanes_seal();
}

/* Room is left for each CPU that may yet come, with the least ring. 0 if there is too little. */
static unsigned long ring_packets(void)
{
	unsigned long most = SKETCH_TRACE_MAX_RINGS / SKETCH_PACKET_MAX;
	unsigned long packets = si_mem_available() / 8 * PAGE_SIZE / SKETCH_PACKET_MAX;
	unsigned long later = MIN_PACKETS * (num_possible_cpus() - num_online_cpus());

	packets = min(packets, most - min(later, most / 2)) / num_online_cpus();
	if (packets < MIN_PACKETS)
		return 0;
	return rounddown_pow_of_two(min(packets, ske_params.trace_kb * 1024UL / SKETCH_PACKET_MAX));
}

/* The CPU writes no event yet, but the reader may look. */
static int fill_lane(unsigned int cpu, unsigned long packets)
{
	struct ske_lane *lane = per_cpu_ptr(ske_lanes, cpu);

	if (lane->packets)
		return 0;
	lane->packets = kvmalloc_node(packets * SKETCH_PACKET_MAX, GFP_KERNEL | __GFP_NOWARN,
				      cpu_to_node(cpu));
	if (!lane->packets)
		return -ENOMEM;
	ske_store_release(&lane->size, packets);
	return 0;
}

/* A CPU comes online even if it gets no ring. Another's then tells of a loss. */
static int prepare_lane(unsigned int cpu)
{
	if (fill_lane(cpu, MIN_PACKETS))
		atomic_inc(&raw_cpu_ptr(ske_lanes)->lost_nested);
	return 0;
}

static int create_rings(void (*kick)(struct irq_work *work))
{
	unsigned long packets;
	unsigned int cpu;
	int result;

	for_each_possible_cpu(cpu) {
		per_cpu_ptr(ske_lanes, cpu)->cpu = cpu;
		ske_init_hard_irq_work(&per_cpu_ptr(ske_lanes, cpu)->kick, kick);
	}
	cpus_read_lock();
	packets = ring_packets();
	result = packets ? 0 : -ENOMEM;
	for_each_online_cpu(cpu)
		result = result ?: fill_lane(cpu, packets);
	result = result ?: cpuhp_setup_state_nocalls_cpuslocked(CPUHP_BP_PREPARE_DYN,
								"sketch/trace:prepare",
								prepare_lane, NULL);
	cpus_read_unlock();
	lanes_hotplug_state = max(result, 0);
	return min(result, 0);
}

int ske_lanes_create(void (*kick)(struct irq_work *work))
{
	ske_lanes = alloc_percpu_gfp(struct ske_lane, GFP_KERNEL | __GFP_NOWARN);
	told = kvcalloc(NAMES, sizeof(*told), GFP_KERNEL | __GFP_NOWARN);
	if (ske_lanes && told && !create_rings(kick))
		return 0;
	ske_lanes_destroy();
	return -ENOMEM;
}

/* No source of events is left. */
void ske_lanes_destroy(void)
{
	unsigned int cpu;

	if (lanes_hotplug_state)
		cpuhp_remove_state_nocalls(lanes_hotplug_state);
	lanes_hotplug_state = 0;
	for_each_possible_cpu(cpu) {
		struct ske_lane *lane = ske_lanes ? per_cpu_ptr(ske_lanes, cpu) : NULL;

		if (!lane || !lane->packets)
			continue;
		irq_work_sync(&lane->kick);
		kvfree(lane->packets);
	}
	free_percpu(ske_lanes);
	kvfree(told);
	ske_lanes = NULL;
	told = NULL;
}
