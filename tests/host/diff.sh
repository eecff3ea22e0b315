#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch diff" over several sides and loads, and on traces that lack wake-ups.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

# trace SEED DELAY_US WAKEUPS: a thread that waits so long for an idle CPU, 50 times.
trace()
{
	awk -v seed="$1" -v delay="$2" -v wakeups="$3" 'function line(us, task, text) {
		printf "%s [000] %.6f: %s\n", task, seed + us / 1e6, text
	}
	BEGIN {
		for (at = 0; at < 50 * 100000; at += 100000) {
			if (wakeups)
				line(at, "idle-0", "sched_wakeup: app:7 [120] CPU:000")
			line(at + delay, "idle-0", "sched_switch: swapper/0:0 [120] R ==> app:7 [120]")
			if (wakeups)
				line(at + delay + 400, "app-7", "sched_wakeup: hog:8 [120] CPU:000")
			line(at + delay + 500, "app-7", "sched_switch: app:7 [120] R ==> hog:8 [120]")
			line(at + delay + 900, "hog-8", "sched_switch: hog:8 [120] S ==> app:7 [120]")
			line(at + delay + 999, "app-7", "sched_switch: app:7 [120] S ==> swapper/0:0 [120]")
		}
	}'
}

# runs PREFIX DELAY_US [WAKEUPS]
runs()
{
	mkdir -p "$dir/${1%/*}"
	for run in {1..8}; do
		trace $((++seed)) "$2" "${3-1}" >"$dir/trace"
		"$sketch" import "$dir/trace" -o "$dir/$1-$run" &>/dev/null || bail_out "cannot import"
	done
}

sweep()
{
	"$sketch" diff --sweep "$dir"/{2,16}/a-* --vs "$dir"/{16,2}/b-* --vs "$dir"/{2,16}/c-* "$@"
	(($? == 1))
}

each_side_at_each_load()
{
	sweep --json | jq -e '.verdict == "worse" and (.comparisons | map([.load, .side, .verdict])) ==
		[["2", "B", "same"], ["2", "C", "same"], ["16", "B", "same"], ["16", "C", "worse"]]'
}

table_agrees_with_itself()
{
	sweep --about base --about "$(printf 'long%.0s' {1..30})" --about $'two\nlines' >"$dir/table"
	cat "$dir/table"
	! grep -E '.{73}' "$dir/table" && grep -x 'verdict: worse (B same, C worse)' "$dir/table" &&
		grep -F 'two\x0alines' "$dir/table" &&
		awk '$1 == 16 { base = $4 }
			base && $1 == "C" && $NF == "worse" {
				found = ($3 / base - $5) ^ 2 < 1e-3 && (100 * ($5 - 1) - $6) ^ 2 < 1
			}
			END { exit !found }' "$dir/table"
}

missing_wakeups_are_not_the_same()
{
	"$sketch" diff "$dir"/blind/a-* --vs "$dir"/blind/b-* --json | tee /dev/stderr |
		jq -e '.verdict == "undecided" and (.reason | test("unknown")) and
			([.scheduler[], .totals[]] | all(.figure | test("wakeup") | not))'
}

seed=100
runs 2/a 100 && runs 2/b 100 && runs 2/c 100
runs 16/a 200 && runs 16/b 200 && runs 16/c 400
runs blind/a 100 0 && runs blind/b 10000 0

check "each side is compared at each load" each_side_at_each_load
check "the table fits, and agrees with itself" table_agrees_with_itself
check "without wake-ups, a hundredfold delay is undecided" missing_wakeups_are_not_the_same
check "a side that lacks a load" exits 2 'side B has no capture in a folder named 16' \
	diff --sweep "$dir"/{2,16}/a-* --vs "$dir"/2/b-*
check "an empty side" exits 2 'needs captures' diff "$dir"/2/a-* --vs --vs "$dir"/2/b-*
check "a bad margin" exits 2 'needs a percentage' diff "$dir"/2/a-* --vs "$dir"/2/b-* --margin x
finish
