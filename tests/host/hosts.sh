#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Joining and exporting the two hosts' captures in tests/captures/hosts. In "link", 45 requests
# cross a link with a delay of 30 ms; in "inbox", each of 30 lies unread for 150 ms.
# shellcheck disable=SC2016
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

# shellcheck source=tests/fleet/checks.sh
. tests/fleet/checks.sh

web=$captures/1/link.sketch db=$captures/2/link.sketch old=tests/captures/v1.sketch

in_any_order()
{
	cmp <("$sketch" show "$web" "$db") <("$sketch" show "$db" "$web")
}

path_crosses_the_link()
{
	both show link --slowest --json | jq -e --arg path "$path" '
		.sketches[] | select(.path == $path) |
		([.critical_path[].duration_ns] | add) == .latency_ns and
		([.critical_path[] | select(.state == "network").duration_ns] | add) >= 30e6 and
		any(.critical_path[]; .tier == "store@db") and all(.slices[]; .tid < 4194304)'
}

# joined CONDITION FILE...
joined()
{
	"$sketch" show --json "${@:2}" | jq -e "$1"
}

survives_a_cut()
{
	head -c $(($(stat -c %s "$db") / 2)) "$db" >"$dir/cut"
	joined '(.complete | not) and .calls.joined < 45 and ([.calls[]] | add) == 45' \
		"$web" "$dir/cut" 2>"$dir/err" && grep 'cut is cut short' "$dir/err"
}

export_agrees_with_show()
{
	"$sketch" export "$1" --format jsonl --host 'a "b"' | jq -se --slurpfile shown <(
		"$sketch" show "$1" --json) '
		all(.host == "a\\x20\"b\"") and last.type == "capture" and
		(map(select(.whole == 1)) | length > 20 and [length, (map(.latency_ns) | add)] ==
			($shown[0].shapes | [(map(.count) | add), (map(.total_ns) | add)]))'
}

check_slow_link 30
check_slow_reader 150
check "the order of the files does not matter" in_any_order
check "the critical path crosses the link" path_crosses_the_link
check "captures of different times join nothing" joined '
	.calls.joined == 0 and .calls.unmatched == 45 and .hosts[1].clock.source == "wall" and
	(.hosts[1].clock | has("uncertainty_ns") | not)' "$web" "$captures/2/inbox.sketch"
check "a capture with no host is named after its file" joined '
	.calls.joined == 45 and .hosts[1].name == "v1.sketch" and .hosts[1].clock.source == "start" and
	any(.shapes[]; .count == 25)' "$web" "$db" "$old"
check "a capture that is cut short" survives_a_cut
check "two captures of one host" refuses 'same host' \
	"$sketch" show "$web" "$captures/1/inbox.sketch"
check "one old capture twice" refuses 'same host' "$sketch" why "$old" "$old"
check "a missing file" refuses 'cannot open' "$sketch" show "$web" "$dir/none"
check "a pid, with several hosts" refuses 'one host' both why link --pid 1
check "a pipe, which why cannot read twice" refuses 'plain file' "$sketch" why "$web" <(cat "$db")
check "export agrees with show" export_agrees_with_show "$web"
check "export of an old capture" export_agrees_with_show "$old"
check "export with no host name" refuses 'give --host' "$sketch" export "$old" --format jsonl
check "export with an empty host name" refuses 'bad --host' \
	"$sketch" export "$web" --format jsonl --host ''
finish
