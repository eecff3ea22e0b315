#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# sketch watch, in a guest that counts instructions: waiting is free there, and timing is exact.
# Arguments name the cases to run.
cd "$(dirname "$0")/../.." || exit
[[ ${1-} == in-guest ]] ||
	exec scripts/vm -i -c 1 -t 1800 -m 1024 -- tests/system/watch-service.sh in-guest "$@"
shift
# shellcheck source=tests/lib/watch.sh
. tests/lib/watch.sh

requests='latency_seconds_count{path="client>server"}'

before_case()
{
	[[ -d /proc/sketch ]] || insmod "$SKETCH_KO"
	echo 'budget=0 start' >/proc/sketch/control
	: >log
}

after_case()
{
	tail -n 40 log
	# shellcheck disable=SC2046
	kill -KILL $(jobs -p)
	wait
	umount saved
	rm -rf saved sketch.prom
}

# refused STATUS PATTERN OPTION...
refused()
{
	sketch watch --dir saved -d 1s "${@:3}" 2>stderr
	(($? == $1)) && grep -e "$2" stderr
}

budget_is()
{
	grep -x "budget=$1" /proc/sketch/control
}

refuses_bad_input()
{
	ln -s /dev/null link
	refused 2 'bad --budget' --budget '2 stop' && refused 2 'bad --budget' --budget 101 &&
		refused 2 'bad --memory' --memory 5 && refused 2 'twice' --disk 2M --memory 2M &&
		refused 2 'bad --on' --on latency, && refused 2 'bad time' --limit 'a>b=' &&
		refused 2 'No such file' --budget 3 --textfile absent/x.prom && budget_is 0 &&
		refused 2 'not a regular file' --textfile link && [[ -L link ]] &&
		start_watch && refused 2 'another' && stop_watch &&
		rmmod sketch && refused 3 'module'
}

# The names were streamed long before the piece that is saved. The shell's own commands may wait for
# more files than an exemplar has room for, which takes nothing from the stream.
saves_the_last_pieces_on_a_signal()
{
	traffic client server 0 0 &
	start_watch --on none --every 500ms --keep 1s && pause 4 && save_now &&
		shows "$(captures signal)" '.duration_ns >= 1e9 and .duration_ns < 2e9 and
			(.losses | del(.folded_exemplars)) == {} and
			(.shapes[0] | .path == "client>server" and .count >= 90)' &&
		grep 'full coverage' saved/*-signal.txt && ! grep 'was lost' saved/*-signal.txt &&
		[[ $(stat -c %a "$(captures)") == 600 ]]
}

counts_every_request_once()
{
	start_watch --on none --every 500ms && traffic client server 300 0 >truth && stop_watch &&
		grep _count sketch.prom && metric_is "$requests" '>= 299' &&
		metric_is "$requests" '<= 300' && metric_is watch_up '== 0'
}

# Sixty requests with a reply in two parts. Once the file "go" exists, one more, whose reply pauses
# for four seconds. The programs live on, since their fork and exit make a sketch of the same path.
split_replies()
{
	# shellcheck disable=SC2016
	exec perl -MIO::Socket::INET -e '
		my $listener = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1") or die;
		sub ask {
			my $peer = IO::Socket::INET->new("127.0.0.1:" . $listener->sockport) or die;
			for my $pause (@_) {
				syswrite $peer, $pause;
				sysread $peer, my $byte, 1 for 1 .. 2;
			}
		}
		my $client = $$;
		if (!fork) {
			$0 = "server";
			for (1 .. 2) {
				my $peer = $listener->accept;
				while (sysread $peer, my $pause, 1) {
					syswrite $peer, "a";
					sleep $pause;
					syswrite $peer, "b";
				}
			}
			sleep 1 while getppid == $client;
			exit;
		}
		$0 = "client";
		sleep 1;
		ask((0) x 60);
		sleep 1 until unlink "go";
		ask(4);
		sleep'
}

# The first requests only get the path its label.
counts_a_pausing_reply_once()
{
	local count sum

	start_watch --on none --every 1s || return
	split_replies &
	await metric_is "$requests" '> 0' && pause 3 &&
		count=$(metric "$requests") sum=$(metric "${requests/count/sum}") &&
		: >go && pause 10 && stop_watch && grep -e _count -e _sum sketch.prom &&
		echo "$count requests and $sum s before" && metric_is "$requests" "== $count + 1" &&
		metric_is "${requests/count/sum}" ">= $sum + 4" &&
		metric_is "${requests/count/sum}" "< $sum + 5"
}

# The traffic starts afresh: a load inside a request over pipes would swap the two roles.
survives_a_reload()
{
	local before

	echo budget=99 >/proc/sketch/control
	start_watch --on none --every 500ms --budget 100 && budget_is 100 &&
		traffic client server 150 0 >truth && ! rmmod sketch || return
	kill -HUP "$watch" && await logged 'let go' && rmmod sketch && await logged 'waiting' &&
		metric_is watch_up '== 0' && before=$(metric "$requests") && ((before > 100)) &&
		save_now && shows "$(captures)" '.shapes[0].path == "client>server"' || return
	insmod "$SKETCH_KO" && await logged 'following' && budget_is 100 &&
		metric_is "$requests" "== $before" && traffic client server 150 0 >truth &&
		await metric_is "$requests" "> $before + 100" && metric_is watch_up '== 1' && save_now &&
		shows "$(captures | tail -n 1)" '.shapes[0] | .path == "client>server" and .count <= 150' &&
		stop_watch && budget_is 0
}

comes_back_if_nobody_reloads()
{
	echo budget=99 >/proc/sketch/control
	start_watch --on none --budget 100 && kill -HUP "$watch" && await logged 'following' &&
		stop_watch && budget_is 99
}

states_its_coverage()
{
	traffic client server 0 0 &
	start_watch --on none --every 2s --budget 0.05 &&
		await logged 'coverage [0-9]{1,2}(\.[0-9])?%' && metric_is coverage_ratio '< 1' &&
		await metric_is paused_seconds_total '> 1' && save_now &&
		grep -E '^The last .* coverage [0-9]{1,2}\.[0-9]%' saved/*.txt
}

# The save holds seconds of all that the budget could pay for, and so costs more than a round earns.
pays_for_a_save_from_the_budget()
{
	while churn n 100000 100000; do :; done &
	start_watch --on none --every 1s --budget 20 && pause 3 && save_now &&
		await logged 'budget is now 10%' && metric_is watch_debt_seconds '> 0' &&
		await logged 'budget is now 20%' && budget_is 20 &&
		metric_is 'watch_reviews_total{result="skipped"}' '> 0' && stop_watch && budget_is 0
}

# A stall comes every second.
keeps_a_gap_between_saves_across_a_restart()
{
	local options=(--on latency --limit 'client>server=100ms' --every 1s --gap 12s)

	traffic client server 0 80 &
	start_watch "${options[@]}" && await metric_is 'watch_held_back_total{trigger="latency"}' '> 1' &&
		[[ $(captures | wc -l) == 1 ]] && kill -KILL "$watch" || return
	wait "$watch"
	start_watch "${options[@]}" && await metric_is 'watch_held_back_total{trigger="latency"}' '> 1' &&
		[[ $(captures | wc -l) == 1 ]] && await saves_logged 1 &&
		[[ $(captures) == *000001-*000002-* ]]
}

# The stranger has a name just like those of the service's own files.
caps_the_disk_oldest_first()
{
	local stranger=saved/000000-20200101T000000Z-signal.sketch round

	mkdir saved && echo mine >$stranger && start_watch --on none --disk 1M || return
	for round in {1..8}; do
		churn n 4000 4000 && save_now || return
		(($(cat saved/*-signal.* | wc -c) <= 1 << 20)) || return
	done
	ls -l saved
	[[ $(<$stranger) == mine && $(captures) == *00000$round-* && $(captures) != *000001-* ]]
}

survives_a_full_disk()
{
	mkdir saved && mount -t tmpfs -o size=4M none saved || return
	traffic client server 0 0 &
	start_watch --on none --every 500ms --textfile saved/x.prom && pause 1 && save_now || return
	while ! logged 'cannot write saved/x.prom: No space'; do
		cat /dev/zero >>saved/filler
		pause 0.2
	done
	kill -USR1 "$watch" && await logged 'not saved, as the disk of saved is full' &&
		[[ $(cd saved && echo 0*) == 000001-+([^ ]).sketch\ 000001-+([^ ]).txt ]] &&
		tail -n 1 saved/x.prom | grep 'work="textfile"' && rm saved/filler &&
		await logged 'written again' && save_now && shows "$(captures | tail -n 1)" '.shapes[0].count' &&
		grep -x 'sketch_watch_failures_total{work="save"} 1' saved/x.prom
}

# The gap is longer than our patience, so only an early retry can save in time.
tries_again_after_a_failed_fork()
{
	local group=/sys/fs/cgroup/full

	echo +pids >/sys/fs/cgroup/cgroup.subtree_control && mkdir $group && echo 1 >$group/pids.max &&
		start_watch --on latency --limit 'client>server=100ms' --every 1s --gap 60s &&
		echo "$watch" >$group/cgroup.procs || return
	traffic client server 0 80 &
	await logged 'cannot start sketch-save' && [[ ! $(captures) ]] && echo max >$group/pids.max &&
		await saves_logged 1 && shows "$(captures latency)" '.shapes[0].count'
}

saves_a_new_finding_once()
{
	start_watch --on finding --every 2s --gap 1s && pause 5 && [[ ! $(captures) ]] || return
	traffic client server 0 30 &
	await saves_logged 1 && grep -E '^finding +lock: janitor' saved/*-finding.txt &&
		await metric_is 'findings_total{cause="lock",culprit="janitor",victim="server"}' '>= 4' &&
		[[ $(captures | wc -l) == 1 ]]
}

saves_a_burst()
{
	traffic client server 0 0 &
	start_watch --on burst --every 5s && pause 12 && [[ ! $(captures) ]] &&
		churn n 20000 20000 && await saves_logged 1 &&
		grep -E '^burst +(churn|n0z):' saved/*-burst.txt
}

# Reviews are skipped to stay within 1% of a CPU, so learning can take many intervals. The pair is
# silent for over a third of an interval at a time, or it would be background.
saves_a_new_pattern()
{
	traffic client server 0 0 &
	start_watch --on pattern --every 2s --gap 1s &&
		patience=120 await metric_is 'watch_reviews_total{result="done"}' '> 7' &&
		! logged client || return
	while traffic caller callee 50 0 >truth; do pause 1; done &
	await logged 'saved .*callee' && grep -E '^pattern .*callee' saved/*-pattern.txt
}

cases=(refuses_bad_input saves_the_last_pieces_on_a_signal counts_every_request_once
	counts_a_pausing_reply_once survives_a_reload comes_back_if_nobody_reloads states_its_coverage
	pays_for_a_save_from_the_budget
	keeps_a_gap_between_saves_across_a_restart caps_the_disk_oldest_first survives_a_full_disk
	tries_again_after_a_failed_fork saves_a_new_finding_once saves_a_burst saves_a_new_pattern)
(($#)) || set -- "${cases[@]}"
enter_guest_folder
run_cases "$@"
finish
