# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154

# run_tap COMMAND...: show its output, then count its results.
run_tap()
{
	local log status=0

	log=$(mktemp)
	"$@" 2>&1 </dev/null | tee "$log" || status=$?
	awk -v status=$status -f "$top/scripts/lib/tap.awk" "$log" &&
		status=0 || status=1
	rm "$log"
	return $status
}
