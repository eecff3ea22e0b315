#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One planted fault of each cause. "sketch why" promises to name 95%, and guests share a busy
# machine, so a case that fails is staged once more; tests/bench/causes gives the true share.
cd "$(dirname "$0")/../.." || exit

incidents=tests/scenarios/incidents
cases=(idle affinity affinity.control quota neighbour saturation idle-cpu lock lock.control
	priority-inversion slow-stage slow-stage.control herd tcp-delay disk memory straggler
	sleepy-lock+quota)

# stage SEED CASE...
stage()
{
	scripts/vm -c 3 -t 900 -o "$dir" -- $incidents/run -n "$@" >&2
}

dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
scripts/build tests/bench >&2 && stage 1 "${cases[@]}" || exit
$incidents/judge "$dir" "${cases[@]}" >"$dir/first"
mapfile -t failed < <(awk '/^not ok/ { print $4 }' "$dir/first")
if ((${#failed[@]})); then
	grep -v '^ok' "$dir/first" | sed 's/^/# first try: /'
	stage 2 "${failed[@]}" || exit
fi
# A flood needs a rate that a slow guest cannot reach by the clock, so this one counts instructions.
scripts/vm -i -c 1 -t 900 -o "$dir" -- $incidents/run -n 3 chatter >&2 || exit
$incidents/judge "$dir" "${cases[@]}" chatter
