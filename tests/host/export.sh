#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The otlp format against OpenTelemetry's schema, and the pprof format in "go tool pprof".
# shellcheck disable=SC2016,SC2086 # The dollars belong to jq, and a choice is a list of words.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

modules=$(scripts/setup --print otlp-modules) || bail_out "there is no OpenTelemetry schema"
captures=tests/captures
stacks=$captures/report/stack.sketch hostile=$captures/report/hostile.sketch
loop=$captures/real/node-redis.sketch old=$captures/v1.sketch
web=$captures/hosts/1/link.sketch db=$captures/hosts/2/link.sketch

consumer()
{
	PYTHONPATH=$modules /usr/bin/python3 tests/lib/exports.py "$sketch" "$@"
}

# otlp_has FILTER ARGUMENT...: values(KEY) lists the texts of an attribute.
otlp_has()
{
	"$sketch" export --format otlp "${@:2}" | jq -se '
		def values(key):
			[.. | objects | select(.key == key) | .. | .stringValue? // empty] | unique;
		def spans: [.[].resourceSpans[].scopeSpans[].spans[]];'"$1"
}

reads_a_pipe()
{
	cmp <("$sketch" export --format otlp <(cat "$loop") "$@") \
		<("$sketch" export --format otlp "$loop" "$@") &&
		otlp_has 'spans | length > 0' <(cat "$loop") "$@"
}

takes_the_time_of_its_file()
{
	cp "$old" "$dir/old" && touch -d @1700000000 "$dir/old" && otlp_has '
		(values("sketch.notes") | any(test("time of day is a guess"))) and
		(spans | all(.startTimeUnixNano | tonumber / 1e9 - 17e8 | . > -10 and . < 1))' \
		"$dir/old"
}

says_to_send_each_line()
{
	exits 0 resourceSpans export --format otlp $captures/services/row-lock.sketch &&
		grep "on $(wc -l <"$dir/out") lines; over HTTP, send each line" "$dir/err"
}

spares_a_terminal()
{
	script -qec "$sketch export $stacks --format pprof" /dev/null </dev/null >"$dir/out"
	(($? == 2 && $(wc -l <"$dir/out") == 1)) && grep 'is binary; send it to a file' "$dir/out"
}

"$sketch" import tests/imports/ftrace.txt -o "$dir/imported" >/dev/null
head -c $(($(stat -c %s "$loop") * 7 / 8)) "$loop" >"$dir/cut"

for files in $captures/services/{go-mutex,java-gc,many-queries,open-transaction}.sketch \
	$captures/services/{remote-peer,row-lock,worker-pool}.sketch \
	"$loop" "$hostile" "$old" "$web" "$web $db" "$dir/imported" "$dir/cut"; do
	check "otlp agrees with show: ${files//$dir\//}" consumer traces $files
done
check "otlp: choosing sketches" consumer choices "$loop"
check "otlp: ids differ between captures" consumer distinct $captures/hosts/?/*.sketch \
	$captures/report/plain-*.sketch
check "otlp: the wall clock and the host" consumer wall_clock "$web"
check "otlp: two hosts" consumer joined "$db" "$web"
check "otlp: a capture with no wall clock" takes_the_time_of_its_file
check "otlp: every quality of link" otlp_has \
	'values("sketch.link_quality") | contains(["guessed", "inferred", "seen"])' "$loop"
check "otlp: an old capture's links are not called seen" otlp_has \
	'values("sketch.link_quality") == ["unknown"]' "$old"
check "otlp: folded calls are counted" otlp_has '
	spans | map(select(.name == "work [folded]").attributes[]) |
	any(.key == "sketch.calls" and .value.intValue == "79")' \
	$captures/services/many-queries.sketch
check "otlp: losses" otlp_has 'values("sketch.notes") | any(test("folded_exemplars=9"))' "$loop"
check "otlp: --host" otlp_has 'values("host.name") == ["a\\x1b\"b"]' "$web" --host $'a\e"b'
check "otlp: a pipe" reads_a_pipe
check "otlp: a pipe, with --slowest" reads_a_pipe --slowest
check "otlp: several lines" says_to_send_each_line

shape=$("$sketch" show "$stacks" --json | jq '.shapes[0].shape')
for choice in --on-cpu --off-cpu "--off-cpu --no-idle" --wall "--comm postgres" "--shape $shape"; do
	check "pprof has the shares of flame ${choice/$shape/ID}" consumer profile "$stacks" $choice
done
check "pprof has the shares of flame, with odd names" consumer profile "$hostile" --wall
for choice in --on-cpu --wakers --slow-vs-fast; do
	check "pprof has the stacks of folded $choice" consumer stacks "$stacks" $choice
done
check "pprof: a terminal" spares_a_terminal

while IFS='|' read -r message words; do
	check "refused: $words" exits 2 "$message" export --format $words
done <<-EOF
	has no stacks; 'sketch record --stacks'|pprof $web
	has no on-cpu time of that choice|pprof $stacks --comm nobody
	no sketch to export|otlp $captures/causes/neighbour.sketch
	no sketch of that choice|otlp $web --where latency>1h
	no sketch 7 in|otlp $web --sketch 7
	bad condition|otlp $web --where slow
	knows no clusters|otlp $web --where cluster=1
	give --where or --slowest|otlp $web --where tier=front --slowest
	--host names one host|otlp $web $db --host a
	--off-cpu goes with --format folded or pprof|otlp $web --where tier=front --off-cpu
	--where goes with --format folded, otlp or pprof|dot $web --where tier=front
	--slowest goes with --format dot or otlp|pprof $stacks --slowest
	more than one FILE goes with --format otlp|jsonl $web $db
EOF
finish
