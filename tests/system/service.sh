#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The unit under a real systemd: commands get an answer beside it, and it leaves nothing behind.
# Arguments name the cases to run.
# shellcheck disable=SC2119
cd "$(dirname "$0")/../.." || exit
if [[ ${1-} != in-guest ]]; then
	scripts/build tests/selftests >&2 || exit
	exec scripts/vm -t 1800 -- tests/system/service.sh in-guest "$@"
fi
shift
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh
# shellcheck source=tests/lib/workload.sh
. tests/lib/workload.sh
patience=120 poll=0.5 workloads=$SKETCH_BUILD/selftests/workloads
units=/run/systemd/system

# systemd is process 1 of a namespace of its own, and starts nothing by itself.
boot()
{
	mkdir -p /opt/sk/{bin,share/sketch} $units/sketch.service.d /run/modprobe.d
	cp "$SKETCH_BIN" /opt/sk/bin && cp scripts/package/service-module /opt/sk/share/sketch
	sed 's|@PREFIX@|/opt/sk|g' "${SKETCH_UNIT:-scripts/package/sketch.service.in}" >$units/sketch.service
	printf '[Unit]\nDefaultDependencies=no\n' | tee $units/empty.target >$units/sketch.service.d/alone.conf
	echo "install sketch insmod $SKETCH_KO" >/run/modprobe.d/sketch.conf
	container=other unshare --pid --fork --kill-child --mount-proc --cgroup \
		/usr/lib/systemd/systemd --unit=empty.target --log-target=null &
	namespace=$!
	await test -S /run/systemd/private
}

clean_up()
{
	kill -KILL "$namespace"
}

unit()
{
	nsenter -at "$(pgrep -P "$namespace")" systemctl "$@" sketch
}

control_has()
{
	grep -qsx "$1" /proc/sketch/control
}

is_unloaded()
{
	[[ ! -d /sys/module/sketch ]]
}

start_service()
{
	unit start && await control_has budget=2
}

after_case()
{
	stop_all KILL
	unit stop
	unload_module
}

names_the_lock()
{
	local try named=0

	start "$workloads/waiters" mutex
	for try in {1..10}; do
		! sketch why --json >answer 2>said || ! grep -q 'budget of 2% is suspended' said ||
			! jq -e '.coverage == 1 and any(.findings[]; .cause == "lock")' answer ||
			named=$((named + 1))
		echo "$try: $(jq -c '[.coverage, .findings[].cause]' answer)"
		pause 1
	done
	echo "# the lock was named $named times of 10"
	((named == 10)) && control_has budget=2
}

on_a_quiet_host()
{
	start_service && names_the_lock
}

on_a_saturated_host()
{
	start_service || return
	start dd if=/dev/zero of=/dev/null bs=1
	start dd if=/dev/zero of=/dev/null bs=1
	await control_has state=paused && names_the_lock && await control_has state=paused
}

# is_sampling: the timers that take stacks are running.
is_sampling()
{
	grep -q on_sample_timer /proc/timer_list
}

a_hold_ends_with_a_suspension_or_a_kill()
{
	local recorder

	start_service || return
	start dd if=/dev/zero of=/dev/null bs=1
	start "$SKETCH_BIN" record -o held --stacks
	recorder=${started[-1]}
	await test -s held && pause 3 && control_has state=running && is_sampling || return
	kill -STOP "$recorder" && patience=20 await control_has state=paused && pause 2 && ! is_sampling &&
		kill -CONT "$recorder" && await control_has state=running && await is_sampling &&
		pause 1 && kill -INT "$recorder" && wait "$recorder" &&
		sketch show held --json | jq -e '.complete and .coverage > 0 and .coverage < 1' || return
	start "$SKETCH_BIN" why -d 100s
	await grep -q 'suspended by a reader' /proc/sketch/summary && kill -KILL "${started[-1]}" &&
		patience=20 await control_has state=paused
}

stopping_unloads_what_it_loaded()
{
	start_service && unit stop && is_unloaded
}

so_does_being_killed()
{
	start_service && unit kill -s KILL --kill-who=main && patience=20 await is_unloaded
}

a_module_in_use_is_stopped_instead()
{
	start_service && unit stop 9</proc/sketch/stream && control_has state=stopped &&
		start_service && unit stop && is_unloaded
}

a_module_that_was_there_keeps_its_budget()
{
	load_module && echo budget=50 >/proc/sketch/control && start_service && unit stop &&
		control_has budget=50 && start_service && unit kill -s KILL --kill-who=main &&
		patience=20 await control_has budget=50
}

(($#)) || set -- stopping_unloads_what_it_loaded so_does_being_killed a_module_in_use_is_stopped_instead \
	a_module_that_was_there_keeps_its_budget on_a_quiet_host on_a_saturated_host \
	a_hold_ends_with_a_suspension_or_a_kill
boot || bail_out 'systemd did not start'
enter_work_folder
run_cases "$@"
finish
