# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Tell the emulator's own faults from the module's while a guest runs, for scripts/vm.

# Now and then an emulated CPU loses its timer while booting. RCU says so 21 s later.
lost_timer_at_boot()
{
	tr -d '[]' <"$out/console.log" | awk '
		/loading out-of-tree module/ && !loaded { loaded = $1 }
		/detected stalls/ && !stalled { stalled = $1 }
		/Possible timer handling issue/ { timer = 1 }
		END { exit !(timer && stalled && loaded && stalled - 21 < loaded) }'
}

# Opened both ways, so that it never waits for a QEMU that has ended.
tell_monitor()
{
	printf '%s\n' "$@" 1<>"$job/monitor.in"
	sleep 0.2
}

# Now and then QEMU keeps the int3 that the kernel put at a tracepoint while patching it. Newer
# kernels die of that; 6.1 tries again for ever. Prints the address, if memory has no int3 there.
loops_on_stale_breakpoint()
{
	local address

	: >"$job/interrupts"
	tell_monitor "logfile $job/interrupts" 'log int'
	tell_monitor 'log none'
	address=$(awk '$2 == "v=03" && $5 == "cpl=0" && ++hits[$7] == 100 { print substr($7, 4); exit }' \
		"$job/interrupts")
	[[ $address ]] && tell_monitor "x/1xb 0x$address" &&
		grep -aE "^$address: 0x" "$job/monitor.out" | tail -n 1 | grep -qv 0xcc && echo "$address"
}

end_if_qemu_goes_wrong()
{
	local next=$((SECONDS + 30))

	while kill -0 "$qemu_pid" 2>/dev/null; do
		! lost_timer_at_boot || kill "$qemu_pid" || true
		# Looking slows the guest, and takes over the log that a plugin writes to.
		if ((SECONDS >= next && cpus > 1 && !${#plugin[@]})) && [[ ! $icount && $arch == x86_64 ]]; then
			next=$((SECONDS + 30))
			if [[ ! $(find "$job/output" -newermt '-30 seconds') ]] &&
				loops_on_stale_breakpoint >"$job/stale"; then
				kill "$qemu_pid" || true
				return
			fi
		fi
		sleep 0.5
	done
}
