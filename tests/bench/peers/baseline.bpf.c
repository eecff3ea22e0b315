// SPDX-License-Identifier: GPL-2.0
/*
 * A small profiler, written as cheaply as BPF allows: BTF tracepoints and task storage. It keeps
 * each thread's system calls, time in them and time off the CPU, and counts who woke whom. It
 * neither slices nor stitches.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

struct task_struct {
	int pid;
} __attribute__((preserve_access_index));

struct times {
	__u64 calls;
	__u64 in_calls_ns;
	__u64 off_cpu_ns;
	__u64 call_since;
	__u64 off_since;
};

struct pair {
	int waker;
	int wakee;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct times);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 16);
	__type(key, struct pair);
	__type(value, __u64);
} pairs SEC(".maps");

static __always_inline struct times *times_of(struct task_struct *task, __u64 flags)
{
	return bpf_task_storage_get(&threads, task, NULL, flags);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(call_begins)
{
	struct times *t = times_of(bpf_get_current_task_btf(), BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (t)
		t->call_since = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(call_ends)
{
	struct times *t = times_of(bpf_get_current_task_btf(), 0);

	if (!t || !t->call_since)
		return 0;
	t->in_calls_ns += bpf_ktime_get_ns() - t->call_since;
	t->calls++;
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switches, int preempt, struct task_struct *prev, struct task_struct *next)
{
	struct times *leaving = times_of(prev, 0), *arriving = times_of(next, 0);
	__u64 now = bpf_ktime_get_ns();

	if (leaving)
		leaving->off_since = now;
	if (arriving && arriving->off_since)
		arriving->off_cpu_ns += now - arriving->off_since;
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(wakes, struct task_struct *task)
{
	struct pair pair = { bpf_get_current_task_btf()->pid, task->pid };
	__u64 *seen = bpf_map_lookup_elem(&pairs, &pair);
	__u64 first = 1;

	if (seen)
		__sync_fetch_and_add(seen, 1);
	else
		bpf_map_update_elem(&pairs, &pair, &first, BPF_NOEXIST);
	return 0;
}

char module_license[] SEC("license") = "GPL";
