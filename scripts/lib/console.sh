# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Read a guest's console log: what the kernel complained of, and what of that is QEMU's doing.

complaints='BUG:|WARNING:|UBSAN:|ODEBUG:|Oops|int3: 0000|kernel BUG|Kernel panic|Internal error:'
complaints+='|general protection fault[,:]|detected (expedited )?stall|kthread starved'
complaints+='|INFO: (task .* blocked|trying to register)|suspected memory leak'
# What the kernel says of a CPU that makes no progress.
stalls='detected (expedited )?stall|kthread starved|soft lockup|INFO: task .* blocked'

# Now and then an emulated CPU loses its timer while booting. RCU says so 21 s later.
lost_timer_at_boot()
{
	tr -d '[]' <"$1" | awk '
		/loading out-of-tree module/ && !loaded { loaded = $1 }
		/detected stalls/ && !stalled { stalled = $1 }
		/Possible timer handling issue/ { timer = 1 }
		END { exit !(timer && stalled && loaded && stalled - 21 < loaded) }'
}

# Now and then QEMU runs the int3 that the kernel put at a tracepoint while patching it, after
# the kernel has taken it out. The oops then shows no cc before the instruction pointer.
hit_stale_breakpoint()
{
	awk '/int3: 0000/ { oops = 1 } oops && /Code: / { stale = !/ cc </; exit } END { exit !stale }' "$1"
}

# kernel_complaints LOG [STALLED]: the lines that no fault of QEMU explains. STALLED is not empty
# if such a fault is known to have stopped a CPU.
kernel_complaints()
{
	local stalled=${2-} last='$'

	! lost_timer_at_boot "$1" || stalled=1
	! hit_stale_breakpoint "$1" || last='/int3: 0000/'
	{ cat "$1"; echo; echo; } | sed "${last}Q" | grep -aE "$complaints" |
		grep -avE "${stalled:+$stalls|}^$" || true
}
