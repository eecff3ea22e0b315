#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two linked guests whose clocks differ, with faults planted on one of them or between them.
# Given a folder, it leaves the captures there.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

# shellcheck source=tests/fleet/checks.sh
. tests/fleet/checks.sh

captures=${1:-$dir/captures}
scripts/build tests/fleet || exit
check "both guests record" scripts/vm -c 1 -m 512 -t 900 --pair 5 -o "$captures" -- tests/fleet/record

check "requests are joined as logged" joins_as_logged healthy
check "the clocks are as logged" clocks_are_as_logged healthy
check_slow_link 100
check_slow_reader 400
check "a slow remote tier: show gives it the delay" holds show tier '
	mean("store@db") >= 400 and mean("[net:web:db]") < 100 and mean("back@db") < 100'
check "a slow remote tier: why names it" holds why tier '
	.findings[0].cause == "slow-stage" and .findings[0].culprit == "store@db" and
	all(.findings[]; .cause != "network")'
# 100 kB each way at 20 Mbit/s take 80 ms, of which the hosts' own work hides some.
check "large messages on a narrow link are the network's time" holds show bulk '
	.calls.joined == 18 and mean("[net:web:db]") >= 60 and
	mean("[net:web:db]") > mean("front@web") + mean("back@db")'
check "a crowded host is judged by its own CPUs" holds why crowd '
	.findings[0].cause == "neighbour" and .findings[0].culprit == "hog@db" and
	all(.findings[]; .cause != "idle-cpu" and .cause != "affinity")'
check "a victim is followed into the other host" holds why crowd '
	.findings[0].cause == "neighbour" and .findings[0].culprit == "hog@db"' --comm front
# Two lanes of the three are translated.
check "translated connections are joined" holds show translated '
	.calls.joined == 30 and .calls.unmatched == 0 and .unjoined_requests == 0 and shape.count == 30'
check "and as logged" joins_as_logged translated
finish
