// SPDX-License-Identifier: GPL-2.0
/* Replays syscalls. They tell the engine what a wait is for, but name no object except a futex. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "capture/facts.h"
#include "import/readers.h"
#include "import/replay.h"
#include "kmod/trace/classes.h"
#include "lib/hashmap.h"
#include "lib/util.h"

#define PURPOSE	"name system calls by their numbers"

#ifdef HAVE_SECCOMP

#include <seccomp.h>

/* libseccomp names the syscalls that were recorded by number. */
static __u32 token_of(const char *arch)
{
	static const char *const spellings[][2] = {
		{ "arm64", "aarch64" }, { "armv", "arm" }, { "amd64", "x86_64" }, { "i386", "x86" },
		{ "i586", "x86" }, { "i686", "x86" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (after_prefix(arch, spellings[i][0]))
			return LIB(seccomp_arch_resolve_name)(spellings[i][1]);
	return LIB(seccomp_arch_resolve_name)(arch);
}

int check_arch(const char *arch, struct error *error)
{
	if (library_load("libseccomp.so.2", "seccomp_arch_resolve_name", PURPOSE, error))
		return -1;
	if (!token_of(arch))
		return fail(error, STATUS_INPUT,
			    "unknown architecture '%s'; give it as 'uname -m' does, like x86_64 or aarch64",
			    arch);
	return 0;
}

static char *look_up(const char *arch, int number)
{
	struct error ignored;

	if (check_arch(arch, &ignored))
		return NULL;
	return LIB(seccomp_syscall_resolve_num_arch)(token_of(arch), number);
}

#else

int check_arch(const char *arch, struct error *error)
{
	return library_left_out("libseccomp", PURPOSE, error);
}

static char *look_up(const char *arch, int number)
{
	return NULL;
}

#endif

static void name_of_number(const char *arch, int number, char name[RAW_NAME_LEN])
{
	char *found = look_up(arch, number);

	if (found)
		copy_name(name, RAW_NAME_LEN, found, strlen(found));
	else
		snprintf(name, RAW_NAME_LEN, "syscall_%d", number);
	free(found);
}

#define UNKNOWN_SYSCALL	"unknown_syscall"
#define MAX_ERRNO	4095
#define I386_EXECVE	11

static void name_event(struct replay *replay, __u32 id, const char *name)
{
	struct sketch_event record = { .header = { SKETCH_REC_EVENT, 0, sizeof(record) },
				       .id = id };

	copy_name(record.name, sizeof(record.name), name, strlen(name));
	stream_record(&replay->stream, &record.header);
}

void name_kernel_events(struct replay *replay)
{
	static const char *const names[SKE_FIRST_SYSCALL_EVENT] = { SKE_FIXED_EVENT_NAMES };

	for (__u32 id = SKE_EVENT_OTHER; id < SKE_FIRST_SYSCALL_EVENT; id++)
		name_event(replay, id, names[id]);
}

/* Events are named after the kernel's function, whose name may differ from the syscall's. */
static const char *usual_name(const char *name)
{
	static const char *const others[][2] = {
		{ "newstat", "stat" }, { "newlstat", "lstat" }, { "newfstat", "fstat" },
		{ "newuname", "uname" }, { "sendfile64", "sendfile" }, { "umount", "umount2" },
		{ "unknown", UNKNOWN_SYSCALL }, { "", UNKNOWN_SYSCALL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strcmp(name, others[i][0]))
			return others[i][1];
	return name;
}

static enum ske_class class_of(const char *name)
{
	/* The module's build gives these 32-bit syscalls the names of their 64-bit twins. */
	static const char *const twins[][2] = {
		{ "recv", "recvfrom" }, { "send", "sendto" }, { "_newselect", "select" },
		{ "waitpid", "wait4" }, { "fcntl64", "fcntl" }, { "futex_time32", "futex" },
		{ "futex_time64", "futex" }, { "clock_nanosleep_time64", "clock_nanosleep" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(twins); i++)
		if (!strcmp(name, twins[i][0]))
			return ske_syscall_class(twins[i][1]);
	return ske_syscall_class(name);
}

static void describe_syscall(struct syscall *syscall, const char *name)
{
	const struct ske_syscall_group *group = ske_syscall_group(name);

	syscall->has_id = group && group->has_id;
	syscall->size = group ? group->size : 0;
	syscall->class = class_of(name);
	syscall->is_clone = !strcmp(name, "clone");
	syscall->is_exec = !strcmp(name, "execve") || !strcmp(name, "execveat");
	syscall->is_exit = !strcmp(name, "exit") || !strcmp(name, "exit_group");
}

static const struct syscall *syscall_named(struct replay *replay, const char *name)
{
	static const struct syscall unknown = { .event = SKE_EVENT_UNKNOWN_SYSCALL };
	__u32 id = SKE_FIRST_SYSCALL_EVENT + replay->syscalls.count;
	struct syscall *syscall;

	name = usual_name(name);
	syscall = hashmap_find(&replay->syscalls, name);
	if (syscall || !strcmp(name, UNKNOWN_SYSCALL))
		return syscall ?: &unknown;
	if (id >> SKETCH_EVENT_BITS) {
		replay->counters[FOLDED_SYSCALLS]++;
		return &unknown;
	}
	syscall = hashmap_get(&replay->syscalls, name);
	syscall->event = id;
	describe_syscall(syscall, name);
	name_event(replay, id, name);
	return syscall;
}

static const char *arch_of(struct replay *replay)
{
	struct error ignored;
	struct utsname own;

	if (replay->hello.arch[0] && !check_arch(replay->hello.arch, &ignored))
		return replay->hello.arch;
	uname(&own);
	copy_name(replay->assumed_arch, sizeof(replay->assumed_arch), own.machine,
		  sizeof(own.machine));
	return replay->hello.arch[0] ? replay->hello.arch : replay->assumed_arch;
}

static const struct syscall *syscall_of(struct replay *replay, const struct task *task,
					const struct raw_event *event)
{
	bool is_32_bit = task && task->is_32_bit;
	const struct syscall **numbered = replay->numbered[is_32_bit];
	char name[RAW_NAME_LEN];

	if (event->syscall[0] || (__u64)event->number >= MAX_SYSCALL_NUMBER)
		return syscall_named(replay, event->syscall);
	if (!numbered[event->number]) {
		name_of_number(is_32_bit ? "x86" : arch_of(replay), event->number, name);
		numbered[event->number] = syscall_named(replay, name);
	}
	return numbered[event->number];
}

/* No event says that a program is 32-bit, but on x86 its exec returns with i386's number. */
static void follow_exec(struct replay *replay, struct task *task, const struct raw_event *event)
{
	const char *arch;

	if (!task->syscall || !task->syscall->is_exec || event->syscall[0] || event->args[0])
		return;
	arch = arch_of(replay);
	task->is_32_bit = event->number == I386_EXECVE &&
			  (!strcmp(arch, "x86_64") || !strcmp(arch, "amd64"));
}

/* A recording does not say what a descriptor is, so a transfer gives only its direction. */
static enum ske_finish enter_class(struct replay *replay, struct cpu *cpu, enum ske_class class,
				   const __s64 *args)
{
	struct ske_thread *thread = &cpu->running->thread;

	thread->op = (struct ske_op){};
	switch (class) {
	case SKE_CLASS_READ ... SKE_CLASS_RECVMMSG:
	case SKE_CLASS_MSGRCV:
		thread->op.type = SKE_OP_RECEIVE;
		return SKE_FINISH_NOTHING;
	case SKE_CLASS_WRITE ... SKE_CLASS_SENDMMSG:
	case SKE_CLASS_MSGSND:
		thread->op.type = SKE_OP_SEND;
		return SKE_FINISH_NOTHING;
	case SKE_CLASS_CONNECT:
		thread->op.type = SKE_OP_CONNECT;
		return SKE_FINISH_NOTHING;
	case SKE_CLASS_FUTEX:
		if (!ske_futex_waits_on_value(args[1]))
			return ske_event_futex(&cpu->engine, thread, args[0], args[1], args[2],
					       args[4]);
		/* A recording tells neither the stack pointer nor the C library. */
		return ske_event_futex_wait(&cpu->engine, thread, args[0], args[2],
					    ske_futex_pattern_of(args[1], args[3]),
					    ske_futex_flags(args[1]), replay->now_ns);
	default:
		return ske_event_sys_enter(thread, class, args[0], args[1]);
	}
}

/* With both raw_syscalls and the named events, each entry and exit comes twice in a row. */
static bool is_repeat(struct task *task, const struct raw_event *event, bool same_place)
{
	bool is_numbered = !event->syscall[0] && after_prefix(event->name, "sys_");

	if (same_place && task->was_numbered != is_numbered)
		return true;
	task->was_numbered = is_numbered;
	return false;
}

void play_enter(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	struct task *task = cpu->running;
	const struct syscall *syscall = syscall_of(replay, task, event);

	if (task && is_repeat(task, event, task->syscall))
		return;
	write_event(replay, cpu, (struct event){
		.type = SKETCH_EV_ENTER,
		.args = { syscall->event, syscall->has_id ? (int)event->args[0] : UNKNOWN,
			  syscall->size ? event->args[syscall->size] : UNKNOWN } });
	if (!task)
		return;
	if (syscall->is_clone)
		task->clone_flags = event->args[0];
	if (syscall->is_exit)
		task->exit_status = (event->args[0] & 0xff) << 8;
	task->syscall = syscall;
	task->has_left_syscall = false;
	task->finish = enter_class(replay, cpu, syscall->class, event->args);
	if (task->finish == SKE_FINISH_NOTHING)
		ske_count(&cpu->engine, &task->thread, syscall->event);
}

/* A 32-bit kernel's errors are printed without their sign. */
static __s64 result_of(const struct raw_event *event)
{
	__s64 result = event->args[0];

	return result >= (__u32)-MAX_ERRNO && result <= (__u32)-1 ? (int)result : result;
}

void play_exit(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	struct task *task = cpu->running;
	const struct syscall *syscall;

	if (task)
		follow_exec(replay, task, event);
	syscall = syscall_of(replay, task, event);
	if (task && is_repeat(task, event, task->has_left_syscall))
		return;
	/* Old LTTng names no exit, and rt_sigreturn leaves with no number. */
	if (task && task->syscall && syscall->event == SKE_EVENT_UNKNOWN_SYSCALL)
		syscall = task->syscall;
	write_event(replay, cpu, (struct event){
		.type = SKETCH_EV_EXIT, .args = { syscall->event, result_of(event) } });
	if (!task)
		return;
	if (task->syscall && task->finish != SKE_FINISH_NOTHING)
		ske_event_sys_exit(&cpu->engine, &task->thread, syscall->event, replay->now_ns);
	/* The next entry may not be recorded, so no op is left for it to clear. */
	task->thread.op.type = SKE_OP_NONE;
	task->syscall = NULL;
	task->has_left_syscall = true;
}
