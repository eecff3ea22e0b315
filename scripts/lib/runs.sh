# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# For scripts/ab: record runs on the running kernel, and undo whatever that changes.
# Each change is noted before it is made, so that a signal cannot fall in between.

control=/proc/sketch/control
undo=() module_undo='' loaded='' scratch='' child=''

check_paths()
{
	local word

	for word; do
		[[ $word != /* || $(realpath -ms "${word%%=*}") =~ ^/(proc/)?sys/ ]] ||
			die "${word%%=*} is not under /proc/sys or /sys"
	done
}

# Run a command in a process group of its own. The shell takes signals only while it waits.
supervise()
{
	local status=0

	set -m
	"$@" </dev/null &
	child=$!
	set +m
	wait "$child" || status=$?
	end_child
	return $status
}

# What one run leaves behind would disturb the next.
end_child()
{
	[[ $child ]] || return 0
	kill -TERM -- "-$child" 2>/dev/null || true
	wait "$child" 2>/dev/null || true
	child=
}

# old_value PATH VALUE: what to write to PATH to take VALUE back.
old_value()
{
	local text

	text=$(cat "$1") || return
	if [[ $1 == *sched[/_]features ]]; then
		grep -owE "(NO_)?${2#NO_}" <<<"$text"
	elif [[ $text == *$'\n'* ]]; then
		return 1
	elif [[ $1 != /proc/* && $text =~ [[\(]([^][\ \(\)]+)[]\)] ]]; then
		# A menu, with the present choice in brackets.
		echo "${BASH_REMATCH[1]}"
	else
		echo "$text"
	fi
}

# Apply a side's settings, and set $prefix.
enter_side()
{
	local -n settings=$1
	local word path old words

	prefix=()
	for word in "${settings[@]}"; do
		path=${word%%=*}
		if [[ $path == prefix ]]; then
			read -ra words <<<"${word#*=}"
			prefix+=("${words[@]}")
			continue
		fi
		old=$(old_value "$path" "${word#*=}") ||
			die "cannot tell how to restore $path, so it is left alone"
		undo=("$path=$old" "${undo[@]}")
		echo "${word#*=}" >"$path" || { undo=("${undo[@]:1}"); die "cannot set $word"; }
	done
}

leave_side()
{
	local word status=0

	for word in "${undo[@]}"; do
		echo "${word#*=}" >"${word%%=*}" || { say "could not restore $word"; status=2; }
	done
	undo=()
	return $status
}

prepare_module()
{
	local module=${SKETCH_KO:-$top/kmod/sketch.ko}

	if [[ -e $control ]]; then
		module_undo=$(sed -n 's/^state=stopped/stop/p; /^mode=/p' $control)
		! grep -E '^(pid|cgroup|comm|budget)=.*[^0.]' $control >&2 ||
			say "those settings of the module apply to every run"
	else
		[[ ${SKETCH_KO-} ]] || make -s -C "$top" >&2 || die "the module does not build"
		loaded=1
		insmod "$module" || { loaded=''; die "cannot load $module"; }
	fi
	echo "mode=$mode start" >$control || die "cannot set the module's mode"
}

restore()
{
	end_child
	leave_side || true
	[[ ! $module_undo ]] || echo "${module_undo//$'\n'/ }" >$control || true
	[[ ! $loaded ]] || rmmod sketch || true
	[[ ! $scratch ]] || rm -rf "$scratch"
	module_undo='' loaded='' scratch=''
}

restore_on_exit()
{
	local signal

	trap 'trap "" HUP INT QUIT PIPE TERM; restore' EXIT
	for signal in HUP INT QUIT PIPE TERM; do
		# shellcheck disable=SC2064
		trap "exit $((128 + $(kill -l $signal)))" $signal
	done
}

# record_run SIDE: into $scratch, since writing to a guest's shared folder would disturb the run.
record_run()
{
	local status=0

	rm -f "$scratch"/*
	enter_side "$1"
	supervise "$reader" record -o "$scratch/capture" -- "${prefix[@]}" "${workload[@]}" \
		&>"$scratch/log" || status=$?
	leave_side
	# A workload that fails is often fast, and must not win.
	if ((status)) || grep -qaE 'sketch: .* (exited with status|was ended by signal) [0-9]+$' \
		"$scratch/log"; then
		tail "$scratch/log" >&2
		die "the workload failed on side ${1^}"
	fi
}

# record_runs RUN...: each is a side and a number, such as a-01.
record_runs()
{
	local run side

	((EUID == 0)) || die "--here needs root"
	scratch=$(mktemp -d -t sketch-ab.XXXXXX)
	prepare_module
	# A first run fills caches, and is thrown away.
	for side in a b; do
		[[ $* != *$side-* ]] || record_run $side
	done
	for run; do
		say "run $run"
		record_run "${run%-*}"
		cp "$scratch/capture" "$out/$run.sketch"
		cp "$scratch/log" "$out/$run.log"
	done
}
