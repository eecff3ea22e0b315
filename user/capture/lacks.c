// SPDX-License-Identifier: GPL-2.0
#include "capture/lacks.h"

const struct lack_text lack_texts[LACKS] = {
	[LACK_SWITCHES] = { "switches", "sched_switch",
			    "time running, queued and blocked is unknown" },
	[LACK_WAKEUPS] = { "wakeups", "wake-ups",
			   "time queued after a wait counts as blocked, and no waker is known" },
	[LACK_WAKING] = { "waking", "sched_waking",
			  "a wake-up sent from another CPU is seen late, and without its waker" },
	[LACK_CONTEXT] = { "context", "interrupt flags",
			   "a waker is named only if its system call proves it" },
	[LACK_SYSCALLS] = { "syscalls", "system calls",
			    "locks are not seen, and there are no sketches" },
	[LACK_ARCH] = { "arch", "a known architecture",
			"system calls may be misnamed; give --arch to 'sketch import'" },
	[LACK_DESCRIPTORS] = { "descriptors", "what descriptors stand for",
			       "messages on pipes and sockets join no sketch" },
	[LACK_PROCESSES] = { "processes", "process ids",
			     "threads of one process may count as processes of their own" },
	[LACK_FORKS] = { "forks", "forks", "a child is not linked to its parent" },
	[LACK_INTERRUPTS] = { "interrupts", "interrupts",
			      "their time counts as that of the interrupted thread" },
	[LACK_BLOCK] = { "block", "block I/O", "a wait for a disk is not known as one" },
	[LACK_MEMORY] = { "memory", "faults and reclaim", "a wait for memory is not known as one" },
	[LACK_MASKS] = { "masks", "CPU masks",
			 "a pinned thread looks like one left queued beside an idle CPU" },
	[LACK_CGROUPS] = { "cgroups", "cgroups", "throttling and limits are not seen" },
};
