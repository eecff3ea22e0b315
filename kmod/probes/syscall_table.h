/* SPDX-License-Identifier: GPL-2.0 */
/* The syscall tables give each syscall its event id, and the class that selects its decoder. */
#ifndef SKE_PROBES_SYSCALL_TABLE_H
#define SKE_PROBES_SYSCALL_TABLE_H

#include "internal.h"

#define SKE_SYSCALL_NUMBERS	512

struct ske_syscall {
	u16 event;
	u16 class;
} __aligned(4);

/* An entry as one word, which takes one load and one register. */
static __always_inline u32 ske_syscall_word(struct ske_syscall syscall)
{
	return (u32)syscall.class << 16 | syscall.event;
}

static __always_inline enum ske_class ske_class_of(u32 word)
{
	return word >> 16;
}

extern struct ske_syscall ske_native_syscalls[SKE_SYSCALL_NUMBERS];
extern struct ske_syscall ske_compat_syscalls[SKE_SYSCALL_NUMBERS];

/* The syscalls that i386's socketcall() and ipc() multiplex, by their first argument. */
#define SKE_SUBCALLS		32
extern struct ske_syscall ske_socket_subcalls[SKE_SUBCALLS], ske_ipc_subcalls[SKE_SUBCALLS];

void ske_syscall_table_init(void);

#endif
