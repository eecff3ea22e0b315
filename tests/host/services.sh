#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch why" on saved captures of real services. tests/captures/record-services recorded them, and
# beside each are the planted cause and what the workload itself measured.
# shellcheck disable=SC2016,SC2317 # The filters are jq's, and "check" calls the functions.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

captures=tests/captures/services

fact()
{
	sed -n "s/^$2=//p" "$captures/$1.facts"
}

# holds CAPTURE FILTER [OPTION...]
holds()
{
	"$sketch" why "$1" --json "${@:3}" >"$dir/answer" && jq -c '.findings[]' "$dir/answer" &&
		jq -e "$2" "$dir/answer"
}

# The culprit is given as a unit, which is named after its program, or as an address.
is_named()
{
	local culprit ask

	culprit=$(fact "$1" culprit) && read -ra ask <<<"$(fact "$1" ask)"
	holds "$captures/$1.sketch" '.findings | length == 1' "${ask[@]}" &&
		"$sketch" show "$captures/$1.sketch" --json >"$dir/shown" &&
		jq -e --arg cause "$(fact "$1" cause)" --arg culprit "$culprit" \
			--slurpfile shown "$dir/shown" '
			.findings[0] | .culprit as $named |
			(.cause | test("^(\($cause))$")) and (.figures | length > 0) and
			((.culprit | contains($culprit)) or
			 any($shown[0].shapes[].tiers[]; .name == $named and .cgroup == $culprit))' \
			"$dir/answer"
}

adds_up()
{
	holds "$1" '(.services | length > 0) and all(.services[];
		([.parts[].ns] | add) == .typical_ns and ([.tail_parts[].ns] | add) == .tail_ns and
		.tail_ns >= .typical_ns)'
}

# agrees CASE FILTER: the nanoseconds that it gives are within a fifth of the workload's own figure.
agrees()
{
	local ms

	read -r ms _ <<<"$(fact "$1" gauge)"
	holds "$captures/$1.sketch" "($2) / 1e6 / $ms | . > 0.8 and . < 1.2"
}

counts_the_queries()
{
	local queries

	read -r queries _ <<<"$(fact many-queries gauge)"
	holds "$captures/many-queries.sketch" ".findings[0].figures.calls == $queries"
}

# uses CASE FILTER: of the hot resources.
uses()
{
	"$sketch" use "$captures/$1.sketch" --json | jq -e "any(.resources[] | select(.hot); $2)"
}

separates_the_slow()
{
	"$sketch" clusters "$captures/slow-group.sketch" --json |
		jq -e --argjson slow "$(fact slow-group clusters)" '
			[.clusters[] | select(.path | startswith("load>")).count] == [300 - $slow, $slow]'
}

for capture in "$captures"/*.sketch; do
	name=$(basename "$capture" .sketch)
	check "$name: the parts add up" adds_up "$capture"
	[[ $name == slow-group ]] || check "$name: one finding, and the planted one" is_named "$name"
done
check "a wait for a worker is as long as logged" agrees worker-pool '.findings[0].figures.each_ns'
check "so is one for a hidden mutex" agrees go-mutex '.findings[0].figures.each_ns'
check "so is one for a peer" agrees remote-peer '.services[0].parts[0].ns'
check "the hidden mutex is said to be inferred" holds "$captures/go-mutex.sketch" \
	'.findings[0].evidence | contains("inferred")'
check "the calls are counted" counts_the_queries
check "use has the row lock" uses row-lock '.resource == "lock" and (.name | startswith("postgres"))'
check "use has the workers busy" uses worker-pool '.resource == "pool" and .utilisation.value > 85'
check "clusters separates the slow requests" separates_the_slow
check "redis's sleep is named, in the tail" holds tests/captures/report/stack.sketch '
	(.findings[0] | .cause == "slow-stage" and .culprit == "redis-server" and .scope == "tail" and
		(.evidence | contains("slept") and contains("debugCommand"))) and
	any(.services[0].tail_parts[]; .tier == "redis-server" and .doing == "sleeping")'
finish
