/* SPDX-License-Identifier: GPL-2.0 */
/* The simulated machine's system calls, and the objects that they act on. */
#ifndef ENGINE_CALLS_H
#define ENGINE_CALLS_H

#include "machine.h"

enum {
	CALL_READ = SKE_FIRST_SYSCALL_EVENT,
	CALL_WRITE,
	CALL_SPLICE,
	CALL_ACCEPT,
	CALL_CONNECT,
	CALL_CLOSE,
	CALL_FUTEX,
	CALL_SEMOP,
	CALL_WAIT,
	CALL_OTHER,
};

#define PORT		8080
#define MUTEX_VALUE	2
#define SIGNAL_VALUE	0

struct queue {
	u32 written, read;
	struct task *reader;	/* to be woken by data */
};

struct end {
	struct ske_ref ref;
	struct queue *in, *out;
	bool used;
};

/* Either end of a one-way object can read and write it. */
struct link {
	struct end client, server;
	struct queue queues[2];
};

long count_unread(const struct ske_ref *ref);
void open_link(struct link *link, enum sketch_kind kind);
void open_remote(struct link *link);

/* The steps of a call. */
void enter(struct task *task, enum ske_op_type type, u16 event);
void enter_read(struct task *task, struct end *end);
void enter_write(struct task *task, struct end *end, u32 length);
void enter_splice(struct task *task, struct end *in, struct end *out);
void enter_semop(struct task *task, struct end *end, bool up);
void enter_wait_child(struct task *task);
void enter_futex_wait_as(struct task *task, u64 address, u32 value, enum ske_futex_pattern call);
void enter_futex_wait(struct task *task, u64 address, u32 value);
void enter_futex_wake(struct task *task, u64 address, u8 flags);
void deliver(struct task *task, u32 length);
void collect(struct task *task, u32 length);
void leave(struct task *task, u32 length);

/* Whole calls, and their common halves. */
void put(struct task *task, struct end *end, u32 length);
void get(struct task *task, struct end *end, u32 length);
void await(struct task *task, struct end *end);
void arrive(struct end *end, u32 length);
void idle(struct task *task, enum ske_op_type type);
void nap(struct task *task, u64 ns);
void futex_wait(struct task *task, u64 address, u32 value);
void futex_wake(struct task *task, u64 address, struct task *wakee);
void connect_end(struct task *task, struct end *end);
void accept_end(struct task *task, struct end *end);
void close_end(struct task *task, struct end *end);

#endif
