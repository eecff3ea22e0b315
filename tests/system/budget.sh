#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Under budget=2, planted faults are still named, also beside a flood of system calls that forces
# pauses. The guest counts instructions, so that attaching costs what it would on hardware.
cd "$(dirname "$0")/../.." || exit
incidents=tests/scenarios/incidents
cases=(affinity quota lock lock.control)

if [[ ${1-} == flooded ]]; then
	while "$SKETCH_BUILD/bench/ops" syscall 2000000; do :; done >/dev/null &
	exec $incidents/run -n -b 2 1 quota lock
fi

# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh
dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
scripts/build tests/bench >&2 || exit
scripts/vm -i -t 3600 -o "$dir" -- $incidents/run -n -b 2 1 "${cases[@]}" >&2 || exit
# Two busy CPUs take turns on one clock there, so that each is charged for the other's work.
scripts/vm -i -c 1 -t 3600 -o "$dir/flooded" -- tests/system/budget.sh flooded >&2 || exit

# names CAUSE: in the flooded capture of that case, which was traced only in windows.
names()
{
	"$SKETCH_BIN" why "$dir/flooded/$1.sketch" | tee /dev/stderr | grep -q 'Partial coverage' &&
		"$SKETCH_BIN" why "$dir/flooded/$1.sketch" --json |
		jq -e --arg cause "$1" '.coverage > 0 and .coverage < 0.5 and
			any(.findings[]; .cause == $cause)'
}

faults_are_named() { $incidents/judge "$dir" "${cases[@]}"; }
a_quota_is_named_from_windows() { names quota; }
a_lock_is_named_from_windows() { names lock; }

for capture in "$dir"/{,flooded/}*.sketch; do
	echo "# ${capture#"$dir"/}: coverage $("$SKETCH_BIN" why "$capture" --json | jq .coverage)"
done
run_cases faults_are_named a_quota_is_named_from_windows a_lock_is_named_from_windows
finish
