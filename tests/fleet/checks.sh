# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# What the tests of several hosts share. $captures holds what tests/fleet/record left: the
# folder 1 for the host "web", and 2 for "db".

# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh
captures=tests/captures/hosts

# refuses PATTERN COMMAND...: as bad input, and with nothing on standard output.
refuses()
{
	"${@:2}" >"$dir/out" 2>"$dir/err"
	(($? == 2)) && cat "$dir/err" && grep -qe "$1" "$dir/err" && [[ ! -s $dir/out ]]
}

# both COMMAND RUN [OPTION...]
both()
{
	"$sketch" "$1" "$captures"/[12]/"$2.sketch" "${@:3}"
}

path='client@web>front@web>[net:web:db]>back@db>store@db'

# holds COMMAND RUN CONDITION [OPTION...]: of the JSON. mean(NAME) is a stage's true latency, in ms.
holds()
{
	both "$1" "$2" --json "${@:4}" | jq -e --arg path "$path" '
		def shape: .shapes[] | select(.path == $path);
		def mean($name): shape | (.tiers[] | select(.name == $name).true_ns) / .count / 1e6;
		'"$3" || { both "$1" "$2"; false; }
}

# Each request that "client" logged must be in one sketch with the work that "back" logged for it.
joins_as_logged()
{
	local id

	"$sketch" export "$captures/1/$1.sketch" --format jsonl |
		jq -r 'select(.path // "" | startswith("client>front>[remote")).sketch' >"$dir/ids"
	while read -r id; do
		# The ids of the second host by name have this bit set.
		both show "$1" --json --sketch $((id ^ 1 << 54))
	done <"$dir/ids" | jq -r --arg path "$path" '
		(.hosts[] | select(.name == "web").clock) as $web |
		.sketches[] | select(.path == $path) |
		first(.slices[] | select(.tier == "client@web")) as $client |
		first(.slices[] | select(.tier == "back@db" and (.flags | index("response")))) as $back |
		[$client.tid, .start_ns + $web.offset_ns + (.start_ns - $web.at_ns) * $web.drift_ppm / 1e6,
		 $back.tid, $back.until_ns] | @tsv' >"$dir/joined"
	awk '
		function logged(side, tid, ns,  n) {
			for (n = 0; (side, n) in thread; n++)
				if (thread[side, n] == tid && from[side, n] <= ns && ns <= until[side, n])
					return n
			return -side
		}
		FNR == 1 { side++ }
		side < 3 { thread[side, $1] = $2; from[side, $1] = $3; until[side, $1] = $4; all += side == 1 }
		side == 3 && logged(1, $1, $2) != logged(2, $3, $4) { wrong++; next }
		side == 3 && !seen[logged(1, $1, $2)]++ { right++ }
		END {
			printf "# %d of %d requests joined as logged, %d wrongly\n", right, all, wrong
			exit !(all && right >= 0.99 * all && !wrong)
		}' "$captures"/[12]/"$1.log" "$dir/joined"
}

# The logs bound the offset too: "back" had each request while "client" waited for it.
clocks_are_as_logged()
{
	local bounds

	bounds=$(awk '
		NR == FNR { from[$1] = $3; until[$1] = $4; next }
		FNR == 1 || from[$1] - $3 > least { least = from[$1] - $3 }
		FNR == 1 || until[$1] - $3 < most { most = until[$1] - $3 }
		END { printf "[%.0f, %.0f]", least, most }' "$captures"/[12]/"$1.log")
	both show "$1" --json | jq -er --argjson logged "$bounds" '
		.hosts[] | select(.name == "web").clock | debug |
		select(.source == "messages" and .offset_ns > 5e9 and .wall_offset_ns > 5e9 and
		       .offset_ns + .uncertainty_ns >= $logged[0] and
		       .offset_ns - .uncertainty_ns <= $logged[1]) |
		"# offset \(.offset_ns) +/- \(.uncertainty_ns) ns; the logs allow \($logged)"'
}

# check_slow_link MS: three calls in ten or more open a connection, and so cross the link twice.
# The upper bounds here and below allow for guests that stand still on a busy machine.
check_slow_link()
{
	check "a slow link: requests are joined as logged" joins_as_logged link
	check "a slow link: the clocks are as logged" clocks_are_as_logged link
	check "a slow link: show gives it the delay" holds show link "$1"' as $ms |
		mean("[net:web:db]") >= 1.3 * $ms and .links[0].min_ns >= $ms * 1e6 and
		mean("back@db") + mean("store@db") < $ms / 1.5 and mean("front@web") < $ms / 1.5'
	check "a slow link: why names it" holds why link '
		.findings[0].cause == "network" and .findings[0].object == "web to db" and
		all(.findings[]; .cause != "slow-stage")'
}

# check_slow_reader MS
check_slow_reader()
{
	check "a late reader: show gives it the delay, and not the link" holds show inbox "$1"' as $ms |
		mean("back@db") >= 0.9 * $ms and mean("[net:web:db]") < $ms / 4'
	check "a late reader: why names it" holds why inbox '
		.findings[0].cause == "slow-stage" and .findings[0].culprit == "back@db" and
		(.findings[0].next | startswith("Add workers")) and all(.findings[]; .cause != "network")'
}
