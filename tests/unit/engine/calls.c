// SPDX-License-Identifier: GPL-2.0
/* Each call reaches the engine as it does from kmod/probes/. */
#include "calls.h"

/* So that sequence numbers wrap early in every test. */
#define FIRST_POSITION	(-150U)

bool ske_ref_is_empty(const struct ske_ref *ref)
{
	const struct queue *queue = ref->handle;

	return !queue || queue->written == queue->read;
}

long count_unread(const struct ske_ref *ref)
{
	const struct queue *queue = ref->handle;

	return queue->written - queue->read;
}

void open_link(struct link *link, enum sketch_kind kind)
{
	static const u8 flags[SKETCH_KINDS] = {
		[SKETCH_KIND_TCP] = SKE_REF_CONNECTION | SKE_REF_LOCAL | SKE_REF_SEQUENCED,
		[SKETCH_KIND_UDP] = SKE_REF_CONNECTION | SKE_REF_LOCAL | SKE_REF_DATAGRAM,
		[SKETCH_KIND_UNIX] = SKE_REF_CONNECTION | SKE_REF_LOCAL,
		[SKETCH_KIND_EVENTFD] = SKE_REF_DATAGRAM,
		[SKETCH_KIND_SYSV] = SKE_REF_DATAGRAM,
	};
	u32 inode = machine.last_inode += 2;
	struct ske_ref ref = {
		.key = ske_hash64(inode) | 1,
		.label = kind == SKETCH_KIND_TCP ? PORT : inode,
		.identity = inode,
		.kind = kind,
		.flags = flags[kind],
	};
	bool two_way = ref.flags & SKE_REF_CONNECTION;

	link->queues[0] = (struct queue){ .written = FIRST_POSITION, .read = FIRST_POSITION };
	link->queues[1] = link->queues[0];
	link->client = (struct end){ ref, &link->queues[two_way], &link->queues[0], false };
	link->server = (struct end){ ref, &link->queues[0], &link->queues[two_way], false };
	if (two_way) {
		link->server.ref.flags |= SKE_REF_SIDE;
		link->server.ref.identity++;
	}
	if (kind == SKETCH_KIND_TCP) {
		link->client.ref.flags |= SKE_REF_CLIENT;
		link->server.ref.flags |= SKE_REF_SERVER;
	}
}

/* A TCP connection with one end on another machine. */
void open_remote(struct link *link)
{
	open_link(link, SKETCH_KIND_TCP);
	link->client.ref.flags &= ~SKE_REF_LOCAL;
	link->server.ref.flags &= ~SKE_REF_LOCAL;
}

static struct ske_ref name(struct end *end, bool sending)
{
	const struct queue *queue = sending ? end->out : end->in;
	struct ske_ref ref = end->ref;

	end->used = true;
	if (ref.flags & SKE_REF_SEQUENCED)
		ref.position = sending ? queue->written : queue->read;
	if ((ref.flags & SKE_REF_SEQUENCED) && sending)
		ref.unread = end->in->written - end->in->read;
	if (ref.kind == SKETCH_KIND_PIPE || ref.kind == SKETCH_KIND_UNIX ||
	    (ref.kind == SKETCH_KIND_UDP && !sending))
		ref.handle = queue;
	return ref;
}

void enter(struct task *task, enum ske_op_type type, u16 event)
{
	run(task);
	task->t.op.type = type;
	task->t.op.flags = 0;
	task->event = event;
	task->in = NULL;
	task->out = NULL;
	task->moved = 0;
	task->collected = 0;
}

static void name_input(struct task *task, struct end *end)
{
	task->in = end;
	task->t.op.in = name(end, false);
}

/* @length is 0 for a call whose arguments do not tell it. */
static void begin_send(struct task *task, struct end *end, u32 length)
{
	task->out = end;
	task->t.op.out = name(end, true);
	if (!(end->ref.flags & SKE_REF_SEQUENCED))
		task->t.op.out.position = length;
	if (end->ref.flags & SKE_REF_CONNECTION)
		ske_connection_send(cpu_of(task), &task->t, clock_of(task));
	else
		ske_pipe_send(cpu_of(task), &task->t, clock_of(task));
}

void enter_read(struct task *task, struct end *end)
{
	enter(task, SKE_OP_RECEIVE, CALL_READ);
	name_input(task, end);
}

void enter_write(struct task *task, struct end *end, u32 length)
{
	enter(task, SKE_OP_SEND, CALL_WRITE);
	begin_send(task, end, length);
}

void enter_splice(struct task *task, struct end *in, struct end *out)
{
	enter(task, SKE_OP_SPLICE, CALL_SPLICE);
	name_input(task, in);
	begin_send(task, out, 0);
}

void enter_semop(struct task *task, struct end *end, bool up)
{
	enter(task, SKE_OP_SEM, CALL_SEMOP);
	task->t.op.in = name(end, false);
	if (up) {
		begin_send(task, end, 0);
	} else {
		task->in = end;
		ske_wait_begin(cpu_of(task), &task->t);
	}
}

void enter_wait_child(struct task *task)
{
	enter(task, SKE_OP_NONE, CALL_WAIT);
	ske_event_sys_enter(&task->t, SKE_CLASS_WAIT, 0, 0);
}

void enter_futex_wait_as(struct task *task, u64 address, u32 value, enum ske_futex_pattern call)
{
	enter(task, SKE_OP_NONE, CALL_FUTEX);
	ske_event_futex_wait(cpu_of(task), &task->t, address, value, call, 0, clock_of(task));
}

void enter_futex_wait(struct task *task, u64 address, u32 value)
{
	enter_futex_wait_as(task, address, value, SKE_LIKE_MUTEX);
}

void enter_futex_wake(struct task *task, u64 address, u8 flags)
{
	enter(task, SKE_OP_NONE, CALL_FUTEX);
	ske_event_futex_wake(cpu_of(task), &task->t, address, SKE_NO_ADDRESS, 1, flags);
}

/* Data comes, from @sender if that is not NULL. Packets wake from an interrupt. */
static void enqueue(struct queue *queue, struct task *sender, u32 length)
{
	struct task *reader = queue->reader;

	queue->written += length;
	queue->reader = NULL;
	if (!reader || reader->woken)
		return;
	if (sender)
		wake(sender, reader, 0);
	else
		interrupt(reader, SKE_FROM_INTERRUPT, 0);
}

/* The write in progress makes @length more units readable. */
void deliver(struct task *task, u32 length)
{
	u8 kind = task->out->ref.kind;

	task->moved += length;
	enqueue(task->out->out, kind == SKETCH_KIND_TCP || kind == SKETCH_KIND_UDP ? NULL : task,
		length);
}

/* Data comes from somebody who is not traced. */
void arrive(struct end *end, u32 length)
{
	enqueue(end->in, NULL, length);
}

/* The read in progress takes @length more units. */
void collect(struct task *task, u32 length)
{
	assert_true(length <= task->in->in->written - task->in->in->read);
	task->in->in->read += length;
	task->collected += length;
}

static void end_receive(struct task *task, u32 length)
{
	if (task->t.op.in.flags & SKE_REF_CONNECTION)
		ske_connection_receive(cpu_of(task), &task->t, length, clock_of(task));
	else
		ske_pipe_receive(cpu_of(task), &task->t, length, clock_of(task));
}

static void end_send(struct task *task)
{
	if (task->t.op.out.flags & SKE_REF_CONNECTION)
		ske_connection_sent(cpu_of(task), &task->t, task->moved, clock_of(task));
	else
		ske_pipe_sent(cpu_of(task), &task->t, task->moved);
}

/* The call in progress returns, having read @length more units. */
void leave(struct task *task, u32 length)
{
	struct ske_thread *t = &task->t;
	u8 type = t->op.type;

	run(task);
	if (task->in)
		collect(task, length);
	length = task->collected;
	if (length)
		end_receive(task, length);
	if (type == SKE_OP_SPLICE && length && !t->muted && !(t->op.out.flags & SKE_REF_CONNECTION))
		ske_pipe_relay(cpu_of(task), t, clock_of(task));
	if (t->op.object)
		end_send(task);
	machine.events[task->event]++;
	ske_event_sys_exit(cpu_of(task), t, task->event, clock_of(task));
	task->event = 0;
	task->woken = false;
}

void put(struct task *task, struct end *end, u32 length)
{
	enter_write(task, end, length);
	deliver(task, length);
	leave(task, 0);
}

/* Returns from await(), or makes a read that does not block. */
void get(struct task *task, struct end *end, u32 length)
{
	if (!task->event)
		enter_read(task, end);
	leave(task, length);
}

void await(struct task *task, struct end *end)
{
	enter_read(task, end);
	end->in->reader = task;
	block(task);
}

/* Block in a call whose return the probes do not follow, such as poll. */
void idle(struct task *task, enum ske_op_type type)
{
	enter(task, type, 0);
	if (type == SKE_OP_POLL)
		ske_event_poll(&task->t);
	count(task, CALL_OTHER);
	block(task);
}

void nap(struct task *task, u64 ns)
{
	idle(task, SKE_OP_SLEEP);
	elapse(ns);
	interrupt(task, SKE_FROM_TIMER, 0);
	run(task);
}

void futex_wait(struct task *task, u64 address, u32 value)
{
	enter_futex_wait(task, address, value);
	block(task);
}

void futex_wake(struct task *task, u64 address, struct task *wakee)
{
	enter_futex_wake(task, address, 0);
	wake(task, wakee, 0);
	leave(task, 0);
}

void connect_end(struct task *task, struct end *end)
{
	enter(task, SKE_OP_CONNECT, CALL_CONNECT);
	name_input(task, end);
	ske_connection_connect(cpu_of(task), &task->t, clock_of(task));
	leave(task, 0);
}

void accept_end(struct task *task, struct end *end)
{
	enter(task, SKE_OP_ACCEPT, CALL_ACCEPT);
	name_input(task, end);
	ske_connection_accept(cpu_of(task), &task->t, clock_of(task));
	leave(task, 0);
}

void close_end(struct task *task, struct end *end)
{
	enter(task, SKE_OP_CLOSE, 0);
	name_input(task, end);
	ske_connection_close(cpu_of(task), &task->t, true, clock_of(task));
	count(task, CALL_CLOSE);
}
