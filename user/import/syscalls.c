// SPDX-License-Identifier: GPL-2.0
/* Replays syscalls. They tell the engine what a wait is for, but name no object except a futex. */
#include <fcntl.h>
#include <linux/futex.h>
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
#define LOCK_PI2	13
#define SETLKW64	14
#define MAX_ERRNO	4095
#define NO_ADDRESS	(~0ULL)

enum test { TEST_NONE, TEST_FUTEX, TEST_POLL, TEST_SELECT, TEST_FCNTL, TEST_CLONE, TEST_EXIT };

/* Each list of names begins and ends with a space. */
static const struct {
	__u8 op, test;
	const char *names;
} families[] = {
	{ SKE_OP_RECEIVE, TEST_NONE, " read readv preadv2 recv recvfrom recvmsg recvmmsg msgrcv " },
	{ SKE_OP_SEND, TEST_NONE, " write writev pwritev2 send sendto sendmsg sendmmsg msgsnd sendfile " },
	{ SKE_OP_POLL, TEST_NONE, " epoll_wait epoll_pwait epoll_pwait2 " },
	{ SKE_OP_POLL, TEST_POLL, " poll ppoll " },
	{ SKE_OP_POLL, TEST_SELECT, " select pselect6 _newselect " },
	{ SKE_OP_ACCEPT, TEST_NONE, " accept accept4 " },
	{ SKE_OP_CONNECT, TEST_NONE, " connect " },
	{ SKE_OP_CHILD, TEST_NONE, " wait4 waitid waitpid " },
	{ SKE_OP_SLEEP, TEST_NONE, " nanosleep clock_nanosleep clock_nanosleep_time64 " },
	{ SKE_OP_KILL, TEST_NONE, " kill tkill tgkill rt_sigqueueinfo pidfd_send_signal " },
	{ SKE_OP_FILE_LOCK, TEST_NONE, " flock " },
	{ SKE_OP_NONE, TEST_FCNTL, " fcntl fcntl64 " },
	{ SKE_OP_NONE, TEST_FUTEX, " futex futex_time32 futex_time64 " },
	{ SKE_OP_NONE, TEST_CLONE, " clone " },
	{ SKE_OP_NONE, TEST_EXIT, " exit exit_group " },
};

static void name_event(struct replay *replay, __u32 id, const char *name)
{
	struct sketch_event record = { .header = { SKETCH_REC_EVENT, 0, sizeof(record) }, .id = id };

	copy_name(record.name, sizeof(record.name), name, strlen(name));
	stream_record(&replay->stream, &record.header);
}

void name_kernel_events(struct replay *replay)
{
	static const char *const names[SKE_FIRST_SYSCALL_EVENT] = {
		[SKE_EVENT_OTHER] = "[other]", [SKE_EVENT_SWITCH] = "switch",
		[SKE_EVENT_PREEMPT] = "preempt", [SKE_EVENT_MIGRATION] = "migration",
		[SKE_EVENT_FAULT] = "fault", [SKE_EVENT_SIGNAL] = "signal",
		[SKE_EVENT_UNKNOWN_SYSCALL] = UNKNOWN_SYSCALL,
	};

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

static void describe_syscall(struct syscall *syscall, const char *name)
{
	const struct ske_syscall_group *group = ske_syscall_group(name);
	char word[RAW_NAME_LEN + 2];

	syscall->has_id = group && group->has_id;
	syscall->size = group ? group->size : 0;
	snprintf(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (strstr(families[i].names, word)) {
			syscall->op = families[i].op;
			syscall->test = families[i].test;
		}
	}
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
	copy_name(replay->assumed_arch, sizeof(replay->assumed_arch), own.machine, sizeof(own.machine));
	return replay->hello.arch[0] ? replay->hello.arch : replay->assumed_arch;
}

static const struct syscall *syscall_of(struct replay *replay, const struct raw_event *event)
{
	char name[RAW_NAME_LEN];

	if (event->syscall[0] || (__u64)event->number >= MAX_SYSCALL_NUMBER)
		return syscall_named(replay, event->syscall);
	if (!replay->numbered[event->number]) {
		name_of_number(arch_of(replay), event->number, name);
		replay->numbered[event->number] = syscall_named(replay, name);
	}
	return replay->numbered[event->number];
}

static void enter_futex(struct replay *replay, struct cpu *cpu, struct ske_thread *thread,
			const __s64 *args)
{
	__u32 command = args[1] & FUTEX_CMD_MASK;
	bool locks = command == FUTEX_LOCK_PI || command == LOCK_PI2;
	struct ske_op *op = &thread->op;

	op->flags = (args[1] & FUTEX_PRIVATE_FLAG ? 0 : SKE_OPF_SHARED) |
		    (locks || command == FUTEX_UNLOCK_PI ? SKE_OPF_LOCK : 0);
	if (locks || command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
	    command == FUTEX_WAIT_REQUEUE_PI) {
		op->type = SKE_OP_FUTEX_WAIT;
		op->in = (struct ske_ref){ .kind = SKETCH_KIND_FUTEX, .label = args[0] };
		/* A recording tells neither the stack pointer nor the C library. */
		if (!locks)
			ske_futex_wait_begin(&cpu->engine, thread, args[2],
					     ske_futex_pattern_of(args[1], args[3]),
					     replay->now_ns);
	} else if (command <= FUTEX_CMP_REQUEUE_PI && command != FUTEX_TRYLOCK_PI) {
		op->type = SKE_OP_FUTEX_WAKE;
		op->out = (struct ske_ref){ .kind = SKETCH_KIND_FUTEX, .label = args[0] };
		op->in.label = command == FUTEX_WAKE_OP ? (__u64)args[4] : NO_ADDRESS;
		if ((int)args[2] > 1 && command != FUTEX_UNLOCK_PI)
			op->flags |= SKE_OPF_MANY;
		ske_futex_wake_begin(&cpu->engine, thread);
	}
}

static void begin_syscall(struct replay *replay, struct cpu *cpu, const struct syscall *syscall,
			  const __s64 *args)
{
	struct task *task = cpu->running;
	struct ske_op *op = &task->thread.op;
	__u32 second = args[1];

	*op = (struct ske_op){ .type = syscall->op };
	if (syscall->op == SKE_OP_CHILD)
		op->in.kind = SKETCH_KIND_EXIT;
	else if (syscall->test == TEST_FUTEX)
		enter_futex(replay, cpu, &task->thread, args);
	else if ((syscall->test == TEST_POLL && !second) || (syscall->test == TEST_SELECT && !(__u32)args[0]))
		op->type = SKE_OP_SLEEP;
	else if (syscall->test == TEST_FCNTL &&
		 (second == F_SETLKW || second == SETLKW64 || second == F_OFD_SETLKW))
		op->type = SKE_OP_FILE_LOCK;
	else if (syscall->test == TEST_CLONE)
		task->clone_flags = args[0];
	else if (syscall->test == TEST_EXIT)
		task->exit_status = (args[0] & 0xff) << 8;
	task->syscall = syscall;
	task->has_left_syscall = false;
}

/* Such a call is counted as it returns, in the slice that it may have opened. */
static bool takes_work(const struct ske_thread *thread)
{
	return thread->op.type == SKE_OP_FUTEX_WAIT || thread->op.type == SKE_OP_CHILD;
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
	const struct syscall *syscall = syscall_of(replay, event);
	struct task *task = cpu->running;

	if (task && is_repeat(task, event, task->syscall))
		return;
	write_event(replay, cpu, (struct event){
		.type = SKETCH_EV_ENTER,
		.args = { syscall->event, syscall->has_id ? (int)event->args[0] : UNKNOWN,
			  syscall->size ? event->args[syscall->size] : UNKNOWN } });
	if (!task)
		return;
	begin_syscall(replay, cpu, syscall, event->args);
	if (!takes_work(&task->thread))
		ske_count(&cpu->engine, &task->thread, syscall->event);
}

/* A 32-bit kernel's errors are printed without their sign. */
static __s64 result_of(const struct raw_event *event)
{
	__s64 result = event->args[0];

	return result >= (__u32)-MAX_ERRNO && result <= (__u32)-1 ? (int)result : result;
}

static void end_syscall(struct replay *replay, struct cpu *cpu, const struct syscall *syscall)
{
	struct task *task = cpu->running;
	struct ske_thread *thread = &task->thread;

	if (takes_work(thread)) {
		if (ske_wait_has_outcome(thread))
			ske_wait_end(&cpu->engine, thread, replay->now_ns);
		ske_count(&cpu->engine, thread, syscall->event);
	}
	thread->op.type = SKE_OP_NONE;
	task->syscall = NULL;
	task->has_left_syscall = true;
}

void play_exit(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	struct task *task = cpu->running;
	const struct syscall *syscall = syscall_of(replay, event);

	if (task && is_repeat(task, event, task->has_left_syscall))
		return;
	/* Old LTTng names no exit, and rt_sigreturn leaves with no number. */
	if (task && task->syscall && syscall->event == SKE_EVENT_UNKNOWN_SYSCALL)
		syscall = task->syscall;
	write_event(replay, cpu, (struct event){
		.type = SKETCH_EV_EXIT, .args = { syscall->event, result_of(event) } });
	if (task)
		end_syscall(replay, cpu, syscall);
}
