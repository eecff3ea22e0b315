#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Debian's ab, nginx, redis and PostgreSQL, unchanged, around a small application.

parts=$(dirname "$(realpath "$0")")/stack
dir=/tmp/stack
path='ab>nginx>app>redis-server>postgres'
delay_ns=20000000
servers=() number=0 failures=0
declare -A median

clean_up()
{
	local i

	for ((i = ${#servers[@]} - 1; i >= 0; i--)); do
		kill "${servers[i]}"
		wait "${servers[i]}"
	done 2>/dev/null
	rmmod sketch
	rm -rf $dir
}

bail_out()
{
	sed 's/^/# /' $dir/log
	echo "Bail out! $*"
	exit 1
}

# Run a server until the test ends.
start()
{
	"$@" &>>$dir/log &
	servers+=($!)
}

await()
{
	local deadline=$((SECONDS + 200))

	until "$@"; do
		((SECONDS < deadline)) || bail_out "no luck with: $*"
		kill -0 "${servers[-1]}" || bail_out "a server did not start"
		sleep 0.3
	done
}

listening()
{
	grep -q "0100007F:$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp
}

start_stack()
{
	tar -C $dir/cluster -xf "$parts/cluster.tar.zst" || bail_out "no cluster"
	start redis-server --bind 127.0.0.1 --port 8182 --save '' --dir $dir \
		--enable-debug-command local
	start setpriv --reuid=nobody --regid=nogroup --clear-groups env -C $dir \
		"$(pg_config --bindir)/postgres" -D $dir/cluster -h 127.0.0.1 -p 8183 -k '' -F \
		-c autovacuum=off -c jit=off -c shared_buffers=8MB
	start env LD_PRELOAD="$parts/slow_nginx.so" nginx -c "$parts/nginx.conf"
	await listening 8182
	await grep -q 'ready to accept connections' $dir/log
	start "$parts/app" 8181 8182 \
		'host=127.0.0.1 port=8183 user=app dbname=postgres sslmode=disable gssencmode=disable'
	await listening 8181
	await listening 8180
}

# load PAGE AB_OPTION...: make requests, and set median[PAGE,TIER] and median[PAGE,client].
load()
{
	local page=$1 tier ns

	shift
	echo reset >/proc/sketch/control
	"$parts/medians" "$path" ab -q -s 120 -e $dir/percentiles "$@" \
		"http://127.0.0.1:8180/$page" >$dir/medians 2>$dir/ab
	if ! grep -q '^Failed requests: *0$' $dir/ab || grep -qE '^(Non-2xx|medians:)' $dir/ab; then
		cat $dir/ab >>$dir/log
		bail_out "the requests failed"
	fi
	while read -r tier ns _; do
		median[$page,$tier]=$ns
	done <$dir/medians
	median[$page,client]=$(awk -F, '$1 == 50 { printf "%d", $2 * 1e6 }' $dir/percentiles)
}

# total VIEW KEY [TIER]: add up a key over the shapes that took the whole path.
total()
{
	awk -v path="$path" -v key="$2" -v tier="${3-}" '
		{
			for (i = 1; i <= NF; i++) {
				split($i, pair, "=")
				field[pair[1]] = pair[2]
			}
		}
		NR == FNR { wanted[field["shape"]] = field["path"] == path; next }
		wanted[field["shape"]] && (!tier || field["tier"] == tier) { sum += field[key] }
		END { printf "%.0f\n", sum }' /proc/sketch/sketches "/proc/sketch/$1"
}

# near SEEN WANTED MARGIN
near()
{
	(($1 >= $2 - $3 && $1 <= $2 + $3))
}

counts_match()
{
	local requests sketches

	load plain -n 200 "$@"
	requests=$(awk '/^Complete requests/ { print $3 }' $dir/ab)
	sketches=$(total sketches count)
	echo "# $requests requests, $sketches sketches"
	near "$sketches" "$requests" $((requests / 100)) && return
	grep -v background=1 /proc/sketch/sketches | sed 's/^/# /'
	return 1
}

# A sleep overshoots, in an emulator by much, so the client's own timing says how long the
# delay really was. Medians come from the stream, which must add up to the tiers view.
delay_shows_in()
{
	local page=$1 slow=$2 status=0 tier sum real gain

	load plain -k -n 60
	load "$page" -k -n 60
	real=$((median[$page,client] - median[plain,client]))
	echo "# the client saw a delay of $((real / 1000)) us"
	((real > delay_ns * 3 / 4)) || status=1
	while read -r tier _ sum; do
		gain=$((median[$page,$tier] - median[plain,$tier]))
		echo "# $tier: $((median[plain,$tier] / 1000)) us, then $((gain / 1000)) us more"
		if [[ $tier == "$slow" ]]; then
			near $gain $real $((real / 10)) || status=1
		else
			near $gain 0 $((real / 10)) || status=1
		fi
		[[ $(total tiers true_ns "$tier") == "$sum" ]] ||
			{ echo "# the tiers view does not give $tier $sum ns"; status=1; }
	done <$dir/medians
	return $status
}

check()
{
	local name=$1

	shift
	if "$@"; then
		echo "ok $((++number)) $name"
	else
		echo "not ok $((++number)) $name"
		((++failures))
	fi
}

echo 'TAP version 13'
echo 1..8
trap clean_up EXIT
mkdir -p $dir/cluster
start_stack
insmod "$SKETCH_KO" stream_kb=16384 2>>$dir/log || bail_out "the module does not load"

check 'a sketch for each request of 8 clients' counts_match -c 8 -k
check 'the same with a connection for each request' counts_match -c 8
check 'a sketch for each request of one client' counts_match -c 1 -k
check 'the same with a connection for each request' counts_match -c 1
check 'a delay in nginx' delay_shows_in nginx nginx
check 'a delay in the application' delay_shows_in app app
check 'a delay in redis' delay_shows_in redis redis-server
check 'a delay in PostgreSQL' delay_shows_in postgres postgres
((!failures))
