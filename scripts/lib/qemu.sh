# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# The emulator. Debian 12's own QEMU 7.2 crashes guests that patch their code
# while CPUs run in parallel, as attaching a tracepoint does, so use Debian 13's.

fetch_qemu()
{
	local suite

	suite=$(recent_suite)
	apt_open "$suite" amd64
	merged_usr
	# Against the machine's package list, so that only the libraries it lacks come along.
	apt_unpack_closure -o Dir::State::status=/var/lib/dpkg/status --reinstall \
		-t "$suite" "$@" qemu-system-common qemu-system-data
}

# need_qemu ARCH: set $qemu to the command that starts such a machine, and $console.
need_qemu()
{
	local entry root

	# It uses the machine's libraries, so an upgrade of the release needs a new one.
	entry=qemu/$(debian_release)-$1
	root=$cache/$entry
	qemu=(env "LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu")
	if [[ $1 == arm64 ]]; then
		cached "$entry" fetch_qemu qemu-system-arm
		qemu+=("$root/usr/bin/qemu-system-aarch64" -M "virt,gic-version=3" -cpu neoverse-n1)
		console=ttyAMA0
	else
		cached "$entry" fetch_qemu qemu-system-x86 seabios
		qemu+=("$root/usr/bin/qemu-system-x86_64" -cpu "max,la57=off")
		console=ttyS0
	fi
	qemu+=(-L "$root/usr/share/qemu" -L "$root/usr/share/seabios")
}

# take_slots COUNT: wait for guest slots, of which the machine has one per core, and hold them
# until exit. Emulated CPUs that starve report stalls which are no fault of the module. Only the
# head of the queue takes any, so two runs never hold one each and wait for the other.
take_slots()
{
	local slots queue slot n wanted

	# To queue again while holding slots would block the head of the queue for ever.
	[[ ! ${has_slots-} ]] || return 0
	has_slots=1
	slots=$(nproc)
	wanted=$(($1 < slots ? $1 : slots))
	mkdir -p "$cache/slots"
	exec {queue}>"$cache/slots/queue"
	flock "$queue"
	for ((n = 0; wanted; n = (n + 1) % slots)); do
		exec {slot}>"$cache/slots/$n"
		if flock -w 0.2 "$slot"; then
			wanted=$((wanted - 1))
		else
			exec {slot}>&-
		fi
	done
	exec {queue}>&-
}
