#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One planted fault of each cause, each staged once. Given a folder, it leaves the captures there,
# as tests/captures/causes has them: all but the flood's, which takes megabytes.
cd "$(dirname "$0")/../.." || exit

incidents=tests/scenarios/incidents
cases=(idle affinity affinity.control quota neighbour saturation idle-cpu lock lock.control
	priority-inversion slow-stage slow-stage.control herd tcp-delay disk memory straggler
	sleepy-lock+quota)

dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
scripts/build tests/bench >&2 || exit
scripts/vm -c 3 -t 900 -o "$dir" -- $incidents/run -n 1 "${cases[@]}" >&2 || exit
[[ ! ${1-} ]] || install -m 644 "$dir"/*.{sketch,facts} "$1" || exit
# A flood needs a rate that a slow guest cannot reach by the clock, so this one counts instructions.
scripts/vm -i -c 1 -t 900 -o "$dir" -- $incidents/run -n 3 chatter >&2 || exit
$incidents/judge "$dir" "${cases[@]}" chatter
