#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What is a lock and what is not, on glibc and musl, in the summary, "use" and "why" alike.
# shellcheck disable=SC2119
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

# observe PROGRAM MODE [late]: leaves the three answers. With "late", the program is there first.
observe()
{
	unload_module
	[[ ${3-} ]] || load_module
	start "./$1" "$2" >said
	pause 1.5
	[[ ! ${3-} ]] || load_module
	echo reset >/proc/sketch/control
	before=$(wc -l <said)
	sketch record -o run -d 3s && cat /proc/sketch/summary >summary &&
		cat /proc/sketch/threads >threads && cat /proc/sketch/sketches >sketches
	jobs=$(($(wc -l <said) - before))
	sketch why run --json --pid "${started[-1]}" >why.json && sketch use run --json >use.json
}

after_case()
{
	cat summary
	jq -c '.findings[] | {cause, evidence}' why.json
	stop_all
}

# The mean number of threads that "use" says were waiting for a lock.
waiting()
{
	jq '[.resources[] | select(.resource == "lock") | .saturation.value] | add' use.json
}

# A worker does meet the pool's mutex now and then, for microseconds.
finds_no_lock()
{
	local handed

	observe "$1" idle "${2-}" || return
	handed=$(sed -n 's/.* path=feeder>worker count=\([0-9]*\).*/\1/p' sketches)
	echo "${handed:-no} hand-offs, of $jobs jobs; $(waiting) waiting"
	jq -e '.findings == []' why.json && jq -en "$(waiting) < 0.02" && ((handed >= jobs * 8 / 10)) &&
		! grep -E 'state_ns=[0-9]{9,} .* reason=lock' threads &&
		! grep -E ' [0-9.]+ s  .* for a lock' summary
}

finds_a_lock()
{
	observe "$@" && jq -e '.findings[0] | .cause == "lock" and .culprit == "rival"' why.json &&
		jq -en "$(waiting) > 1" && grep -E '  rival.* for a lock .*, held by another rival' summary
}

enter_work_folder
cp "$here"/workloads/waiters{,-musl} .
check 'idle threads on glibc' finds_no_lock waiters
check 'idle threads on glibc, from before the load' finds_no_lock waiters late
check 'idle threads on musl' finds_no_lock waiters-musl
check 'idle threads on musl, from before the load' finds_no_lock waiters-musl late
for lock in mutex semaphore; do
	check "a $lock on glibc" finds_a_lock waiters $lock
	check "a $lock on musl" finds_a_lock waiters-musl $lock
done
check 'a read-write lock on glibc' finds_a_lock waiters rwlock
finish
