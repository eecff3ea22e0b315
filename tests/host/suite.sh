#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The suites' own machinery: no count, repeat or resumed run may hide a failure. Guests are mocked.
# shellcheck disable=SC2016 # The dollars belong to jq and other programs.
cd "$(dirname "$0")/../.." || exit
top=$PWD
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh
# shellcheck source=tests/lib/workload.sh
. tests/lib/workload.sh

# counts COUNT LINE...: the kernel's runner exits 0 whatever happens, so all rests on this parser.
counts()
{
	printf '%s\n' "${@:2}" | awk -v nested=1 -f "$top/scripts/lib/tap.awk" | tail -n 1 | grep -Fx "$1"
}

# script_counts COUNT SCRIPT: which uses the shell tests' runner.
script_counts()
{
	bash -c '. "$0/scripts/lib/all.sh"; run_tap bash -c ". $0/tests/lib/runner.sh; $1"' "$top" "$2" |
		tail -n 1 | grep -Fx "$1"
}

before_case()
{
	rm -rf "${work:?}"/*
}

# The Nth guest does what the Nth argument of "guests" says, and notes the tests that it was given.
mock='
	. "$0/scripts/lib/all.sh"
	. "$top/scripts/lib/journal.sh"
	journal=$PWD/journal guest_out=$PWD/journal/out acts=("$@")
	begin() { echo "# selftests: selftests: $1"; echo "# 1..2"; }
	pass() { begin "$1"; printf "%s\n" "# ok 1" "# ok 2" "ok 1 selftests: selftests: $1"; }
	fail() { begin "$1"; printf "%s\n" "# ok 1" "# not ok 2" "not ok 1 selftests: selftests: $1"; }
	console() { printf "%s\n" "$@" >>"$guest_out/console.log"; }
	fault() { console "Oops: int3: 0000" "Code: 0f <1f>" "Kernel panic"; : >"$guest_out/qemu-fault"; exit 98; }
	run_in_guest() { echo "$*" >>given; echo "1..$#"; eval "${acts[$(wc -l <given) - 1]}"; }
	mkdir -p "$guest_out"
	run_journalled a b c'

# guests COUNT GIVEN ACT...: GIVEN has each guest's tests, between commas.
guests()
{
	local status=0

	bash -c "$mock" "$top" "${@:3}" >output || status=$?
	sed 's/^/> /' output
	[[ $(tail -n 1 output) == "$1" && $(paste -sd , given) == "$2" ]] &&
		if [[ $1 == *' 0 failed'* ]]; then ((!status)); else ((status)); fi
}

# resumed COUNT ACT: the first guest's run is killed after that act.
resumed()
{
	! bash -c "$mock" "$top" "$2; kill -KILL \$\$" &&
		guests "$1" 'a b c,b c' '' 'pass b; pass c'
}

# complains_of TEXT LINE...
complains_of()
{
	printf '%s\n' "${@:2}" >console.log
	[[ $(bash -c '. "$0/scripts/lib/all.sh"; kernel_complaints console.log' "$top") == "$1" ]]
}

# Each part is a script of the work folder, which notes that it ran.
suite=(bash -c '. "$0/scripts/lib/all.sh"; . "$top/scripts/lib/suite.sh"
	logs=logs progress=progress; run_parts "$@"' "$top")

# part NAME SCRIPT: print its line.
part()
{
	echo "echo $1 >>ran; $2" >"$1"
	echo "$1 run_tap bash $1"
}

# repeats COUNT TIMES FIRST-OUTPUT: of a script that passes if it is run again.
repeats()
{
	"${suite[@]}" "$(part one "[[ -e again ]] || { : >again; $3; exit 98; }; echo 1..1; echo ok 1")" |
		tail -n 1 | grep -Fx "$1" && (($(wc -l <ran) == $2))
}

a_stopped_suite_resumes_and_keeps_its_failures()
{
	local parts=("$(part bad-alone 'echo 1..1; echo not ok 1')"
		"$(part slow '[[ -e begun ]] || { echo $$ >begun; sleep 100; }; echo 1..1; echo ok 1')")

	start "${suite[@]}" "${parts[@]}"
	await test -s begun && stop_all && await has_ended "$(<begun)" || return
	! "${suite[@]}" "${parts[@]}" >output && tail -n 1 output | grep -Fx '1 passed, 1 failed' &&
		[[ $(paste -sd , ran) == bad-alone,slow,slow && ! -e progress ]]
}

enter_work_folder
check "cases count" counts "1 passed, 0 failed, 1 skipped" 1..1 '# 1..2' '# ok 1' '# ok 2 # SKIP' 'ok 1'
check "a failure counts once" counts "0 passed, 1 failed" 1..1 '# 1..1' '# not ok 1' 'not ok 1'
check "a failure under a pass" counts "0 passed, 1 failed" 1..1 '# 1..1' '# not ok 1' 'ok 1'
check "a timeout" counts "1 passed, 1 failed" 1..1 '# 1..2' '# ok 1' 'not ok 1 # TIMEOUT'
check "a missing plan" counts "0 passed, 1 failed" 1..1 'ok 1'
check "a missing case" counts "1 passed, 1 failed" 1..1 '# 1..2' '# ok 1' 'ok 1'
check "a missing test" counts "1 passed, 1 failed" 1..2 '# 1..1' '# ok 1' 'ok 1'
check "a skipped test" counts "0 passed, 0 failed, 1 skipped" 1..1 'ok 1 # SKIP'
check "no output" counts "0 passed, 1 failed"

check "the runner counts" script_counts '1 passed, 1 failed, 1 skipped' \
	'run_cases true false; skip_case a b; finish'
check "a case's output is no result" script_counts '0 passed, 1 failed' \
	'check a sh -c "echo ok 9; exit 1"; finish'
check "a script that ends early fails" script_counts '1 passed, 1 failed' 'run_cases true; exit 0'
check "a script with no case fails" script_counts '0 passed, 2 failed' finish

lost_timer=('[ 5.0] sketch: loading out-of-tree module' '[ 22.0] rcu: detected stalls'
	'[ 22.1] Possible timer handling issue')
check "a lost timer explains a stall" complains_of '' "${lost_timer[@]}"
check "... but no warning" complains_of 'WARNING: real' "${lost_timer[@]}" 'WARNING: real'
check "a breakpoint that is there is the kernel's" complains_of 'Oops: int3: 0000' \
	'Oops: int3: 0000' 'Code: 90 cc <1f>'

check "one guest" guests '6 passed, 0 failed' 'a b c' 'pass a; pass b; pass c'
check "only the test that QEMU cut short is repeated" guests '6 passed, 0 failed, 1 skipped' 'a b c,b c' \
	'pass a; begin b; echo "# ok 1"; fault' 'pass b; pass c'
check "an earlier failure stays" guests '5 passed, 1 failed, 1 skipped' 'a b c,b c' \
	'fail a; begin b; fault' 'pass b; pass c'
check "a test that had begun to fail is not repeated" guests '4 passed, 2 failed, 1 skipped' 'a b c,c' \
	'pass a; begin b; echo "# not ok 1"; fault' 'pass c'
check "an earlier warning stays" guests '6 passed, 1 failed, 1 skipped' 'a b c,b c' \
	'pass a; console "WARNING: real"; fault' 'pass b; pass c'
check "a hang is not repeated" guests '2 passed, 2 failed' 'a b c' 'pass a; begin b; exit 98'
check "repeats end" guests '0 passed, 2 failed, 2 skipped' 'a b c,a b c,a b c' fault fault fault
check "a resumed run keeps a failure" resumed '5 passed, 1 failed' 'fail a; begin b; sleep 1'
check "... and a warning" resumed '6 passed, 1 failed' 'pass a; console "BUG: real"; sleep 1'

check "a script that QEMU cut short is repeated" repeats '1 passed, 0 failed' 2 'echo QEMU went wrong'
check "... but not after a failure" repeats '0 passed, 2 failed' 1 'echo not ok 1; echo QEMU went wrong'
check "... or for any other reason" repeats '0 passed, 1 failed' 1 'echo the guest hung'
run_cases a_stopped_suite_resumes_and_keeps_its_failures
finish
