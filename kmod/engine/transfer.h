/* SPDX-License-Identifier: GPL-2.0 */
/* System calls that move data. Each acts on the objects named in the thread's op. */
#ifndef SK_ENGINE_TRANSFER_H
#define SK_ENGINE_TRANSFER_H

#include "account.h"

/* One-way objects: pipes, eventfds, System V queues and Unix datagram sockets. */
void sk_pipe_send(struct sk_cpu *cpu, struct sk_thread *t, u64 now);
void sk_pipe_sent(struct sk_cpu *cpu, struct sk_thread *t, u32 length);
bool sk_pipe_try_sent(struct sk_thread *t, u32 length);
void sk_pipe_receive(struct sk_cpu *cpu, struct sk_thread *t, u32 length, u64 now);
void sk_pipe_relay(struct sk_cpu *cpu, struct sk_thread *t, u64 now);

/* Connections: TCP, UDP and the other Unix sockets. True means that the peer is not traced. */
void sk_connection_send(struct sk_cpu *cpu, struct sk_thread *t, u64 now);
bool sk_connection_sent(struct sk_cpu *cpu, struct sk_thread *t, u32 length, u64 now);
bool sk_connection_try_sent(struct sk_thread *t, u32 length, u64 now);
bool sk_connection_receive(struct sk_cpu *cpu, struct sk_thread *t, u32 length, u64 now);
void sk_connection_accept(struct sk_cpu *cpu, struct sk_thread *t, u64 now);
void sk_connection_connect(struct sk_cpu *cpu, struct sk_thread *t, u64 now);
void sk_connection_close(struct sk_cpu *cpu, struct sk_thread *t, bool for_good, u64 now);

#endif
