#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A run in a guest fails when the guest goes wrong, even if the command does not.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh

dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT

# ends STATUS PATTERN VM-ARGUMENT...
ends()
{
	local output status=0

	output=$(scripts/vm --no-module -k 6.1 -c 1 -m 512 -o "$dir" "${@:3}" 2>&1) || status=$?
	echo "$output"
	((status == $1)) && [[ $output =~ $2 ]]
}

blames_qemu()
{
	ends 98 "QEMU went wrong: $1" "${@:2}" && [[ -s $dir/qemu-fault ]]
}

blames_no_qemu()
{
	ends "$@" && [[ ! -e $dir/qemu-fault ]]
}

# For a guest: write each argument to the kernel's log, and end with no result.
# shellcheck disable=SC2016
logs_and_dies=(-- sh -c 'for line; do echo "<4>$line" >/dev/kmsg; done; /run/sketch/busybox reboot -f' -)
stale=('Oops: int3: 0000 [#1]' 'Code: 90 0f <1f> 44')

check "output and status come back" ends 7 'two words' -- sh -c 'sleep 999 & echo two words; exit 7'
check "a kernel warning fails" ends 99 'WARNING: planted' -- \
	sh -c 'echo "<4>WARNING: planted" >/dev/kmsg'
check "a hang fails" ends 98 'hung' -t 2 -- sleep 999
check "a missing result fails" blames_no_qemu 98 'without a result' -- /run/sketch/busybox reboot -f
check "a hang at boot is ended long before the limit" \
	blames_qemu 'the guest hung at boot' -b 5 -t 240 -a 'rdinit=/bin/busybox -- sleep 999' -- true
check "a stale breakpoint is QEMU's fault" blames_qemu 'it ran a breakpoint' \
	"${logs_and_dies[@]}" "${stale[@]}"
check "a warning before it is still the kernel's" blames_no_qemu 99 'WARNING: planted' \
	"${logs_and_dies[@]}" 'WARNING: planted' "${stale[@]}"
finish
