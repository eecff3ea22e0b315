#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A guest runs the service, with its defaults, through a minute of traffic with one stall. A real
# node_exporter and Prometheus, on this machine's loopback, then serve its metrics.
# shellcheck disable=SC2119
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/watch.sh
. tests/lib/watch.sh
top=$PWD patience=120

# Quotes, a brace, a line break, an escape sequence and a byte that is not UTF-8.
hostile=$'a"}\\\n\e[2J\xff>b'

in_guest()
{
	enter_guest_folder
	insmod "$SKETCH_KO" || return
	traffic client server 6500 5500 >truth &
	local traffic=$!

	# The stall comes just after this. Time it from the traffic, as the service may start late.
	{ pause 56; compgen -G 'saved/*.sketch' || : >quiet; } &
	traffic "$hostile" '[other]' 0 0 &
	pause 1
	start_watch || return
	wait $traffic
	stop_watch
	cp -r saved sketch.prom log truth quiet "$OUT"
}

if [[ ${1-} == in-guest ]]; then
	in_guest
	exit
fi

the_stall_alone_is_saved()
{
	ls saved
	[[ -e quiet && $(captures) == "$(captures latency)" && $(captures | wc -l) == 1 ]] &&
		[[ $(awk '$1 > 100e6' truth | wc -l) == 1 ]] &&
		shows "$(captures)" ".duration_ns > 50e9 and (.shapes[] | select(.path == \"client>server\") |
			.count > 4000 and (.max_ns - $(sort -n truth | tail -n 1) | fabs) < 1e6)"
}

the_stall_is_explained()
{
	sed 's/^/# /' saved/*.txt
	grep -E '^latency +sketch [0-9]+ of client>server took 20[0-9] ms' saved/*.txt &&
		grep -E '9[0-9]% +janitor [0-9]+: blocked \(sleep, timer\), while server waits \(lock' saved/*.txt
}

promtool_accepts_the_metrics_and_rules()
{
	sketch export "$(captures latency)" --format prometheus >exported &&
		promtool check metrics <exported && promtool check metrics <sketch.prom &&
		promtool test rules "$top/scripts/prometheus/rules_test.yml" || return
	grep -oE 'sketch_[a-z_]+' "$top/scripts/prometheus/rules.yml" | sort -u | while read -r name; do
		[[ $name == sketch_latency_seconds || $name == sketch_true_latency ]] ||
			grep -q "^${name}[{ ]" sketch.prom || { echo "nothing writes $name"; return 1; }
	done
}

# The kernel chose the port, so nobody else's server can be behind it.
address_in()
{
	await grep -q 'msg="Listening on"' "$1" >&2 && grep -om1 'address=127.0.0.1:[1-9][0-9]*' "$1" | cut -d= -f2
}

query()
{
	curl -sf --noproxy '*' "http://$prometheus/api/v1/query" --data-urlencode "query=$1" |
		jq -er "${2:-.data.result[0].value[1]}"
}

prometheus_scrapes_node_exporter()
{
	local exporter

	mkdir textfiles && cp sketch.prom textfiles || return
	prometheus-node-exporter --web.listen-address=127.0.0.1:0 --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory=textfiles &>exporter.log &
	exporter=$(address_in exporter.log) || return
	echo "scrape_configs: [{job_name: node, scrape_interval: 2s,
		static_configs: [{targets: ['$exporter']}]}]" | tr '\t' ' ' >prometheus.yml
	prometheus --web.listen-address=127.0.0.1:0 --config.file=prometheus.yml \
		--storage.tsdb.path=data &>prometheus.log &
	prometheus=$(address_in prometheus.log) && await query sketch_watch_up &&
		[[ $(query node_textfile_scrape_error) == 0 ]] &&
		[[ $(query 'count({__name__=~"sketch_.*"})') == $(grep -c ^sketch_ sketch.prom) ]]
}

# The client's own log is the truth. Prometheus interpolates within a bucket.
its_quantiles_agree_with_ours()
{
	local percent theirs ours truth

	for percent in 50 90 99; do
		theirs=$(query "1e9 * histogram_quantile(0.$percent,
			sketch_latency_seconds_bucket{path=\"client>server\"})") || return
		ours=$(sketch show --json "$(captures latency)" |
			jq ".shapes[] | select(.path == \"client>server\").p${percent}_ns")
		truth=$(sort -n truth | sed -n "$(($(wc -l <truth) * percent / 100))p")
		echo "# p$percent in ns: Prometheus ${theirs%.*}, sketch show $ours, the client $truth"
		jq -ne "[$theirs / $ours, $theirs / $truth] | all(. > 0.9 and . < 1.1)" || return
	done
}

hostile_names_stay_text()
{
	query sketch_latency_seconds_count '.data.result[].metric.path' |
		grep -Fx 'a"}\x5c\x0a\x1b[2J\xff\x3eb>[other]'
}

clean_up()
{
	# shellcheck disable=SC2046
	kill $(jobs -p) 2>/dev/null
	wait
}

enter_work_folder
env -C "$top" scripts/vm -i -c 1 -t 900 -m 1024 -o "$work" -- tests/system/watch.sh in-guest ||
	bail_out 'the guest failed'
run_cases the_stall_alone_is_saved the_stall_is_explained promtool_accepts_the_metrics_and_rules \
	prometheus_scrapes_node_exporter its_quantiles_agree_with_ours hostile_names_stay_text
finish
