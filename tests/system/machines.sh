#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Machines that are not like the usual guest: with spare CPUs, with nodes, and ones that grow.
# Arguments name the cases to run.
# shellcheck disable=SC2119,SC2317
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh
# shellcheck source=tests/lib/workload.sh
. tests/lib/workload.sh

# serves CLIENT SERVER: each of 50 requests is counted.
serves()
{
	"$SKETCH_BUILD/selftests/workloads/traffic" "$1" "$2" 50 0 >/dev/null &&
		grep -E " path=$1>$2 count=(49|50) " /proc/sketch/sketches
}

# As a hypervisor does that offers hotplug.
in_guest_spare_cpus()
{
	local bytes

	load_module && bytes=$(stat_of memory_bytes) || return
	echo "# 2 of $(</sys/devices/system/cpu/possible) CPUs: $((bytes / 1024)) KiB"
	((bytes <= 32 << 20)) && ! pgrep -x sketchd/1 || return
	start taskset -c 0 stress-ng -q --cpu 3
	pause 2
	sketch why -d 2s | tee /dev/stderr | grep '^1\. affinity' && sketch record -o run -d 1s --events
}

# A ring is the only allocation of 129 pages.
in_guest_nodes()
{
	local cpu node

	load_module && [[ -d /sys/devices/system/node/node1 ]] || return
	grep 'pages=129 ' /proc/vmallocinfo | tee rings
	for cpu in 0 1; do
		node=$(sed -n 's/^.*node//p' <<<"$(echo /sys/devices/system/cpu/cpu$cpu/node*)")
		echo "CPU $cpu is on node $node"
		sed -i "0,/ N$node=129/{/ N$node=129/d}" rings
	done
	[[ ! -s rings ]]
}

in_guest_hotplug()
{
	local bytes cpu

	load_module && serves early bird && bytes=$(stat_of memory_bytes) || return
	start "$SKETCH_BIN" record -o run --events=mark
	await test -s run || return
	echo 1 >/sys/devices/system/cpu/cpu2/online && taskset -p 4 $$ && serves third cpu &&
		(($(stat_of memory_bytes) > bytes)) && echo from-the-third >/proc/sketch/mark || return
	stop_all
	sketch events run | grep from-the-third && ! pgrep -x sketchd/1 || return
	for cpu in {3..31}; do
		echo 1 >"/sys/devices/system/cpu/cpu$cpu/online" || return
	done
	await pgrep -x sketchd/1 && await grep -x state=running /proc/sketch/control &&
		taskset -p 80000000 $$ && serves late comer && (($(stat_of lost_ring) == 0)) &&
		grep -E ' path=early>bird count=(49|50) ' /proc/sketch/sketches
}

if [[ ${1-} == in-guest ]]; then
	enter_work_folder
	"in_guest_$2"
	exit
fi

spare_cpus() { scripts/vm -k 6.1 -m 1024 -a possible_cpus=240 -- "$0" in-guest spare_cpus; }
nodes() { scripts/vm --nodes -- "$0" in-guest nodes; }
hotplug() { scripts/vm -c 32 -a maxcpus=2 -t 900 -- "$0" in-guest hotplug; }

(($#)) || set -- spare_cpus nodes hotplug
scripts/build tests/selftests >&2 || exit
run_cases "$@"
finish
