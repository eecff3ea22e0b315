# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Run a list of tests in as many guests as it takes, for scripts/kselftest. No result is ever
# discarded. The journal is a folder, which holds:
#   results   the tests that have ended, as the kernel's runner printed them
#   try       the output of the latest guest, until it is added to those
#
# The caller defines "run_in_guest TEST...", which leaves what scripts/vm -o does in $guest_out.

max_repeats=2

# Keep the tests that ended. One that was cut short has failed if any of its cases had.
settle_try()
{
	local fault=''

	[[ -e $journal/try ]] || return 0
	[[ ! -e $guest_out/qemu-fault ]] || fault=1
	{
		awk '
			/^1\.\.[0-9]/ { next }
			/^# selftests: / { test = substr($0, 3) }
			/^# (not ok|Bail out!)/ { failed = 1 }
			{ held = held $0 "\n" }
			/^(not )?ok [0-9]+ selftests: / { printf "%s", held; held = ""; failed = 0 }
			END { if (failed) print held "not ok 0 " test " # TIMEOUT or crash" }' "$journal/try"
		[[ ! -e $guest_out/console.log ]] || kernel_complaints "$guest_out/console.log" "$fault" |
			sed -n '1s/^/Bail out! the kernel complained: /p'
	} >>"$journal/results"
	rm "$journal/try"
}

# tests_left TEST...
tests_left()
{
	printf '%s\n' "$@" | awk '
		FILENAME != "-" { if (/^(not )?ok [0-9]+ selftests: /) ended[/^not/ ? $6 : $5]; next }
		!($0 in ended)' "$journal/results" -
}

# run_journalled TEST...: show the output, then count all the results in $journal.
run_journalled()
{
	local left status repeats=0

	touch "$journal/results"
	settle_try
	cat "$journal/results"
	mapfile -t left < <(tests_left "$@")
	while ((${#left[@]})); do
		rm -f "$guest_out"/{console.log,qemu-fault}
		status=0
		run_in_guest "${left[@]}" 2>&1 </dev/null | tee "$journal/try" || status=$?
		settle_try
		mapfile -t left < <(tests_left "$@")
		((status)) || break
		if [[ ! -e $guest_out/qemu-fault ]] || ((repeats++ == max_repeats)); then
			echo "Bail out! the guest's run ended with status $status" >>"$journal/results"
			break
		fi
		echo "1..0 # SKIP QEMU went wrong, so that guest was not scanned for leaks" |
			tee -a "$journal/results"
	done
	echo "1..$#" | awk -v nested=1 -f "$top/scripts/lib/tap.awk" "$journal/results" -
}
