/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends the module's calls into the engine through tap.c. "build-module" includes this at the end
 * of probes/probes.h, which the engine's own files never see.
 */
#ifndef REPLAY_TAP_H
#define REPLAY_TAP_H

#include "input.h"

struct input_result tap_call(enum input_type type, struct ske_cpu *cpu, const struct ske_thread *t,
			     const struct ske_thread *other, u32 number, u64 value, u64 now);
u32 tap_stitcher(enum input_type type, struct ske_stitcher *s, u64 now);
void tap_finish_all(struct ske_stitcher *s);
struct ske_objects *tap_create(u32 size);
void tap_destroy(struct ske_objects *objects);
void tap_attach(struct ske_objects *objects);

/* The engine gets the answers that were recorded. These two are the probes' own, renamed. */
bool tap_peek_is_empty(const struct ske_ref *ref);
long tap_peek_unread(const struct ske_ref *ref);
long ske_pipe_count_unread(const struct ske_ref *ref);

#ifndef TAP_ITSELF

#define ske_ref_is_empty(ref)			tap_peek_is_empty(ref)
#define ske_pipe_count_unread(ref)		tap_peek_unread(ref)

#define ske_objects_create(size)		tap_create(size)
#define ske_objects_destroy(objects)		tap_destroy(objects)
#define ske_objects_reset(objects)		tap_attach(objects)

/* These spare a call, by the engine's own state. Another engine might need that call. */
#define ske_count_fast(t, event)		false
#define ske_pipe_try_sent(t, length)		false
#define ske_connection_try_sent(t, length, now)	false
#define ske_thread_is_flushed(t)		false
#define ske_wait_has_outcome(t)			true

#define TAP(type, cpu, t, number, now)		tap_call(INPUT_##type, cpu, t, NULL, number, 0, now)

#define ske_thread_init(cpu, t, state, now)	TAP(THREAD, cpu, t, state, now)
#define ske_thread_end(cpu, t, dead, now)	TAP(END, cpu, t, dead, now)
#define ske_thread_flush(cpu, t, all, now)	TAP(FLUSH, cpu, t, all, now)
#define ske_count(cpu, t, event)		TAP(COUNT, cpu, t, event, 0)
#define ske_count_slow(cpu, t, event)		TAP(COUNT, cpu, t, event, 0)
#define ske_switch_out(cpu, t, blocked, now)	TAP(SWITCH_OUT, cpu, t, blocked, now)
#define ske_switch_in(cpu, t, behind, now)	(TAP(SWITCH_IN, cpu, t, behind, now).turn)
#define ske_futex_wake_begin(cpu, t)		TAP(FUTEX_WAKE, cpu, t, 0, 0)
#define ske_wait_begin(cpu, t)			TAP(WAIT, cpu, t, 0, 0)
#define ske_wait_end(cpu, t, now)		TAP(WAIT_END, cpu, t, 0, now)
#define ske_pipe_send(cpu, t, now)		TAP(PIPE_SEND, cpu, t, 0, now)
#define ske_pipe_sent(cpu, t, length)		TAP(PIPE_SENT, cpu, t, length, 0)
#define ske_pipe_relay(cpu, t, now)		TAP(PIPE_RELAY, cpu, t, 0, now)
#define ske_pipe_receive(cpu, t, length, now)	TAP(PIPE_RECEIVE, cpu, t, length, now)
#define ske_connection_send(cpu, t, now)	TAP(SEND, cpu, t, 0, now)
#define ske_connection_sent(cpu, t, length, now)	({ TAP(SENT, cpu, t, length, now).remote; })
#define ske_connection_receive(cpu, t, length, now) ({ TAP(RECEIVE, cpu, t, length, now).remote; })
#define ske_connection_accept(cpu, t, now)	TAP(ACCEPT, cpu, t, 0, now)
#define ske_connection_connect(cpu, t, now)	TAP(CONNECT, cpu, t, 0, now)
#define ske_connection_close(cpu, t, for_good, now) TAP(CLOSE, cpu, t, for_good, now)

#define ske_fork(cpu, parent, child, joins, now) \
	tap_call(INPUT_FORK, cpu, parent, child, joins, 0, now)
#define ske_wake_by_task(cpu, waker, wakee, how, now) \
	tap_call(INPUT_WAKE_BY_TASK, cpu, waker, wakee, how, 0, now)
#define ske_wake_unlabelled(waker, wakee, now) \
	tap_call(INPUT_WAKE_UNLABELLED, NULL, waker, wakee, 0, 0, now)
#define ske_wake_by_kernel(wakee, kind, object, how, now) \
	tap_call(INPUT_WAKE_BY_KERNEL, NULL, wakee, NULL, (kind) << INPUT_KIND_SHIFT | (how), object, now)
#define ske_futex_wait_begin(cpu, t, value, call, now) \
	tap_call(INPUT_FUTEX_WAIT, cpu, t, NULL, value, call, now)

#define ske_stitcher_begin(s, now)		tap_stitcher(INPUT_STITCH, s, now)
#define ske_stitcher_expire(s)			tap_stitcher(INPUT_EXPIRE, s, 0)
#define ske_stitcher_preview(s, first, before)	tap_stitcher(INPUT_PREVIEW, s, before)
#define ske_stitcher_finish_all			tap_finish_all

#endif
#endif
