#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The sketch command against the live module.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

cases=(module_missing not_root records_a_command critical_path_ends_at_the_timer exports_dot
	slowest_after_the_fact samples_live refreshes diagnoses_live clusters_live ends_on_signals
	duration_ends_the_command
	killed_recorder full_disk missing_command_keeps_the_old_file fifth_reader stopped_module
	capture_inside_a_pause closed_outputs_spoil_no_capture a_second_recorder_on_one_path_is_refused
	a_hangup_ends_the_recording_and_the_command a_stop_lowers_the_coverage
	keeps_only_the_score output_outlives_the_recorder no_score_is_made_up
	only_the_recorder_gains_priority)
calls=20 patience=60

# exits STATUS PATTERN COMMAND...
exits()
{
	"${@:3}" >stdout 2>stderr
	local status=$?

	cat stderr
	((status == $1)) && grep -q "$2" stderr
}

# holds FILTER SHOW-ARGUMENT...
holds()
{
	sketch show --json "${@:2}" >json && jq -e "$1" json && return
	jq -c . json | head -c 4000
	return 1
}

# "asker" calls "napper" over two FIFOs, and napper sleeps for 20 ms before each reply.
make_workload()
{
	mkfifo requests replies
	ln -s "$(command -v perl)" asker
	ln -s "$(command -v perl)" napper
	cat >workload <<'EOF'
./napper -MTime::HiRes=nanosleep -e '
	while (sysread STDIN, $_, 1) { nanosleep 20e6; syswrite STDOUT, $_ }' <requests >replies &
exec ./asker -e '
	for (1 .. $ARGV[0]) { syswrite STDOUT, "x"; sysread STDIN, $_, 1 }' "$1" >requests <replies
EOF
}

ours='select(.path == "asker>napper")'
count="[.shapes[] | $ours | .count] | add"

module_missing()
{
	exits 3 'not loaded' sketch show && exits 3 'not loaded' sketch show --slowest &&
		exits 3 'not loaded' sketch record -o none -d 1s && [[ ! -e none ]]
}

not_root()
{
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups ./sketch)

	cp "$SKETCH_BIN" sketch
	exits 3 'only root' "${nobody[@]}" show && exits 3 'only root' "${nobody[@]}" show --slowest &&
		exits 3 'only root' "${nobody[@]}" record -o /dev/null -d 1s
}

# The first call may belong to the shell that started the asker. Earlier work is left out.
records_a_command()
{
	sh workload "$calls" && sketch record -o calls -- sh workload "$calls" &&
		holds ".complete and ($count | . >= $calls - 1 and . <= $calls)" calls &&
		holds "[.shapes[] | $ours][0] | .p50_ns >= 20e6 and .tiers[1].true_ns >= .count * 20e6" calls
}

timer_path="[.sketches[] | $ours][0] | ([.critical_path[].duration_ns] | add) == .latency_ns and
	any(.critical_path[]; .tier == \"napper\" and .kind == \"timer\" and .duration_ns > 10e6)"

critical_path_ends_at_the_timer()
{
	holds "$timer_path" calls --slowest &&
		sketch show calls --sketch "$(jq -r "[.sketches[] | $ours][0].id" json)" |
		grep 'critical path'
}

exports_dot()
{
	sketch export calls --format dot | grep napper
}

slowest_after_the_fact()
{
	holds "$timer_path" --slowest
}

samples_live()
{
	holds "$count > 0" -d 2s
}

refreshes()
{
	sketch show --json --every 500ms -d 1.5s | jq -se 'length == 3 and all(.complete)'
}

# jq -e succeeds on no input, which is what a file that is not there yet gives.
has_calls()
{
	[[ $(sketch show --json "$1" 2>/dev/null | jq "$count > 0") == true ]]
}

diagnoses_live()
{
	local spinners=() status

	while ((${#spinners[@]} < 3)); do
		taskset -c 1 sh -c 'while :; do :; done' &
		spinners+=($!)
	done
	sleep 1
	sketch why -d 2s --pid "${spinners[0]}" --json >json
	kill "${spinners[@]}"
	wait "${spinners[@]}"
	jq -e '.findings[0] | .cause == "affinity" and .object == "cpus 1" and
		(.evidence | contains("set by taskset"))' json
	status=$?
	cat json
	((!status)) && exits 2 'no thread that matches' sketch why -d 100ms --comm nobody-at-all
}

clusters_live()
{
	sketch clusters -d 2s --where tier=napper --json |
		jq -e 'any(.clusters[]; .path == "asker>napper" and .p50_ns >= 20e6)'
}

ends_on_signals()
{
	local signal

	for signal in INT TERM; do
		"$SKETCH_BIN" record -o "$signal" &
		await has_calls "$signal"
		kill -"$signal" $! && wait $! && holds ".complete and ($count > 0)" "$signal" || return
	done
}

duration_ends_the_command()
{
	sketch record -o timed -d 1s -- sh -c 'echo $$ >pid; exec sleep 200' &&
		holds '.complete and .duration_ns >= 1e9' timed && [[ ! -e /proc/$(<pid) ]]
}

killed_recorder()
{
	echo precious >old
	"$SKETCH_BIN" record -o old &
	await has_calls old.partial
	kill -KILL $!
	wait $!
	[[ $(<old) == precious ]] && exits 0 'cut short' sketch show old.partial &&
		holds "(.complete | not) and ($count > 0)" old.partial
}

full_disk()
{
	mkdir small && mount -t tmpfs -o size=20k none small && echo precious >small/old &&
		exits 2 'No space left' sketch record -o small/old -d 100s &&
		[[ $(<small/old) == precious ]] && exits 0 'cut short' sketch show small/old.partial &&
		has_calls small/old.partial
}

missing_command_keeps_the_old_file()
{
	echo precious >kept
	exits 2 'cannot run' sketch record -o kept -- ./absent &&
		[[ $(<kept) == precious && ! -e kept.partial ]]
}

fifth_reader()
{
	local stream=/proc/sketch/stream

	exits 3 busy sketch record -o fifth -d 1s 3<"$stream" 4<"$stream" 5<"$stream" 6<"$stream"
}

stopped_module()
{
	echo good >kept && echo stop >/proc/sketch/control &&
		exits 3 'no data' sketch show --json -d 100ms && jq -e .stopped stdout &&
		exits 3 'no data' sketch why -d 100ms && ! grep 'No findings' stdout &&
		exits 3 'nothing was traced' sketch record -o kept -d 100ms && [[ $(<kept) == good ]]
}

# Threads were running and queued when the pause began, but nothing is known of them since.
capture_inside_a_pause()
{
	local spinners=() status

	for _ in {1..4}; do
		while :; do :; done &
		spinners+=($!)
	done
	echo budget=0.01 start >/proc/sketch/control && await grep -q state=paused /proc/sketch/control &&
		exits 3 'nothing was traced' sketch record -o paused -d 200ms --keep-budget
	status=$?
	kill "${spinners[@]}"
	echo budget=0 >/proc/sketch/control
	((!status)) && exits 2 'no data' sketch why paused &&
		grep -x 'No answer: nothing was traced' stdout && exits 2 'no data' sketch sched paused &&
		grep -E '^time +0 ns running, 0 ns queued$' stdout
}

# Each of its files would otherwise get the number of one of those.
closed_outputs_spoil_no_capture()
{
	echo start >/proc/sketch/control && sketch record -o good -d 100ms &&
		sketch record -o good -d 100ms <&- >&- 2>&- && holds .complete good &&
		sketch record -o good -d 100ms >&- 2>&- && holds .complete good
}

a_second_recorder_on_one_path_is_refused()
{
	local round

	# The file is new in the first round, and there already in the second.
	for round in '' .partial; do
		start "$SKETCH_BIN" record -o shared
		await test -s "shared$round" &&
			exits 2 'another command is writing' sketch record -o shared -d 100ms
		local status=$?
		stop_all
		((!status)) && holds .complete shared && [[ $(echo shared*) == shared ]] || return
	done
}

# score_is FILE FILTER
score_is()
{
	sketch diff "$1" --vs "$1" --json | jq -e ".score | $2"
}

keeps_only_the_score()
{
	printf 'echo hidden-word; echo "took 12.5 ms" >&2; printf "no newline"' >talker
	sketch record -o scored --score 'took (\S+)' --lower-is-better -- sh talker >stdout 2>stderr &&
		[[ $(<stdout) == $'hidden-word\nno newline' ]] && grep -x 'took 12.5 ms' stderr &&
		score_is scored '.a.values == [12.5] and .lower_is_better' &&
		! sketch diff scored --vs scored | grep '^  duration' &&
		perl -0777 -ne 'print $1 while /(\x28\xb5\x2f\xfd.*?)(?=.{8}\x28\xb5\x2f\xfd|\z)/gs' scored |
		zstd -dc >plain && grep -qa 'score=12.5' plain && ! grep -aE 'hidden-word|took' plain
}

# nice_values NICE: those of the command and of the recorder, if the recorder begins with NICE.
nice_values()
{
	# shellcheck disable=SC2016
	nice -n $(($1 - $(nice))) "$SKETCH_BIN" record -o niced -- \
		sh -c 'sleep 1; cut -d " " -f 19 /proc/$$/stat /proc/$PPID/stat' | xargs
}

only_the_recorder_gains_priority()
{
	[[ $(nice_values 0) == '0 -20' && $(nice_values 5) == '5 5' ]]
}

output_outlives_the_recorder()
{
	mkfifo go
	sketch record -o scored --score '\d+' -- sh -c '(read -r _ <go; echo late) & echo 5' >stdout &&
		echo >go && await grep -x late stdout && score_is scored '.a.values == [5]'
}

no_score_is_made_up()
{
	exits 0 'no score: nothing' sketch record -o scored --score '\d+' -- echo none &&
		score_is scored '. == null' &&
		exits 0 'no score: the command failed' \
			sketch record -o scored --score '\d+' -- sh -c 'echo 5; exit 1' &&
		score_is scored '. == null' &&
		exits 2 'bad pattern' sketch record -o scored --score '(' -- touch started &&
		[[ ! -e started ]]
}

a_hangup_ends_the_recording_and_the_command()
{
	local recorder

	"$SKETCH_BIN" record -o hung-up -- sh -c 'echo $$ >sleeper; exec sleep 100' &
	recorder=$!
	await test -s sleeper && kill -HUP $recorder && wait $recorder && has_ended "$(<sleeper)" &&
		holds .complete hung-up
}

a_stop_lowers_the_coverage()
{
	sketch record -o halved -- bash -c 'sleep 2; echo stop >/proc/sketch/control; sleep 2
		echo start >/proc/sketch/control' && holds '.coverage > 0.3 and .coverage < 0.7' halved
}

before_case()
{
	case $1 in
	not_root)
		load_module || bail_out 'the module does not load'
		;;
	samples_live)
		start sh workload 1000000
		;;
	esac
}

clean_up()
{
	umount -q small
}

enter_work_folder
unload_module
make_workload

run_cases "${cases[@]}"
finish
