#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "record --stacks", "flame" and "why", against a workload that logs where its own time went.
# shellcheck disable=SC2016 # The dollars belong to jq and other programs.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

cases=(records has_kernel_and_user_frames no_name_is_an_address samples_the_live_system
	slow_start_is_not_taken_from_the_sample
	cpu_share_is_right blocked_share_is_right open_wait_is_drawn wakers_are_beside_waits
	why_names_both_functions slow_is_told_from_fast exited_program_is_named
	program_in_a_container_is_named older_deleted_program_is_named rewritten_file_is_read_again
	stripped_program_is_counted hostile_names_stay_text)
workload=$here/workloads/stack_mix
slack_points=5
parse_ns=5000000	# the least that each request takes

folded()
{
	sketch export capture --format folded "$@"
}

# holds FILTER [OPTION...]: of flame's JSON.
holds()
{
	sketch flame capture --json "${@:2}" >json && jq -e "
		def share(\$name): 100 * ([.functions[] | select(.name == \$name).total_ns] | add // 0) /
			.total_ns;
		$1" json && return
	sketch flame capture "${@:2}"
	return 1
}

# contained SCENE [COMMAND]: run a copy that only its own mount namespace has. Outside, another
# program has the same path.
contained()
{
	unshare -m sh -c 'mount -t tmpfs none box && cp "$0" box/app && exec 3<box/app && eval "$2" &&
		exec /proc/self/fd/3 "$1"' "$workload" "$@"
}

# Of the same length as the old names, so that the files stay sound.
make_copies()
{
	mkdir box && cp "$(type -P sleep)" box/app && cp "$workload" first &&
		perl -0777 -pe 's/brief_function/other_function/g' "$workload" >second &&
		perl -0777 -pe 's/to_be_given_a_hostile_name_of_this_very_length/
			pack "A46", "<\/text><script>x()<\/script>;a 7\n\e[31m&\"\xef\xbf\xbe\xc3"/gex' \
			"$workload" >renamed &&
		perl -0777 -pe 's/\.symtab\0/.absent\0/; my ($at, $count) = unpack "x40 Q x12 S", $_;
			for my $type (map { $at + 64 * $_ + 4 } 1 .. $count - 1) {
				substr($_, $type, 1) =~ tr/\2/\1/ }' "$workload" >$'<i>;\e[2J' &&
		chmod +x renamed $'<i>;\e[2J'
}

scenes()
{
	"$workload" stuck &
	echo $! >stuck.pid
	"$workload" cpu blocked lock requests >truth && : >go && "$workload" brief_exited &&
		contained brief_boxed 'box/app "$1" && sleep 1; exit' &&
		./renamed hostile && ./$'<i>;\e[2J' brief_stripped &&
		./first brief_first && sleep 1 && cat second >first && ./first brief_second
}

records()
{
	local status

	make_copies || return
	contained lingering 'rm box/app; echo $$ >lingering.pid' &
	until [[ -s lingering.pid ]] && grep -qx lingering "/proc/$(<lingering.pid)"/task/*/comm; do
		kill -0 $! && sleep 0.3 || return
	done
	export workload
	export -f scenes contained
	sketch record -o capture --stacks -- bash -c scenes
	status=$?
	kill "$(<stuck.pid)" "$(<lingering.pid)"
	wait
	[[ ! $OUT ]] || cp capture "$OUT/stacks.sketch"
	((status == 0)) && holds '.complete and .samples > 0'
}

# KASAN and kmemleak save stacks too.
has_kernel_and_user_frames()
{
	folded --off-cpu --comm blocked >stacks &&
		grep -E '^blocked;.*(short_waits|stack_mix).*;do_nanosleep_\[k\];schedule_\[k\]' stacks &&
		! grep -E 'ske_|traceiter' stacks && folded --comm cpu >stacks &&
		! sed -E 's/(kasan_save_stack|set_track_prepare)[^;]*;stack_trace_save//' stacks |
			grep -E 'on_sample_timer|stack_trace_save' && grep -q 'clock_gettime_\[k\]' stacks
}

no_name_is_an_address()
{
	folded --wall >stacks && ! grep -E '0x[0-9a-f]{8}|ffff[0-9a-f]{12}' stacks &&
		holds '.gaps.stackless_ns < .total_ns / 100' --wall
}

# sample_holds FILTER COMMAND...: of a live sample, by the reader that COMMAND starts.
# An idle guest may give no sample at all, so keep one task at work in the kernel.
sample_holds()
{
	local busy

	rm -f started
	{ : >started && while :; do read -r </proc/self/stat; done; } &
	busy=$!
	until [[ -e started ]]; do sleep 0.1; done
	"${@:2}" --wall --json --pid "$busy" >json
	kill "$busy"
	wait "$busy"
	jq -e "$1" json || { cat json; return 1; }
}

samples_the_live_system()
{
	sample_holds '.total_ns > 0 and any(.nodes[]; .frame == "kernel")' sketch flame -d 300ms
}

# The reader surveys the host first. Here one of the files takes as long as the sample should.
slow_start_is_not_taken_from_the_sample()
{
	local writer status

	mkfifo boot_id || return
	{ sleep 2 && echo 0; } >boot_id &
	writer=$!
	sample_holds '.total_ns > 5e8' unshare -m sh -c \
		'mount --bind boot_id /proc/sys/kernel/random/boot_id && exec "$@"' - \
		"$SKETCH_BIN" flame -d 2s
	status=$?
	# If it is still there, the file was never read.
	! kill "$writer" && return "$status"
}

# share_is_right SCENE FUNCTION [OPTION...]
share_is_right()
{
	local all planted

	read -r planted all < <(awk -v scene="$1" '$1 == scene { all += $3; if ($2 != "rest") ns = $3 }
		END { printf "%.0f %.0f\n", ns, all }' truth)
	holds "(100 * $planted / $all) as \$truth | [share(\"$2\"), \$truth, .total_ns / $all] | debug |
		(.[0] - .[1] | fabs) < $slack_points and (.[1] - 70 | fabs) < 3 and
		(.[2] - 1 | fabs) < 0.1" --comm "$1" "${@:3}" \
		2>&1 | tee figures
	sed -n "s/^\[\"DEBUG:\",\(.*\)\]$/$2 \1/p" figures >>shares
	grep -qx true figures
}

cpu_share_is_right()
{
	share_is_right cpu hot_function
}

blocked_share_is_right()
{
	share_is_right blocked long_wait --off-cpu &&
		holds '.gaps.incomplete_ns < .total_ns / 100' --off-cpu --comm blocked
}

open_wait_is_drawn()
{
	holds 'share("never_returns") > 99 and .gaps.open_ns > 0.8 * .duration_ns' --off-cpu --comm stuck
}

wakers_are_beside_waits()
{
	folded --wakers --comm lock >stacks &&
		grep ';takes_the_lock;.*;\[woken by lock\];try_to_wake_up.*;gives_it_back;contend' stacks &&
		folded --wakers --comm blocked | grep ';long_wait;.*;\[woken by timer\] '
}

why_names_both_functions()
{
	sketch why capture --comm lock --json | tee json | jq -e '.findings[] | select(.cause == "lock") |
		.evidence | test("waited for in takes_the_lock.*released in gives_it_back")' ||
		{ cat json; return 1; }
}

slow_is_told_from_fast()
{
	local shape slow

	shape=$(sketch show capture --json | jq '.shapes[] | select(.path == "requests>server").shape')
	slow=$(sketch clusters capture --json |
		jq '[.clusters[] | select(.path == "requests>server")] | max_by(.p50_ns).id')
	holds '.functions[0].name == "miss_the_cache" and .functions[0].base_total_ns == 0' \
		--slow-vs-fast --shape "$shape" &&
		holds 'share("miss_the_cache") > 80' --cluster "$slow" --wall --comm server &&
		holds '.sketches > 50 and share("miss_the_cache") == 0 and
			share("parse_request") / 100 * .total_ns / .sketches > '$((parse_ns / 3)) \
			--shape "$shape" --where 'latency<140ms' --wall --comm server
}

# The function spins for 20 ms; a debug kernel takes ten times that to end the process. A jump
# table has no symbol, so a stray sample may be unnamed.
is_named()
{
	holds "share(\"${2:-brief_function}\") / 100 * .total_ns > 10e6 and
		.gaps.unnamed_ns < .total_ns / 2" --wall --comm "$1"
}

exited_program_is_named()
{
	is_named brief_exited
}

program_in_a_container_is_named()
{
	is_named brief_boxed
}

older_deleted_program_is_named()
{
	holds 'share("run_lingering") > 90 and share("brief_function") > 0' --comm lingering
}

rewritten_file_is_read_again()
{
	is_named brief_first && is_named brief_second other_function
}

# The same 20 ms, drawn under the file's name and counted, however long the exit takes.
stripped_program_is_counted()
{
	holds '(.functions[] | select(.name | startswith("[<i")).total_ns) as $drawn |
		$drawn > 10e6 and .gaps.unnamed_ns >= $drawn and
		any(.notes[]; test("no symbol, shown"))' --wall --comm brief_stripped
}

hostile_names_stay_text()
{
	local task='<b\x3e;\x0a\x1b[2J"&\xff' file='[<i\x3e;\x1b[2J]'
	local symbol='</text><script>x()</script>;a 7\x0a\x1b[31m&"'

	sketch flame capture --json | jq -r '.nodes[].name' >names && grep -Fx "$task" names &&
		grep -Fx "$file" names && grep -F "$symbol" names &&
		sketch flame capture --comm renamed | tee text | grep -F "$symbol" &&
		folded >stacks && grep -F "${task//;/\\x3b};" stacks | grep -F "${symbol//;/\\x3b}" &&
		! grep -vE '^[^;]+(;[^;]+)+ [0-9]+$' stacks &&
		sketch flame capture --comm renamed -o svg && grep -F '&#60;script' svg &&
		! grep -E '<script|<b|'$'\xef\xbf\xbe' svg && ! grep $'[\e\xff]' names text stacks svg
}

export LC_ALL=C
enter_work_folder
load_module || bail_out 'the module does not load'
run_cases "${cases[@]}"
[[ ! -e shares ]] || sed 's/^/# share drawn, share logged, time drawn over time logged: /' shares
finish
