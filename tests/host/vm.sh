#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A run in a guest fails when the guest goes wrong, even if the command does not.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

# shellcheck source=/dev/null
. "$(scripts/setup --print kselftest)/kselftest/ktap_helpers.sh"

# expect NAME STATUS PATTERN VM-ARGUMENT...
expect()
{
	local output

	output=$(scripts/vm --no-module -k 6.1 -c 1 -m 512 "${@:4}" 2>&1)
	if [[ $? == "$2" && $output =~ $3 ]]; then
		ktap_test_pass "$1"
	else
		echo "# ${output//$'\n'/$'\n'# }"
		ktap_test_fail "$1"
	fi
}

# counts NAME COUNT LINE...
counts()
{
	local count

	count=$(printf '%s\n' "${@:3}" | awk -v nested=1 -f scripts/lib/tap.awk | tail -n 1)
	if [[ $count == "$2" ]]; then
		ktap_test_pass "$1"
	else
		ktap_test_fail "$1: $count"
	fi
}

ktap_print_header
ktap_set_plan 13
expect "output and status come back" 7 'two words' -- sh -c 'sleep 999 & echo two words; exit 7'
expect "a kernel warning fails" 99 'WARNING: planted' -- \
	sh -c 'echo "<4>WARNING: planted" >/dev/kmsg'
expect "a hang fails" 98 'hung' -t 2 -- sleep 999
expect "a missing result fails" 98 'without a result' -- /run/sketch/busybox reboot -f

# The kernel's runner exits 0 whatever happens, so every verdict rests on this parser.
counts "cases count" "1 passed, 0 failed, 1 skipped" 1..1 '# 1..2' '# ok 1' '# ok 2 # SKIP' 'ok 1'
counts "a failure counts once" "0 passed, 1 failed" 1..1 '# 1..1' '# not ok 1' 'not ok 1'
counts "a failure under a pass" "0 passed, 1 failed" 1..1 '# 1..1' '# not ok 1' 'ok 1'
counts "a timeout" "1 passed, 1 failed" 1..1 '# 1..2' '# ok 1' 'not ok 1 # TIMEOUT'
counts "a missing plan" "0 passed, 1 failed" 1..1 'ok 1'
counts "a missing case" "1 passed, 1 failed" 1..1 '# 1..2' '# ok 1' 'ok 1'
counts "a missing test" "1 passed, 1 failed" 1..2 '# 1..1' '# ok 1' 'ok 1'
counts "a skipped test" "0 passed, 0 failed, 1 skipped" 1..1 'ok 1 # SKIP'
counts "no output" "0 passed, 1 failed"
ktap_finished
