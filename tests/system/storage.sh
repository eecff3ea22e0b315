#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A slow disk is named through real file systems, device-mapper and asynchronous I/O.
# Arguments name the cases to run.
# shellcheck disable=SC2119
cd "$(dirname "$0")/../.." || exit
[[ ${1-} == in-guest ]] || exec scripts/vm -t 1200 -- tests/system/storage.sh in-guest "$@"
shift
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh
# shellcheck source=tests/lib/workload.sh
. tests/lib/workload.sh

# make_disk MS: /dev/nullb0, which takes that long over each request.
make_disk()
{
	modprobe null_blk memory_backed=1 gb=1 irqmode=2 "completion_nsec=$(($1 * 1000000 + 10000))"
}

# map TARGET...: /dev/dm-0, over the whole disk.
map()
{
	modprobe -a dm-mod dm-delay &&
		dmsetup --noudevsync create top --table "0 $(blockdev --getsz /dev/nullb0) $*"
}

has_done_io()
{
	(($(awk '$3 == "nullb0" { print $4 + $8 }' /proc/diskstats) > $1))
}

# blames DEVICE FIO-OPTION...: with an empty DEVICE, there must be no finding on a disk.
blames()
{
	local before

	before=$(awk '$3 == "nullb0" { print $4 + $8 }' /proc/diskstats)
	load_module || return
	start fio --name=job --bs=4k --size=64m --time_based --runtime=60 --thread "${@:2}" >/dev/null
	patience=100 await has_done_io $((before + 30)) && sketch why -d 4s --json >answer || return
	jq -c '.time_spent, (.findings[] | {cause, culprit, evidence})' answer
	jq -e --arg device "$1" '[.findings[] | select(.cause == "disk") | .culprit] ==
		[$device | select(. != "")]' answer
}

# appends DEVICE CULPRIT MKFS...
appends()
{
	"${@:3}" "$1" >/dev/null && mount "$1" mounted &&
		blames "$2" --filename=mounted/log --rw=write --fallocate=none --fsync=1 --rate_iops=20
}

# reads DEVICE CULPRIT ENGINE
reads()
{
	blames "$2" "--filename=$1" --rw=randread --direct=1 "--ioengine=$3" --iodepth=2 --rate_iops=200
}

after_case()
{
	stop_all
	umount mounted
	dmsetup --noudevsync remove top
	rmmod null_blk
}

ext4=(mkfs.ext4 -q -E 'nodiscard,lazy_itable_init=1,lazy_journal_init=1')
xfs() { make_disk 20 && appends /dev/nullb0 nullb0 mkfs.xfs -q -K; }
ext4() { make_disk 20 && appends /dev/nullb0 nullb0 "${ext4[@]}"; }
btrfs() { make_disk 20 && appends /dev/nullb0 nullb0 mkfs.btrfs -q -K; }
libaio() { make_disk 20 && reads /dev/nullb0 nullb0 libaio; }
io_uring() { make_disk 20 && reads /dev/nullb0 nullb0 io_uring; }
io_uring_on_a_fast_disk() { make_disk 0 && reads /dev/nullb0 '' io_uring; }
a_slow_mapping() { make_disk 0 && map delay /dev/nullb0 0 20 && appends /dev/dm-0 dm-0 mkfs.xfs -q -K; }
a_slow_disk_under_a_mapping() { make_disk 20 && map linear /dev/nullb0 0 && reads /dev/dm-0 nullb0 libaio; }

# These complete in a kernel thread, which converts the extents.
libaio_writes_on_xfs()
{
	make_disk 20 && mkfs.xfs -q -K /dev/nullb0 && mount /dev/nullb0 mounted &&
		blames nullb0 --filename=mounted/data --rw=write --direct=1 --ioengine=libaio
}

(($#)) || set -- xfs ext4 btrfs libaio io_uring libaio_writes_on_xfs io_uring_on_a_fast_disk \
	a_slow_mapping a_slow_disk_under_a_mapping
enter_work_folder
mkdir mounted
run_cases "$@"
finish
