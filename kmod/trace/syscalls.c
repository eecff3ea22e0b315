// SPDX-License-Identifier: GPL-2.0
/* Syscall events. They make up most of any trace, and so have their own fast path. */
#include "classes.h"
#include "compat/syscall.h"
#include "buffer.h"
#include "probes/syscall_table.h"
#include "probes/probes.h"
#include "sources.h"

struct syscall {
	u16 event;
	u8 tag;			/* of its ENTER; 0 if it is not wanted */
	u8 size;		/* the argument that is its size, from 0 */
};

#define PLAIN		SKETCH_TAG(SKETCH_EV_ENTER, 1)
#define WITH_ID		SKETCH_TAG(SKETCH_EV_ENTER, 2)
#define WITH_BOTH	SKETCH_TAG(SKETCH_EV_ENTER, 3)

static struct syscall native[SKE_SYSCALL_NUMBERS] __read_mostly;
static struct syscall compat[SKE_SYSCALL_NUMBERS] __read_mostly;
static struct syscall unknown __read_mostly;

static struct syscall choose(unsigned int event, u32 classes)
{
	struct syscall syscall = { .event = event,
				   .tag = classes & SKE_CLASS(SYSCALL) ? PLAIN : 0 };
	const struct ske_syscall_group *group = ske_syscall_group(ske_event_name(event));

	if (group && (classes & BIT(group->class))) {
		syscall.tag = group->size ? WITH_BOTH : group->has_id ? WITH_ID : PLAIN;
		syscall.size = group->size;
	}
	return syscall;
}

void ske_trace_syscalls_choose(u32 classes)
{
	unsigned int i;

	for (i = 0; i < SKE_SYSCALL_NUMBERS; i++) {
		native[i] = choose(ske_native_syscalls[i].event, classes);
		compat[i] = choose(ske_compat_syscalls[i].event, classes);
	}
	unknown = choose(SKE_EVENT_UNKNOWN_SYSCALL, classes);
}

/* The index is masked, so speculation cannot take it out of bounds. */
static __always_inline const struct syscall *call_at(const struct syscall *table, u32 id)
{
	OPTIMIZER_HIDE_VAR(id);
	return &table[id % SKE_SYSCALL_NUMBERS];
}

static const struct syscall *look_up(u32 id)
{
	if ((id & ~SKE_X32_BIT) >= SKE_SYSCALL_NUMBERS)
		return &unknown;
	return call_at(ske_in_compat_syscall(current) ? compat : native, id);
}

static unsigned long any_arg(struct pt_regs *regs, unsigned int n)
{
	u32 args[SKE_SYSCALL_ARGS];

	if (!ske_in_compat_syscall(current))
		return ske_arg(regs, n);
	ske_compat_args(regs, args);
	return args[n];
}

static noinline void enter_slowly(void *data, struct pt_regs *regs, long id)
{
	const struct syscall *syscall = look_up(id);

	if (syscall->tag)
		ske_emit(ENTER, syscall->event, syscall->tag == PLAIN ? -1 : (int)any_arg(regs, 0),
			 syscall->tag == WITH_BOTH ? any_arg(regs, syscall->size) : -1);
}

static __always_inline bool try_enter(struct ske_buffer *buffer, const struct syscall *syscall,
				      struct pt_regs *regs, u32 id)
{
	u8 tag = syscall->tag, *at;

	if (unlikely(!ske_buffer_try_lock(buffer)))
		return false;
	if (unlikely(!ske_buffer_try_begin(buffer, tag, &at))) {
		ske_buffer_unlock(buffer);
		return false;
	}
	buffer->entered = id;
	at = ske_put_16(at, syscall->event);
	if (tag != PLAIN) {
		at = ske_put_arg(at, (int)ske_arg(regs, 0));
		if (tag == WITH_BOTH)
			at = ske_put_arg(at, ske_arg(regs, syscall->size));
	}
	ske_buffer_commit(buffer, at);
	return true;
}

void ske_trace_sys_enter(void *data, struct pt_regs *regs, long id)
{
	const struct syscall *syscall = call_at(native, id);

	if (likely((u32)id < SKE_SYSCALL_NUMBERS && !ske_in_compat_syscall(current))) {
		if (unlikely(!syscall->tag))
			return;
		local_irq_disable();
		if (likely(try_enter(raw_cpu_ptr(ske_buffers), syscall, regs, id))) {
			local_irq_enable();
			return;
		}
		local_irq_enable();
	}
	enter_slowly(data, regs, id);
}

static noinline void exit_slowly(void *data, struct pt_regs *regs, long ret)
{
	int id = syscall_get_nr(current, regs);
	const struct syscall *syscall = ske_was_sigreturn(id, ret) ? &native[__NR_rt_sigreturn] :
								     look_up(id);

	if (syscall->tag)
		ske_emit(EXIT, syscall->event, ret);
}

static __always_inline bool try_exit(struct ske_buffer *buffer, u32 id, long ret)
{
	u8 *at;

	if (unlikely(!ske_buffer_try_lock(buffer)))
		return false;
	if (unlikely(buffer->entered != id ||
		     !ske_buffer_try_begin(buffer, SKETCH_TAG_RETURN, &at))) {
		ske_buffer_unlock(buffer);
		return false;
	}
	buffer->entered = SKE_NOT_ENTERED;
	ske_buffer_commit(buffer, ske_put_arg(at, ret));
	return true;
}

void ske_trace_sys_exit(void *data, struct pt_regs *regs, long ret)
{
	local_irq_disable();
	if (likely(try_exit(raw_cpu_ptr(ske_buffers), syscall_get_nr(current, regs), ret))) {
		local_irq_enable();
		return;
	}
	local_irq_enable();
	exit_slowly(data, regs, ret);
}
