/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine's entry points for syscalls that move data, in pipe.c and connection.c.
 * Each acts on the objects in the thread's op. A send is reported at both entry and
 * exit, and a read at exit.
 */
#ifndef SKE_ENGINE_TRANSFER_H
#define SKE_ENGINE_TRANSFER_H

#include "account.h"

/* One-way objects: pipes, eventfds, System V queues and Unix datagram sockets. */
void ske_pipe_send(struct ske_cpu *cpu, struct ske_thread *t, u64 now);
void ske_pipe_sent(struct ske_cpu *cpu, struct ske_thread *t, u32 length);
bool ske_pipe_try_sent(struct ske_thread *t, u32 length);
void ske_pipe_receive(struct ske_cpu *cpu, struct ske_thread *t, u32 length, u64 now);
void ske_pipe_relay(struct ske_cpu *cpu, struct ske_thread *t, u64 now);

/* Connections: TCP, UDP and the other Unix sockets. True means that the peer is not traced. */
void ske_connection_send(struct ske_cpu *cpu, struct ske_thread *t, u64 now);
bool ske_connection_sent(struct ske_cpu *cpu, struct ske_thread *t, u32 length, u64 now);
bool ske_connection_try_sent(struct ske_thread *t, u32 length, u64 now);
bool ske_connection_receive(struct ske_cpu *cpu, struct ske_thread *t, u32 length, u64 now);
void ske_connection_accept(struct ske_cpu *cpu, struct ske_thread *t, u64 now);
void ske_connection_connect(struct ske_cpu *cpu, struct ske_thread *t, u64 now);
void ske_connection_close(struct ske_cpu *cpu, struct ske_thread *t, bool for_good, u64 now);

#endif
