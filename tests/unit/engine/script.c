// SPDX-License-Identifier: GPL-2.0
/* The first byte chooses the machine; each step then takes an action, a task and an operand. */
#include "script.h"

#define ACTORS		6
#define LINKS		12	/* more than the object table holds */
#define STEP_BYTES	3

#define WITH_SHARDS	0x01
#define WITH_SHORT_RING	0x02
#define WITH_FEW_PENDING 0x04
#define WITH_SKEW	0x08
#define WITH_FILTER	0x10
#define WITHOUT_SINK	0x20

static struct task *actors[ACTORS];
static struct link links[LINKS];

/* Two operands in three go to the first few links, so that both sides meet often. */
static struct end *pick_end(u8 operand)
{
	struct link *link = &links[operand / 2 % (operand < 170 ? 3 : LINKS)];

	return operand & 1 ? &link->server : &link->client;
}

static u32 units(const struct end *end, u8 operand)
{
	return end->ref.flags & SKE_REF_DATAGRAM ? !!operand : operand;
}

static u32 readable(const struct end *end, u8 operand)
{
	return min(units(end, operand), end->in->written - end->in->read);
}

static bool can_be_woken(const struct task *task)
{
	return !task->woken && !task->dead &&
	       (task->state == SKE_BLOCKED || (task->state == SKE_RUNNING && task->event));
}

static void wake_another(struct task *task, u8 operand)
{
	static const u8 hows[8] = {
		[5] = SKE_WAKE_UNINTERRUPTIBLE,
		[6] = SKE_WAKE_SIGNALLED,
		[7] = SKE_WAKE_KERNEL_LOCK,
	};
	struct task *wakee = actors[operand % ACTORS];

	if (wakee != task && can_be_woken(wakee))
		wake(task, wakee, hows[operand >> 5]);
}

static void resume(struct task *task, u8 operand)
{
	static const struct ske_wake_facts wakeups[] = {
		{ SKE_FROM_INTERRUPT },
		{ SKE_FROM_TIMER },
		{ SKE_FROM_INTERRUPT, SKE_WAKE_UNINTERRUPTIBLE | SKE_WAKE_IOWAIT },
	};
	const struct ske_wake_facts *facts = &wakeups[operand % ARRAY_SIZE(wakeups)];

	if (can_be_woken(task))
		interrupt(task, facts->source, facts->how);
	task->cpu = operand >> 6;
	run(task);
}

static void step_in_call(struct task *task, u8 action, u8 operand)
{
	switch (action % 8) {
	case 0:
	case 1:
		block(task);
		break;
	case 2:
	case 3:
		wake_another(task, operand);
		break;
	case 4:
		if (task->out)
			deliver(task, units(task->out, operand));
		else if (task->in)
			collect(task, readable(task->in, operand));
		break;
	default:
		if (task->out && !task->moved)
			deliver(task, units(task->out, operand));
		leave(task, task->in ? readable(task->in, operand) : 0);
	}
}

static void use_connection(struct task *task, u8 action, struct end *end)
{
	if (!(end->ref.flags & SKE_REF_CONNECTION))
		return;
	switch (action % 4) {
	case 0:
	case 1:
		if (!end->used && (end->ref.flags & SKE_REF_SERVER))
			accept_end(task, end);
		else if (!end->used)
			connect_end(task, end);
		break;
	case 2:
		enter_read(task, end);
		ske_connection_close(cpu_of(task), &task->t, false, clock_of(task));
		leave(task, 0);
		break;
	default:
		close_end(task, end);
		end->ref.identity += 1000;
		end->used = false;
	}
}

/* The child takes the place of another actor, which exits. */
static void replace_actor(struct task *task, u8 operand)
{
	struct task **place = &actors[operand % ACTORS], *old = *place;

	if (old == task || old->event || machine.nr_tasks == MAX_TASKS)
		return;
	if (old->state != SKE_RUNNING)
		resume(old, operand);
	enter(old, SKE_OP_NONE, 0);
	if (can_be_woken(actors[operand / ACTORS % ACTORS]))
		wake(old, actors[operand / ACTORS % ACTORS], SKE_WAKE_EXITING);
	end_task(old);
	enter(task, SKE_OP_NONE, 0);
	*place = fork_task(task);
}

static void step_between_calls(struct task *task, u8 action, u8 operand)
{
	static const u8 idling[] = { SKE_OP_POLL, SKE_OP_SLEEP, SKE_OP_FILE_LOCK, SKE_OP_ACCEPT,
				     SKE_OP_TRANSFER, SKE_OP_NONE };
	struct end *end = pick_end(operand);
	u32 i;

	switch (action % 20) {
	case 0 ... 2:
		put(task, end, units(end, 8));
		break;
	case 3 ... 5:
		get(task, end, readable(end, 8));
		break;
	case 6:
		enter_write(task, end, action / 20 * 4);
		break;
	case 7 ... 8:
		enter_read(task, end);
		break;
	case 9:
		if (end->ref.kind == SKETCH_KIND_SYSV)
			enter_semop(task, end, operand & 1);
		else if (operand & 2)
			enter_splice(task, end, &links[0].client);
		else
			enter_splice(task, &links[0].server, end);
		break;
	case 10:
		enter_futex_wait(task, 0x1000 + (operand & 0xc0), operand & 3);
		break;
	case 11:
		enter_futex_wake(task, 0x1000 + (operand & 0xc0), operand & 1 ? SKE_OPF_MANY : 0);
		break;
	case 12:
		enter_wait_child(task);
		break;
	case 13:
		idle(task, idling[operand % ARRAY_SIZE(idling)]);
		break;
	case 14 ... 15:
		use_connection(task, action / 20, end);
		break;
	case 16:
		replace_actor(task, operand);
		break;
	case 17:
		enter(task, SKE_OP_NONE, 0);
		for (i = 0; i <= operand % 32U; i++)
			count(task, CALL_OTHER + (operand + 16 * i) % 400);
		break;
	case 18:
		task->t.ctx.tier = CLIENT + operand % 12;
		task->t.activity.goroutine = operand % 5 < 2 ? operand % 7 : 0;
		task->t.muted = machine.filtered && operand >= 192;
		break;
	default:
		arrive(end, units(end, 8));
	}
}

static void step_machine(u8 action, u8 operand)
{
	switch (action % 8) {
	case 0:
		stitch();
		break;
	case 1:
		flush(operand & 1);
		break;
	case 2:
		view();
		break;
	case 3:
		elapse(operand * operand * SKE_MS);
		tick();
		break;
	case 4:
		if (machine.skewed)
			machine.lag[operand % CPUS] = operand * 16;
		break;
	default:
		elapse(operand * US);
	}
}

static void step(u8 action, u8 who, u8 operand)
{
	struct task *task = actors[who % ACTORS];

	elapse(who / ACTORS * 10);
	if (action >= 232)
		step_machine(action, operand);
	else if (task->state != SKE_RUNNING)
		resume(task, operand);
	else if (action >= 224)
		preempt(task);
	else if (task->event)
		step_in_call(task, action, operand);
	else
		step_between_calls(task, action, operand);
}

void play_script(const u8 *bytes, size_t size)
{
	static const u8 kinds[] = { SKETCH_KIND_PIPE, SKETCH_KIND_TCP, SKETCH_KIND_UNIX,
				    SKETCH_KIND_UDP, SKETCH_KIND_EVENTFD, SKETCH_KIND_SYSV };
	u8 options = size ? bytes[0] : 0;
	size_t i;

	boot((struct setup) {
		.shards = options & WITH_SHARDS ? 2 : 1,
		.ring_bytes = options & WITH_SHORT_RING ? 1024 : 32768,
		.pending = options & WITH_FEW_PENDING ? 8 : 256,
		.objects = 8,
		.shapes = SKE_WAYS,
		.edges = SKE_WAYS,
		.first_ring = options >> 6,
		.no_sink = options & WITHOUT_SINK,
	});
	machine.skewed = options & WITH_SKEW;
	machine.filtered = options & WITH_FILTER;
	for (i = 0; i < ACTORS; i++)
		actors[i] = spawn(CLIENT + i);
	for (i = 0; i < LINKS - 1; i++)
		open_link(&links[i], kinds[i % ARRAY_SIZE(kinds)]);
	open_remote(&links[i]);
	for (i = 1; i + STEP_BYTES <= size; i += STEP_BYTES)
		step(bytes[i], bytes[i + 1], bytes[i + 2]);
	stop();
	halt();
}
