#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tap misses none of the engine's input: a replay gives what the module itself did.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

built=$(scripts/setup --print build)/real
run=$dir/8

records()
{
	local module

	module=$(tests/replay/build-module) &&
		bash -c '. scripts/lib/all.sh; build_user x86_64 tests/bench/real tools musl' &&
		scripts/vm -m 3072 -o "$dir" -- env "SKETCH_KO=$module" \
			tests/bench/real/record-links musl 8:64
}

replays()
{
	"$built/replay" "$run".{input,sketch} >"$run.replayed"
}

# Each request's id, path, latency and accounts.
requests_in()
{
	"$sketch" export "$1" --format jsonl | jq -c 'select(.path // "" | startswith("load>"))' | sort
}

has_the_same_requests()
{
	requests_in "$run.sketch" >"$dir/live" && (($(wc -l <"$dir/live") >= 64)) &&
		requests_in "$run.replayed" | diff "$dir/live" -
}

has_the_same_score()
{
	"$built/score" "$run".{sketch,log} | tee "$dir/live" | grep '^64 ' &&
		"$built/score" "$run".{replayed,log} | diff "$dir/live" -
}

run_cases records replays has_the_same_requests has_the_same_score
finish
