# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Tell the emulator's own faults from the module's, and end a guest that has hit one, for scripts/vm.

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
	local next=$((SECONDS + 30)) boot_deadline=$((SECONDS + boot_limit))

	while kill -0 "$qemu_pid" 2>/dev/null; do
		! lost_timer_at_boot "$out/console.log" || kill "$qemu_pid" || true
		if [[ ! -e $job/booted ]] && ((SECONDS > boot_deadline)); then
			touch "$job/boot-hung"
			kill "$qemu_pid" || true
			return
		fi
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

# Once the guest has ended: what went wrong with QEMU, if anything did.
qemu_fault()
{
	# A developer's own kernel may hang by itself.
	if [[ -e $job/boot-hung && $kernel_name != @(tree|packages)-* ]]; then
		echo "the guest hung at boot, and was ended after $boot_limit s"
	elif lost_timer_at_boot "$out/console.log"; then
		echo "it lost a CPU's timer before the module was loaded"
	elif hit_stale_breakpoint "$out/console.log"; then
		echo "it ran a breakpoint that the kernel had removed"
	elif [[ -s $job/stale ]]; then
		echo "it keeps running a breakpoint that is gone from $(<"$job/stale")"
	fi
}
