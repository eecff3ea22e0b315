# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What tests and benchmarks use to start, await and end their workloads, and to load the module.

cgroups=/sys/fs/cgroup
started=()

# A pipe that nobody writes to.
exec {silent_pipe}<> <(:)

is_guest()
{
	[[ ${SKETCH_KERNEL-} && -d /run/job ]]
}

sketch()
{
	"$SKETCH_BIN" "$@"
}

unload_module()
{
	! is_guest || [[ ! -d /sys/module/sketch ]] || rmmod sketch
}

# load_module [PARAMETER...]: afresh.
# shellcheck disable=SC2120
load_module()
{
	is_guest || { echo 'the module is loaded only in guests' >&2; return 1; }
	unload_module && insmod "$SKETCH_KO" "$@"
}

# pause SECONDS: with no new process, which would be traced as work.
pause()
{
	read -rt "$1" -u "$silent_pipe" || true
}

# await COMMAND...: try it every $poll seconds, for $patience seconds.
await()
{
	local deadline=$((SECONDS + ${patience:-30}))

	until "$@"; do
		((SECONDS < deadline)) || { echo "gave up on: $*"; return 1; }
		pause "${poll:-0.1}"
	done
}

# start COMMAND...: in the background, until stop_all.
start()
{
	"$@" &
	started+=($!)
}

# run_in CGROUP COMMAND...: replace this shell. The cgroup is made if need be.
run_in()
{
	mkdir -p "$cgroups/$1" && echo $BASHPID >"$cgroups/$1/cgroup.procs" && exec "${@:2}"
}

# start_in CGROUP COMMAND...
start_in()
{
	start run_in "$@"
}

# Another host: a network namespace behind a veth pair. This end is 192.0.2.1, and that 192.0.2.2.
add_host()
{
	modprobe -a veth sch_netem
	ip netns add other
	ip link add near type veth peer name far netns other
	ip address add 192.0.2.1/24 dev near
	ip link set near up
	ip -n other address add 192.0.2.2/24 dev far
	ip -n other link set far up
	ip -n other link set lo up
}

# stop_all [SIGNAL]: the youngest first, so that no server outlives its back end.
# shellcheck disable=SC2120
stop_all()
{
	local i

	for ((i = ${#started[@]} - 1; i >= 0; i--)); do
		kill "-${1:-TERM}" "${started[i]}" || true
		wait "${started[i]}" || true
	done 2>/dev/null
	started=()
}

# listens PID PORT: something in that process's network namespace does.
listens()
{
	grep -qsE ":$(printf %04X "$2") 0+:0000 0A" "/proc/$1/net/"tcp{,6}
}

has_ended()
{
	! kill -0 "$1" 2>/dev/null
}

# ended_or PID COMMAND...: the process has ended, or the command succeeds.
ended_or()
{
	has_ended "$1" || "${@:2}"
}

# await_start COMMAND...: until it says that what was started last is ready. Fails if that ends.
await_start()
{
	patience=200 await ended_or "${started[-1]}" "$@" && ! has_ended "${started[-1]}"
}

await_port()
{
	await_start listens "${started[-1]}" "$1"
}

# A test may define this again, to undo what it changed.
clean_up() { :; }

leave_work_folder()
{
	stop_all
	clean_up
	cd / && rm -rf "$work"
	unload_module
}

# Move to a new folder, $work. At exit, it goes, with the workloads and the module.
enter_work_folder()
{
	work=$(mktemp -d) && chmod 755 "$work" && cd "$work" || exit
	trap leave_work_folder EXIT
}

stat_of()
{
	sed -n "s/^$1=//p" /proc/sketch/stats
}
