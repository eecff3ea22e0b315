/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Encodes the events of uapi/trace.h, for the module and the reader. Each ske_put_*()
 * returns the end of what it wrote.
 */
#ifndef SKE_TRACE_ENCODE_H
#define SKE_TRACE_ENCODE_H

#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <string.h>
#endif

#include "uapi/trace.h"

#define SKE_MAX_DELTA	0xffff
/* A context and an event, with every number at its longest, but without the data. */
#define SKE_EVENT_ROOM	80

static __always_inline __u8 *ske_put_number(__u8 *at, __u64 number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	return at;
}

static __always_inline __u8 *ske_put_arg(__u8 *at, __s64 arg)
{
	return ske_put_number(at, (__u64)arg << 1 ^ (__u64)(arg >> 63));
}

static __always_inline __u8 *ske_put_16(__u8 *at, __u16 number)
{
	__builtin_memcpy(at, &number, sizeof(number));
	return at + sizeof(number);
}

static __always_inline __u8 *ske_put_head(__u8 *at, __u8 tag, __u16 delta_ns)
{
	*at = tag;
	return ske_put_16(at + 1, delta_ns);
}

static inline __u8 *ske_put_context(__u8 *at, __u64 delta_ns, __u32 tid, __u32 cpu)
{
	*at = SKETCH_TAG_CONTEXT;
	return ske_put_number(ske_put_number(ske_put_number(at + 1, delta_ns), tid), cpu);
}

static inline int ske_is_syscall(unsigned int type)
{
	return type == SKETCH_EV_ENTER || type == SKETCH_EV_EXIT;
}

static inline __s64 ske_absent_arg(unsigned int type, unsigned int index)
{
	return type == SKETCH_EV_ENTER && index < 3 ? -1 : 0;
}

/* LOST and THREAD are metadata, and do not count as events. */
static inline int ske_is_counted(unsigned int type)
{
	return type > SKETCH_EV_THREAD;
}

static inline __u8 *ske_put_event(__u8 *at, unsigned int type, __u16 delta_ns, const __s64 *args,
				  const void *data, size_t size)
{
	unsigned int i = ske_is_syscall(type), count = SKETCH_TRACE_ARGS;

	while (!size && count > i && args[count - 1] == ske_absent_arg(type, count - 1))
		count--;
	at = ske_put_head(at, SKETCH_TAG(type, size ? SKETCH_WITH_DATA : count), delta_ns);
	if (i)
		at = ske_put_16(at, args[0]);
	for (; i < count; i++)
		at = ske_put_arg(at, args[i]);
	if (!size)
		return at;
	at = ske_put_number(at, size);
	memcpy(at, data, size);
	return at + size;
}

#endif
