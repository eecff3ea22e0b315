# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2119,SC2120
# What the tests of sketch watch share. They work in the current folder.

# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh
# shellcheck source=tests/lib/workload.sh
. tests/lib/workload.sh
poll=0.5

# A guest whose clock counts instructions must not wait for the machine's files while it is timed.
enter_guest_folder()
{
	mkdir -p /tmp/work/bin && cd /tmp/work || exit
	cp "$SKETCH_BIN" "$SKETCH_BUILD"/selftests/workloads/{traffic,churn} bin
	PATH=$PWD/bin:$PATH SKETCH_BIN=$PWD/bin/sketch
	ldd bin/* | awk '$2 == "=>" { print $3 }' | sort -u | xargs cat >/dev/null
}

logged()
{
	[[ $(<log) =~ $1 ]]
}

# start_watch OPTION...: sets $watch.
start_watch()
{
	: >log
	"$SKETCH_BIN" watch --dir saved --textfile sketch.prom "$@" 2>>log &
	watch=$!
	await logged watching
}

stop_watch()
{
	kill "$watch" && wait "$watch"
}

saves_logged()
{
	(($(grep -c ': saved ' log) >= $1))
}

save_now()
{
	local before

	before=$(grep -c ': saved ' log)
	kill -USR1 "$watch" && await saves_logged $((before + 1))
}

# metric SERIES [FILE]: the value of a line of the textfile, whatever its "where" label.
metric()
{
	series=sketch_$1 awk '{ sub(/,where="[^"]*"/, "") } $1 == ENVIRON["series"] { print $2 }' \
		"${2:-sketch.prom}"
}

# metric_is SERIES CONDITION, as in '> 0'.
metric_is()
{
	metric "$1" | awk "\$1 $2 { good = 1 } END { exit !good }"
}

# captures [TRIGGER]: oldest first.
captures()
{
	find saved -name "[0-9]*-${1:-*}.sketch" | sort
}

# shows FILE FILTER: the capture is whole, and its shapes pass the filter.
shows()
{
	sketch show --json "$1" >json || return
	jq -e ".complete and ($2)" json && return
	jq -c '{complete, duration_ns, losses, shapes: [.shapes[:3][] | {path, count}]}' json
	return 1
}

# The service's log explains a failure.
after_case()
{
	tail -n 40 log
}
