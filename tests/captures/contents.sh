# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# What the samples hold, for tests/host/reader.sh. The script "record" made them in a 6.12 guest.

hostile='n\x1b[1m"&\x5c\xffp'
calls_path=$(jq -n --arg name "$hostile" '"asker>relay>" + $name')

check "v1: opens whole" holds '.complete and .losses == {} and .cpus == 2 and .arch == "x86_64" and
	([.shapes[].count] | add) == 27' "$good"
check "v1: the calls" holds ".shapes[0] | .path == $calls_path and .count == 25 and
	.slowest == \"16\" and [.tiers[].caller] == [null, \"asker\", \"relay\"]" "$good"
check "v1: latencies" holds '.shapes[0] | (.p50_ns / 1e5 | round) == 319 and
	([.tiers[].true_ns] | add) == .total_ns and (.tiers[2].sleep_ns / 25e6 | round) == 20' "$good"
check "v1: vectors" holds '.shapes[0].tiers | [.[].vector.write] == [25, 50, 25] and
	.[2].vector.clock_nanosleep == 25' "$good"
check "v1: one shape's slowest" holds '[.sketches[] | .latency_ns] | length == 3 and
	. == (sort | reverse)' "$good" --slowest --shape 428955629
check "v1: tree" holds '.sketches[0].slices | [.[].depth] == [0, 1, 2, 3] and
	[.[].tid] == [175, 177, 176, 177] and .[3].flags == ["reply"]' "$good" --sketch 16
check "v1: critical path" holds '.sketches[0] | .id == "16" and
	([.critical_path[].duration_ns] | add) == .latency_ns and
	(.critical_path | max_by(.duration_ns) | .tid == 176 and .kind == "timer")' "$good" --slowest
check "v1: critical path as text" exits 0 '20.2 ms  34% .* blocked (sleep, timer)' \
	show "$good" --sketch 16
check "v1: shapes are plain text" is_plain_text
check "v1: sketches are plain text" is_plain_text --slowest
check "v1: tier graph" draws 'n\x1b[1m&quot;&amp;\x5c\xffp'
check "v1: one sketch drawn" draws 'blocked on timer' --slowest

# v1-facts.sketch is the same workload as release 0.1.0 recorded it, with queues and facts.
released=tests/captures/v1-facts.sketch
check "0.1.0: opens whole" holds ".complete and .coverage == 1 and
	([.shapes[].count] | add) == 27 and .shapes[0].path == $calls_path" "$released"
check "0.1.0: is diagnosed" exits 0 'slow-stage: n.x1b' why "$released"
for command in clusters sched stats use mine; do
	check "0.1.0: $command reads it" exits 0 '"complete": true' $command "$released" --json
done

# The first release did not count calls. Its client made 45 requests, each through every tier.
check "v1: calls are counted" holds '.shapes[0] | [.tiers[].calls] == [0, 45, 45]' \
	tests/captures/hosts/1/link.sketch

# v2.sketch is the same workload again, in format version 2.
deltas=tests/captures/v2.sketch
check "v2: is of that version" test "$(od -An -j8 -N1 -tu1 "$deltas" | xargs)" = 2
check "v2: opens whole" holds '.complete and .coverage == 1 and ([.shapes[].count] | add) == 27' \
	"$deltas"
check "v2: the calls" holds ".shapes[0] | .path == $calls_path and .count == 25 and
	[.tiers[].vector.write] == [25, 50, 25] and .tiers[2].vector.clock_nanosleep == 25" "$deltas"
check "v2: latencies" holds '.shapes[0] | (.p50_ns / 1e5 | round) == 309 and
	([.tiers[].true_ns] | add) == .total_ns and (.tiers[2].sleep_ns / 25e6 | round) == 25' "$deltas"
check "v2: critical path" holds '.sketches[0] | [.slices[].tid] == [179, 181, 180, 181] and
	([.critical_path[].duration_ns] | add) == .latency_ns and
	(.critical_path | max_by(.duration_ns) | .tid == 180 and .kind == "timer")' "$deltas" --slowest
check "v2: is diagnosed" exits 0 'slow-stage: n.x1b' why "$deltas"
for command in clusters sched stats use mine; do
	check "v2: $command reads it" exits 0 '"complete": true' $command "$deltas" --json
done
