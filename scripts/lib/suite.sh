# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# Run the parts of a suite, for scripts/run-suite. A part is a line with a name and a command. Its
# output goes to $logs/NAME.log, and must end with a count.
#
# The folder $progress keeps the output of each part that has ended, passed or failed, until all
# have. So a suite that was stopped goes on where it was, and keeps its failures.

# A part that ended without a count has failed.
count_of()
{
	tail -n 1 "$logs/$1.log" | grep -Ex '[0-9]+ passed, [0-9]+ failed(, [0-9]+ skipped)?' ||
		echo "0 passed, 1 failed"
}

# A script is one test, and is repeated only if QEMU cut it short before anything had failed.
# scripts/vm blames QEMU only when the kernel had no other complaint.
deserves_repeat()
{
	grep -aq 'QEMU went wrong' "$1" && ! grep -aqE '^not ok|the kernel (complained|leaked)' "$1"
}

# run_part NAME COMMAND...
run_part()
{
	local part_name=$1 log=$logs/$1.log start=$SECONDS try

	for try in 1 2 3; do
		"${@:2}" &>"$log" </dev/null && break
		if [[ $2 != run_tap ]] || ((try == 3)) || ! deserves_repeat "$log"; then
			break
		fi
		say "$1: QEMU itself went wrong (see $log.$try); running it again"
		mv "$log" "$log.$try"
	done
	cp "$log" "$progress/$1.log"
	report_part "$1" "$((SECONDS - start)) s"
}

# In one write, as parts end side by side.
report_part()
{
	local count report=''

	count=$(count_of "$1")
	[[ $count == *' 0 failed'* ]] || report=$(sed "s/^/$1| /" "$logs/$1.log")$'\n'
	printf '%s%-24s %s (%s)\n' "$report" "$1" "$count" "$2"
}

# Each part has a process group, so that it ends before it can take a signal for a result.
stop_parts()
{
	local job

	for job in $(jobs -p); do
		kill -TERM -- "-$job" || true
	done 2>/dev/null
	wait
	say "stopped"
	exit 130
}

await_fewer_parts_than()
{
	while (($(jobs -pr | wc -l) >= $1)); do
		wait -n || true
	done
}

# run_parts PART...: one per core. One whose name ends in -alone judges times, and has the machine.
run_parts()
{
	local part places words names=("${@%% *}")

	mkdir -p "$logs" "$progress"
	say "running $# parts; their output goes to $logs/"
	trap stop_parts INT TERM HUP
	for part; do
		read -ra words <<<"$part"
		if cp "$progress/${words[0]}.log" "$logs" 2>/dev/null; then
			report_part "${words[0]}" 'before the stop'
			continue
		fi
		places=$(nproc)
		[[ ${words[0]} != *-alone ]] || places=1
		await_fewer_parts_than "$places"
		set -m
		run_part "${words[@]}" &
		set +m
		await_fewer_parts_than "$places"
	done
	await_fewer_parts_than 1
	rm -rf "$progress"

	for part in "${names[@]}"; do
		grep -aH '^FAILED: ' "$logs/$part.log" || true
	done
	for part in "${names[@]}"; do
		count_of "$part"
	done | awk '
		{ passed += $1; failed += $3; skipped += $5 }
		END {
			printf "%d passed, %d failed", passed, failed
			print skipped ? ", " skipped " skipped" : ""
			exit failed > 0
		}'
}
