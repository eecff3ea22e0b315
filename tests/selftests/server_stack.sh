#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Debian's ab, nginx, redis and PostgreSQL, unchanged, around a small application.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"
parts=$here/stack
# shellcheck source=tests/scenarios/stack/servers.sh
. "$parts/servers.sh"
path='ab>nginx>app>redis-server>postgres'
delay_ns=20000000
declare -A least

# load PAGE AB_OPTION...
load()
{
	local page=$1

	shift
	echo reset >/proc/sketch/control
	"$parts/latencies" "$path" env LD_PRELOAD="$parts/paced_client.so" \
		ab -q -s 120 "$@" "http://127.0.0.1:8180/$page" >$dir/latencies 2>$dir/ab
	if ! grep -q '^Failed requests: *0$' $dir/ab || grep -qE '^(Non-2xx|latencies:)' $dir/ab; then
		cat $dir/ab $dir/log
		return 1
	fi
}

# sums VIEW KEY: add up a key over the shapes that took the whole path, a line for each tier.
sums()
{
	awk -v path="$path" -v key="$2" '
		{
			for (i = 1; i <= NF; i++) {
				split($i, pair, "=")
				field[pair[1]] = pair[2]
			}
		}
		NR == FNR { wanted[field["shape"]] = field["path"] == path; next }
		wanted[field["shape"]] { sum[field["tier"]] += field[key] }
		END { for (tier in sum) printf "%.0f %s\n", sum[tier], tier }
	' /proc/sketch/sketches "/proc/sketch/$1"
}

# near SEEN WANTED MARGIN
near()
{
	(($1 >= $2 - $3 && $1 <= $2 + $3))
}

counts_match()
{
	local requests sketches

	load plain -n 120 "$@" || return
	requests=$(awk '/^Complete requests/ { print $3 }' $dir/ab)
	read -r sketches _ < <(sums sketches count)
	echo "# $requests requests, $sketches sketches"
	near "${sketches:-0}" "$requests" $((requests / 100)) && return
	grep -v background=1 /proc/sketch/sketches | sed 's/^/# /'
	return 1
}

# sample PAGE: lower least[PAGE,TIER] by a few more requests. The stream gives those figures,
# so it must add up to the tiers view, and to no more time than the client took.
sample()
{
	local page=$1 status=0 all=0 tier ns sum viewed took_ms

	load "$page" -k -n 16 || return
	viewed=$(sums tiers true_ns)
	while read -r tier ns sum; do
		((ns >= ${least[$page,$tier]-ns + 1})) || least[$page,$tier]=$ns
		[[ $'\n'$viewed$'\n' == *$'\n'"$sum $tier"$'\n'* ]] || status=1
		((all += sum))
	done <$dir/latencies
	took_ms=$(awk '/^Time taken/ { printf "%d", $5 * 1000 + 1 }' $dir/ab)
	((!status && all <= took_ms * 1000000)) && return
	echo "# /$page took $took_ms ms; the view has" "${viewed//$'\n'/, }"
	sed 's/^/# the stream has /' $dir/latencies
	return 1
}

# An emulator's speed drifts by far more than the margin, and only ever adds time. So the
# pages take turns, and each tier is judged by its least true latency. Every tier is slower
# after 20 ms of idleness, so the page to compare with has as long a pause between requests.
sample_all()
{
	local status=0 page

	for _ in {1..10}; do
		for page in paced nginx app redis postgres; do
			sample $page || status=1
		done
	done
	return $status
}

# delay_shows_in PAGE TIER
delay_shows_in()
{
	local page=$1 status=0 tier gain wanted

	for tier in ${path//>/ }; do
		gain=$((least[$page,$tier] - least[paced,$tier])) wanted=0
		[[ $tier != "$2" ]] || wanted=$delay_ns
		echo "# $tier: $((least[paced,$tier] / 1000)) us, then $((gain / 1000)) us more"
		near $gain $wanted $((delay_ns / 10)) || status=1
	done
	return $status
}

# A debug kernel under emulation is too slow for a margin of 2 ms.
check_timing()
{
	if [[ -e /proc/lockdep ]]; then
		skip_case "$1" 'the kernel is built with lockdep'
	else
		check "$@"
	fi
}

enter_work_folder
start_stack || { sed 's/^/# /' $dir/log; bail_out 'a server did not start'; }
load_module stream_kb=16384 || bail_out 'the module does not load'

check 'a sketch for each request of 8 clients' counts_match -c 8 -k
check '8 clients that connect for each request' counts_match -c 8
check 'a sketch for each request of one client' counts_match -c 1 -k
check 'one client that connects for each request' counts_match -c 1
check_timing 'true latencies agree with the tiers view and the client' sample_all
check_timing 'a delay in nginx' delay_shows_in nginx nginx
check_timing 'a delay in the application' delay_shows_in app app
check_timing 'a delay in redis' delay_shows_in redis redis-server
check_timing 'a delay in PostgreSQL' delay_shows_in postgres postgres
finish
