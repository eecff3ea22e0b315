#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch use" beside mpstat, vmstat and iostat, as one resource after another runs short.
# shellcheck disable=SC2016 # The dollars belong to jq and other programs.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

group=use-test home=$cgroups/use-test

# Wait until a process sleeps on a timer or a signal, having taken its first reading.
await_asleep()
{
	local place

	while read -r place <"/proc/$1/wchan" || [[ -e /proc/$1 ]]; do
		[[ ! $place =~ pause|sleep|poll ]] || return 0
		pause 0.02
	done
	return 1
}

# SIGALRM ends an interval of mpstat and iostat, so that their second is the one that we sample.
sample_beside_peers()
{
	local mpstat iostat vmstat ours first

	mpstat -P ALL -o JSON 1000 2 >mpstat.json & mpstat=$!
	iostat -dxy -o JSON 1000 2 >iostat.json & iostat=$!
	vmstat -n 1 >vmstat.all & vmstat=$!
	await_asleep $mpstat && await_asleep $iostat && await_asleep $vmstat || return
	"$SKETCH_BIN" use -d 1h --json >json & ours=$!
	await_asleep $ours || return
	kill -ALRM $mpstat $iostat
	mapfile first <vmstat.all
	pause 4
	kill $ours $vmstat
	kill -ALRM $mpstat $iostat
	wait $ours $mpstat $iostat $vmstat
	# Its first new line began before our interval did.
	tail -n +$((${#first[@]} + 2)) vmstat.all | jq -Rs '[split("\n")[] | [scan("[0-9]+") | tonumber] |
		select(length > 16)] | transpose | map(add / length) |
		{ runnable: .[0], free_kib: .[3], idle: (.[14] + .[15]) }' >vmstat.json
}

definitions='def row($resource; $name): first(.resources[] | select(.resource == $resource and .name == $name));
	def hot: [.resources[] | select(.hot) | .resource] | unique;'

holds()
{
	jq -e "$definitions $1" json && return
	jq -r '.resources[] | "\(.hot) \(.resource) \(.name) \([.utilisation, .saturation, .errors | .text])"' json
	return 1
}

# agree FILTER: it gives [name, ours, theirs, by how much they may differ] for each figure.
agree()
{
	jq -r --slurpfile mp mpstat.json --slurpfile io iostat.json --slurpfile vm vmstat.json \
		"$definitions"'
		def cpu($name): $mp[0].sysstat.hosts[0].statistics[1]["cpu-load"][] | select(.cpu == $name);
		def disk($name): $io[0].sysstat.hosts[0].statistics[1].disk[] | select(.disk_device == $name);
		$vm[0] as $vmstat | '"$1"' |
		"# \(.[0]): \(.[1]) and \(.[2]) \(if (.[1] - .[2] | fabs) <= .[3] then "agree" else "DIFFER" end)"' \
		json >compared || return
	cat compared
	[[ -s compared ]] && ! grep -q DIFFER compared
}

without_the_module_gives_the_counters()
{
	sketch use -d 1s --json >json && holds 'row("cpus"; "all").utilisation.value >= 0 and
		row("memory"; "all").utilisation.value > 0 and row("disk"; "vda").saturation.value == 0 and
		(row("lock"; "any").saturation | .value == null and .text == "unknown") and
		row("interface"; "lo").utilisation.value == null and
		row("memory-limit"; "/use-test").figures.limit_bytes == 16777216 and
		any(.notes[]; test("module is not loaded"))'
}

quiet_machine_has_nothing_hot()
{
	local no_waits='row("lock"; "any").saturation.value == 0'

	# There the kernel's own threads sleep on its spinlocks now and then.
	[[ $(uname -v) != *PREEMPT_RT* ]] ||
		no_waits='([.resources[] | select(.resource == "lock").saturation.value] |
			length > 0 and all(type == "number" and . < 0.01))'
	load_module && start_in $group sleep 1000 && sketch use -d 2s --json >json &&
		holds "hot == [] and $no_waits"
}

flags_a_saturated_cpu()
{
	for _ in 1 2 3 4; do
		start_in $group taskset 1 sh -c 'while :; do :; done'
	done
	sample_beside_peers
	stop_all KILL
	holds '(hot - ["cpus"]) == ["cpu"] and (row("cpu"; "1").hot | not) and
		(row("cpu"; "0") | .utilisation.hot and .saturation.hot and .next == "sketch sched" and
			(.saturation.value - 3 | fabs) < 0.75)'
}

# vmstat counts itself as runnable, and only looks once a second.
cpus_agree_with_mpstat_and_vmstat()
{
	agree 'row("cpus"; "all") as $all |
		(("all", "0", "1") as $name | row(if $name == "all" then "cpus" else "cpu" end; $name) |
			["CPU \($name) busy, mpstat", .utilisation.value, 100 - (cpu($name) | .idle + .iowait), 10]),
		["user, mpstat", $all.figures.user_percent, cpu("all").usr, 10],
		["busy, vmstat", $all.utilisation.value, 100 - $vmstat.idle, 10],
		["runnable, vmstat", $all.saturation.value + $all.utilisation.value * .cpus / 100,
			$vmstat.runnable - 1, 1.5],
		["free KiB, vmstat", row("memory"; "all").figures.free_bytes / 1024, $vmstat.free_kib, 16384]'
}

# The guest's own disk is faster than its CPUs, so this one takes 40 ms over each request.
flags_a_saturated_disk()
{
	modprobe null_blk irqmode=2 completion_nsec=40000000 gb=1 || return
	for _ in 1 2 3 4; do
		start_in $group dd if=/dev/nullb0 of=/dev/null bs=4k iflag=direct
	done
	sample_beside_peers
	stop_all KILL
	rmmod null_blk
	holds 'hot == ["disk"] and (row("disk"; "vda").hot | not) and
		(row("disk"; "nullb0") | .utilisation.hot and .saturation.hot and .errors.value == null)'
}

disk_agrees_with_iostat()
{
	agree 'disk("nullb0") as $theirs | row("disk"; "nullb0") |
		["busy, iostat", .utilisation.value, $theirs.util, 10],
		["requests, iostat", .saturation.value, $theirs["aqu-sz"], 0.5],
		["reads/s, iostat", .figures.reads_per_s, $theirs["r/s"], $theirs["r/s"] / 10],
		["KiB/s, iostat", .figures.read_bytes_per_s / 1024, $theirs["rkB/s"], $theirs["rkB/s"] / 10],
		["ms a read, iostat", .figures.read_wait_ns / 1e6, $theirs.r_await, $theirs.r_await / 10]'
}

# reread MIB: record a process that reads that much over and over.
reread()
{
	rm -f capture read
	start_in $group perl -e 'open my $disk, "<", "/dev/vda" or die; for (my $pass = 0; ; $pass++) {
		sysseek $disk, 0, 0;
		sysread $disk, my $data, 1 << 18 for 1 .. 4 * $ARGV[0];
		open my $sign, ">", "read" if $pass == 1;
		select undef, undef, undef, 0.2 }' "$1"
	until [[ -e read ]]; do
		kill -0 "${started[@]}" || return
		pause 0.1
	done
	sketch record -o capture -d 2s
	stop_all KILL
	sketch use capture --json >json
}

memory_within_its_limit_is_not_hot()
{
	reread 2 && holds 'row("memory-limit"; "/use-test") | (.hot | not) and .utilisation.value > 0'
}

# The machine has memory to spare, though the reader may well keep a CPU or the disk busy.
flags_a_saturated_memory_limit()
{
	reread 24 && holds 'hot - ["cpu", "disk"] == ["memory-limit"] and (row("memory-limit"; "/use-test") |
		.saturation.hot and .errors.value == 0 and .next == "sketch why capture --cgroup /use-test")' &&
		jq -r "$definitions"' row("memory-limit"; "/use-test") | "# \(.saturation.text)"' json
}

flags_software_resources()
{
	echo "10000 100000" >$home/cpu.max && echo 1 >$home/pids.max || return
	start_in $group sh -c 'while :; do :; done'
	(ulimit -n 20 && exec perl -e 'open $all[@all], "<", "/dev/null" or last for 1 .. 20; sleep') &
	started+=($!)
	await_asleep $! || return
	rm -f capture
	sketch record -o capture -- bash -c 'yes | { for _ in {1..5}; do flock lock sleep 0.6 & done; wait; }'
	sketch use -d 500ms --json >live
	stop_all KILL
	sketch use capture --json >json &&
		holds 'hot - ["descriptors"] == ["cpu-quota", "lock", "pipe", "task-limit"]' && mv live json &&
		holds 'any(.resources[]; .resource == "descriptors" and .hot and .figures == { used: 20, limit: 20 })'
}

# A master and two workers, all called nginx, which take connections in turn.
leaves_out_a_master()
{
	cat >nginx.conf <<-EOF
		daemon off; worker_processes 2; pid $PWD/nginx.pid; error_log stderr; events {}
		http { access_log off; server { listen 127.0.0.1:8080 reuseport; return 204; } }
	EOF
	start nginx -c "$PWD/nginx.conf"
	await ab -n 1 http://127.0.0.1:8080/ &>/dev/null || return
	rm -f capture
	sketch record -o capture -- ab -n 100 http://127.0.0.1:8080/ >/dev/null
	stop_all
	sketch use capture --json >json && holds 'row("pool"; "nginx").figures.threads == 2'
}

clean_up()
{
	rmdir $home
	echo "-cpu -memory -pids" >$cgroups/cgroup.subtree_control
}

if (($(nproc) < 2)) || ! modprobe -n null_blk; then
	echo "1..0 # SKIP this needs two CPUs and the null_blk module"
	exit 4
fi
enter_work_folder
unload_module
echo "+cpu +memory +pids" >$cgroups/cgroup.subtree_control && mkdir $home &&
	echo 16M >$home/memory.max || exit
run_cases without_the_module_gives_the_counters quiet_machine_has_nothing_hot flags_a_saturated_cpu \
	cpus_agree_with_mpstat_and_vmstat flags_a_saturated_disk disk_agrees_with_iostat \
	memory_within_its_limit_is_not_hot flags_a_saturated_memory_limit flags_software_resources \
	leaves_out_a_master
finish
