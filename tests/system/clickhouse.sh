#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A fleet of 100 hosts in a ClickHouse of two shards, which this test runs on the loopback. That is
# Debian's, which is old. With the argument "embedded", it is a current one, with no shards.
# shellcheck disable=SC2016
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

# shellcheck source=tests/fleet/checks.sh
. tests/fleet/checks.sh

PATH=$PATH:/usr/sbin
usual=$captures/1/link.sketch slow=$captures/1/inbox.sketch
own_path='client>front>[remote]'
hostile=$'x\'); DROP TABLE sketch.sketches; --"\\\n\t\e[1m\xff{since}é'
escaped='x'\'');\x20DROP\x20TABLE\x20sketch.sketches;\x20--"\x5c\x0a\x09\x1b[1m\xff{since}é'
servers=() local=local_
trap '((!${#servers[@]})) || { kill "${servers[@]}"; wait; }; rm -rf "$dir"' EXIT

read -ra ports < <(perl -MIO::Socket::INET -le 'print join " ", map $_->sockport,
	map IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1), 1, 2')
client=(--host 127.0.0.1 --port "${ports[0]}")

write_config()
{
	mkdir "$dir/$1"
	cat >"$dir/$1/config.xml" <<-EOF
		<yandex>
		<logger><level>information</level><console>1</console></logger>
		<listen_host>127.0.0.1</listen_host><tcp_port>$1</tcp_port>
		<path>$dir/$1/</path><mark_cache_size>100000000</mark_cache_size>
		<remote_servers><sketch>
		$(printf '<shard><replica><host>127.0.0.1</host><port>%s</port></replica></shard>' "${ports[@]}")
		</sketch></remote_servers>
		<profiles><default/></profiles><quotas><default/></quotas>
		<users><default>
		<password/><networks><ip>127.0.0.1</ip></networks>
		<profile>default</profile><quota>default</quota>
		</default></users>
		</yandex>
	EOF
}

# Nothing is sent to a port until our own server has said that it holds it.
start_servers()
{
	local port

	for port in "${ports[@]}"; do
		write_config "$port"
		(cd "$dir/$port" && exec clickhouse-server --config-file=config.xml) &>"$dir/$port/log" &
		servers+=($!)
		until grep -qs 'Ready for connections' "$dir/$port/log"; do
			{ kill -0 $! && ((SECONDS < 300)); } || { cat "$dir/$port/log"; return 1; }
			sleep 0.2
		done
		clickhouse-client --host 127.0.0.1 --port "$port" --multiquery \
			<scripts/clickhouse/schema.sql || return
	done
}

# The tables that would be distributed are the local ones.
start_embedded()
{
	mkdir "$dir/bin" "$dir/embedded"
	NODE_PATH=$(bash -c '. scripts/lib/all.sh; . scripts/lib/node.sh
		need_node tests/fleet/embedded >&2 && echo "$node_modules"') || return
	printf '#!/bin/sh\nexec node "%s" "$@"\n' "$PWD/tests/fleet/embedded/client.cjs" \
		>"$dir/bin/clickhouse-client"
	chmod +x "$dir/bin/clickhouse-client"
	export NODE_PATH PATH=$dir/bin:$PATH EMBEDDED_PATH=$dir/embedded
	ports=("${ports[0]}") local=''
	sed '/ AS sketch.local_/,$d; s/local_//' scripts/clickhouse/schema.sql | clickhouse-client &&
		echo "# ClickHouse $(sql 'SELECT version()')"
}

sql()
{
	clickhouse-client "${client[@]}" --format TabSeparatedRaw --query "$1"
}

load()
{
	scripts/clickhouse/load "$@" -- "${client[@]}"
}

# answers CONDITION QUERY [OPTION...]: of the list of its rows.
answers()
{
	scripts/clickhouse/query "${@:2}" --since @1 -- "${client[@]}" --format JSONEachRow \
		--output_format_json_quote_64bit_integers=0 |
		jq -se --arg path "$own_path" "debug | $1"
}

load_fleet()
{
	local n file

	for n in {1..100}; do
		file=$usual
		((n != 37)) || file=$slow
		"$sketch" export "$file" --format jsonl --host "web-$n" >"$dir/web-$n.jsonl" || return
	done
	load "$dir"/web-*.jsonl
}

both_shards_have_hosts()
{
	local first

	first=$(sql 'SELECT uniqExact(host) FROM sketch.local_sketches')
	echo "# $first of the hosts are on the first shard"
	((first > 0 && first < 100 && $(sql 'SELECT uniqExact(host) FROM sketch.sketches') == 100))
}

# shown HOST FILE
shown()
{
	"$sketch" show "$2" --json | jq -r --arg host "$1" '
		.shapes | map(select(.count > 0)) | group_by(.path)[] |
		"\($host)\t\(.[0].path)\t\(map(.count) | add)\t\(map(.total_ns) | add)"'
}

counts_agree()
{
	local n rows

	rows=$(shown HOST "$usual")
	diff <(sql 'SELECT host, path, count(), sum(latency_ns) FROM sketch.sketches FINAL
		    WHERE whole GROUP BY host, path' | sort) <({
		for n in {1..36} {38..100}; do
			echo "${rows//HOST/web-$n}"
		done
		shown web-37 "$slow"
	} | sort) && [[ $rows == *"$own_path"* ]]
}

loads_twice()
{
	local table

	load "$dir"/web-*.jsonl "$dir/web-37.jsonl" && counts_agree || return
	for table in message capture; do
		(($(sql "SELECT count() FROM sketch.${table}s FINAL") ==
			$(cat "$dir"/web-*.jsonl | grep -c "^{\"type\":\"$table\""))) || return
	done
}

# Ten hosts go on to the slow capture, which was made later.
sees_rollout()
{
	local n moment

	for n in {1..10}; do
		"$sketch" export "$slow" --format jsonl --host "web-$n" >"$dir/later-$n.jsonl" || return
	done
	moment=$(tail -n 1 "$dir/later-1.jsonl" | jq .time)
	load "$dir"/later-*.jsonl && answers '.[0] |
		.path == $path and .before == 99 * 45 and .after == 11 * 30 and .times > 2' \
		rollout --rollout "@$moment"
}

# load_captures FILE...: under their own names.
load_captures()
{
	local file

	for file; do
		"$sketch" export "$file" --format jsonl >"$dir/one.jsonl" && load "$dir/one.jsonl" || return
	done
}

# A hundred hosts claim to have sent each request.
copies_stay_unjoined()
{
	load_captures "$captures/2/link.sketch" && answers 'length == 0' cross-host
}

joins_hosts()
{
	local port table

	for port in "${ports[@]}"; do
		for table in captures sketches messages; do
			clickhouse-client --host 127.0.0.1 --port "$port" \
				--query "TRUNCATE TABLE sketch.$local$table" || return
		done
	done
	load_captures "$captures"/[12]/link.sketch && answers 'length == 1 and (.[0] |
		.caller_host == "web" and .caller_path == $path and .callee_host == "db" and
		.callee_path == "back>store" and .calls == 45 and
		.caller_p50_ms > .callee_p50_ms + 30)' cross-host
}

# The old capture has a tier with a hostile name, and no wall clock.
names_stay_text()
{
	local old=tests/captures/v1.sketch

	"$sketch" export $old --format jsonl --host "$hostile" >"$dir/hostile.jsonl" &&
		load "$dir/hostile.jsonl" &&
		diff <(shown "$escaped" $old | sort) <(sql "SELECT host, path, count(), sum(latency_ns)
			FROM sketch.sketches FINAL WHERE whole AND boot = '' GROUP BY host, path" | sort)
}

refuses_cut_export()
{
	local before

	before=$(sql 'SELECT count() FROM sketch.sketches FINAL')
	head -c -20 "$dir/web-2.jsonl" >"$dir/cut.jsonl"
	refuses 'cut short' load "$dir/web-1.jsonl" "$dir/cut.jsonl" &&
		(($(sql 'SELECT count() FROM sketch.sketches FINAL') == before))
}

if [[ ${1-} == embedded ]]; then
	check "it takes the schema" start_embedded
else
	check "two shards start, and take the schema" start_servers
fi
((cases_failed == 0)) || bail_out 'the other cases need the servers'
check "100 hosts' exports load" load_fleet
[[ ! $local ]] || check "both shards hold some" both_shards_have_hosts
check "counts and total latencies are those of show" counts_agree
check "loading again doubles nothing" loads_twice
check "the slowest shape" answers '.[0] |
	.path == $path and .hosts == 100 and .requests == 99 * 45 + 30' slowest-shapes
check "the one slow host" answers '
	length == 1 and .[0].host == "web-37" and .[0].tier == "[remote]"' outlier-host
check "before and after a rollout" sees_rollout
check "what is ambiguous is not joined" copies_stay_unjoined
check "the cross-host join" joins_hosts
check "the network's time on a link" answers 'length == 1 and (.[0] |
	.caller_host == "web" and .network_ms >= 30 and .network_ms < 60)' links
check "hostile names stay text" names_stay_text
check "an export that is cut short loads nothing" refuses_cut_export
finish
