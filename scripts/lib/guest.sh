# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# One guest's life, for scripts/vm. $job is the run's own folder, which the guest shares.

# Bad page, oops, warning and soft lockup: seen even if a test silenced the console.
bad_taints=$((1 << 5 | 1 << 7 | 1 << 9 | 1 << 14))

write_command()
{
	printf 'export %q\n' SKETCH_BIN=/run/sketch/sketch "SKETCH_BUILD=$(user_build "$arch")" \
		"SKETCH_KERNEL=$kernel_name" "KSELFTEST=$cache/tools/kselftest"
	[[ ! -e $payload/sketch.ko ]] || echo 'export SKETCH_KO=/run/sketch/sketch.ko'
	[[ ! $guest ]] || cat <<-EOF
		export SKETCH_GUEST=$guest
		modprobe virtio_net && ip link set eth0 up && ip address add 192.0.2.$guest/24 dev eth0 &&
			ip address add 2001:db8::$guest/64 dev eth0 nodad || exit 2
	EOF
	printf 'cd %q && exec' "$(pwd -P)"
	printf ' %q' "$@"
	echo
}

# make_initramfs COMMAND...
make_initramfs()
{
	local root='' dir=$job/initramfs

	if [[ $arch == arm64 ]]; then
		need_arm64_root
		root=$arm64_root
	fi
	mkdir "$dir/bin"
	cp "$root/bin/busybox" "$dir/bin"
	cp -r "$kernel/early" "$top/scripts/guest/init" "$dir"
	cp "$top/scripts/guest/job" "$payload"
	write_command "$@" >"$payload/command"
	{
		printf 'root=%q kernel=%q release=%q\n' "$root" "$kernel" "$(<"$kernel/release")"
		printf 'set -- %q %q %q\n' "$top" "$cache" "$(pwd -P)"
	} >"$dir/settings"
	(cd "$dir" && find . | cpio -o -H newc -R 0:0 --quiet) >"$job/initramfs.cpio"
}

# Run the guest to its end, streaming the command's output. Sets $qemu_status.
boot()
{
	local share=local,security_model=none accel=(-accel "tcg,thread=multi") policy=() numa=() node
	local args="console=$console loglevel=5 panic=-1 oops=panic tsc=reliable no_timer_check"

	args+=" mitigations=off cryptomgr.notests"
	if [[ $icount ]]; then
		accel=(-accel "tcg,thread=single" -icount "shift=0,sleep=off")
	elif [[ $arch == x86_64 && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		accel=(-accel kvm)
	elif [[ $arch == x86_64 ]]; then
		# The guest reads the machine's TSC, and on a busy machine misjudges its rate.
		args+=$(awk '/^bogomips/ { printf " tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo)
	fi
	# On a busy machine, an emulated CPU that another wakes would take its waker's core, and
	# then spin on a lock that the waker holds. A batch thread waits its turn.
	[[ $icount ]] || ((cpus == 1)) || policy=(chrt --batch 0)
	for node in ${nodes:+0 1}; do
		numa+=(-object "memory-backend-ram,id=ram$node,size=$((memory / 2))M"
			-numa "node,memdev=ram$node,cpus=$((node * cpus / 2))-$(((node + 1) * cpus / 2 - 1))")
	done
	truncate -s 256M "$job/disk"
	[[ -p $job/monitor.in ]] || mkfifo "$job/monitor.in"
	: >"$job/monitor.out"
	: >"$job/output"
	: >"$out/console.log"
	rm -f "$out/qemu-fault"
	timeout --foreground -k 5 "$limit" "${policy[@]}" "${qemu[@]}" "${accel[@]}" \
		-smp "$cpus${nodes:+,sockets=2}" -m "$memory" "${numa[@]}" \
		"${plugin[@]}" -nodefaults -display none -no-reboot "${link[@]}" -serial "file:$out/console.log" \
		-monitor "pipe:$job/monitor" \
		-kernel "$kernel/image" -initrd "$job/initramfs.cpio" -append "$args $append" \
		-drive "file=$job/disk,format=raw,if=virtio,cache=unsafe" \
		-virtfs "$share,mount_tag=host,path=/,readonly=on,multidevs=remap" \
		-virtfs "$share,mount_tag=job,path=$job" \
		-virtfs "$share,mount_tag=out,path=${out//,/,,}" </dev/null &>"$job/qemu.log" &
	qemu_pid=$!
	tail -c +1 -f -s 0.1 --pid="$qemu_pid" "$job/output" &
	end_if_qemu_goes_wrong &
	qemu_status=0
	wait "$qemu_pid" || qemu_status=$?
	qemu_pid=
	wait
}

# Exit with the command's status, unless the guest itself went wrong. A fault of QEMU is named
# only if nothing else is wrong, because a suite repeats what such a fault has cut short.
judge()
{
	local status='' taints=0 fault complaint

	[[ ! -s $job/result ]] || read -r status taints <"$job/result"
	fault=$(qemu_fault)
	complaint=$(kernel_complaints "$out/console.log" "$fault" | sed -n 1p)
	if [[ $complaint ]] || ((taints & bad_taints)); then
		[[ ! $complaint ]] || grep -aF -m1 -B2 -A100 -e "$complaint" "$out/console.log" >&2
		say "the kernel complained"
		exit 99
	fi
	if [[ -s $job/leaks ]]; then
		head -n 100 "$job/leaks" >&2
		say "the kernel leaked memory"
		exit 99
	fi
	if [[ $fault ]]; then
		# A fault of QEMU does not excuse a command that failed.
		((${status:-0} == 0)) || exit "$status"
	elif [[ $status ]] && ((qemu_status == 0)); then
		exit "$status"
	fi
	tail -qn 30 "$out/console.log" "$job/qemu.log" >&2
	if [[ $fault ]]; then
		echo "$fault" >"$out/qemu-fault"
		say "QEMU went wrong: $fault"
	elif [[ -e $job/boot-hung ]]; then
		say "the guest hung at boot, and was ended after $boot_limit s"
	elif ((qemu_status == 124 || qemu_status == 137)); then
		say "the guest hung: no result in $limit s"
	else
		say "the guest ended without a result"
	fi
	exit 98
}

run_guest()
{
	boot
	# With several CPUs, QEMU now and then fails an assertion of its own while PCI is being set up.
	if grep -q 'iotlb_to_section: Assertion' "$job/qemu.log" && [[ ! -e $job/booted ]]; then
		say "QEMU aborted while booting; starting the guest once more"
		boot
	fi
	judge
}

end_guests()
{
	[[ ! $qemu_pid ]] || kill "$qemu_pid" || true
	((!${#guest_pids[@]})) || kill "${guest_pids[@]}" 2>/dev/null || true
	wait
}

# run_linked N COMMAND...: one guest of a pair, in a subshell. The first listens on the link.
run_linked()
{
	local listens=off

	guest=$1 guest_pids=()
	trap end_guests EXIT
	((guest != 1)) || listens=on
	link=(-netdev "stream,id=link,server=$listens,addr.type=unix,addr.path=$job/link"
		-device "virtio-net-pci,netdev=link,mac=52:54:00:00:00:0$guest,romfile=")
	mkdir -p "$job/$guest" "$out/$guest"
	cp -r "$job/initramfs" "$job/$guest"
	job+=/$guest out+=/$guest payload=$job/initramfs/payload
	make_initramfs "${@:2}"
	run_guest
}

# run_pair COMMAND...: exit with the status of the first guest to fail.
run_pair()
{
	take_slots 2
	rm -f "$out/1/console.log"
	run_linked 1 "$@" &
	guest_pids+=($!)
	# Once its kernel speaks, its clock runs.
	until [[ -s $out/1/console.log ]] || ! kill -0 $! 2>/dev/null; do
		sleep 0.1
	done
	sleep "$lag"
	run_linked 2 "$@" &
	guest_pids+=($!)
	while kill -0 "${guest_pids[0]}" && kill -0 "${guest_pids[1]}"; do
		sleep 0.2
	done 2>/dev/null
	! kill -0 "${guest_pids[0]}" 2>/dev/null || guest_pids=("${guest_pids[1]}" "${guest_pids[0]}")
	wait "${guest_pids[0]}" || exit
	wait "${guest_pids[1]}"
}
