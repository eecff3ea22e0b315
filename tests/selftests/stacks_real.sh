#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stacks of Debian's own programs, which have no frame pointers, and of Node and the JVM.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"
# shellcheck source=tests/selftests/lib/stacks.sh
. "$here/lib/stacks.sh"

java=(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp /run/classes)
# A debug kernel slows a program's start and exit, and the recorder's learning of its frames.
longer=1
[[ ! -e /proc/lockdep ]] || longer=4

# says TEXT COMM
says()
{
	sketch flame "$capture" --comm "$2" | grep -F -- "$1"
}

records_servers()
{
	mkdir www && head -c 16384 "$here/stacks.sh" >www/index.html || return
	cat >nginx.conf <<-EOF
		daemon off; pid $PWD/nginx.pid; events {}
		http { access_log off; gzip on; server { listen 127.0.0.1:8081; root $PWD/www; } }
	EOF
	printf '%s\n' 'listen front' 'mode http' 'bind 127.0.0.1:8080' 'timeout connect 60s' \
		'timeout client 60s' 'timeout server 60s' 'server nginx 127.0.0.1:8081' >haproxy.cfg
	start nginx -e stderr -c "$PWD/nginx.conf" && await_port 8081 &&
		start haproxy -db -f haproxy.cfg && await_port 8080 &&
		record servers ab -q -c 4 -t $((10 * longer)) -H 'Accept-Encoding: gzip' \
			http://127.0.0.1:8080/ &&
		grep '^Failed requests: *0$' log && stop_all
}

samples_reach_the_entry_point()
{
	has_share 90 "$entry" nginx && has_share 90 "$entry" haproxy && has_share 90 "$entry" ab
}

# nginx exports these functions, and its source has them in this order. Waits are not copied
# while the recorder is behind, which at the start lasts a good part of a second in a slow guest.
waits_reach_the_entry_point()
{
	local path='main;ngx_master_process_cycle;.*;ngx_spawn_process;'

	path+='.*;ngx_process_events_and_timers;'
	has_share 75 "$entry$path.*epoll_wait" nginx --off-cpu &&
		has_share 75 "$entry" haproxy --off-cpu && has_share 75 "$entry" ab --off-cpu
}

node_is_named()
{
	local path='(.*;)?node::Start;.*plantedCaller[^;]*;[^;]*plantedHotFunction'

	record node node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining \
		"$here/workloads/hot.mjs" $((3000 * longer)) &&
		has_share 80 "$entry$path" hot-node && ! says --perf-basic-prof hot-node
}

node_is_told_its_flag()
{
	record bare-node node "$here/workloads/hot.mjs" $((1500 * longer)) &&
		has_share 80 "$entry.*;\[node-jit\]" hot-node && says --perf-basic-prof hot-node
}

# The map is written after every sample, under a pid and a /tmp that only the JVM knows.
java_is_named_by_a_map_written_at_exit()
{
	record java unshare -mpf --mount-proc sh -c 'mount -t tmpfs none /tmp && exec "$@"' - \
		"${java[@]}" -XX:+PreserveFramePointer \
		-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot 3000 &&
		has_share 80 "$entry.*;long Hot.plantedHotMethod\(long\)" hot-java
}

# Its frames hide some of their callers, so none of those stacks may pass for whole.
java_is_told_its_command()
{
	record bare-java "${java[@]}" Hot 1500 &&
		sketch export "$capture" --format folded --comm hot-java | awk '
			{ all += $NF }
			/;\[java-jit\]/ { jit += $NF; unmarked += !/\[(gap|incomplete)\]/ }
			END { exit !(all > 1e8 && jit >= 0.8 * all && !unmarked) }' &&
		says 'jcmd PID Compiler.perfmap' hot-java
}

export LC_ALL=C
enter_work_folder
is_guest && install -Dt /run/classes "$here"/workloads/Hot*.class
load_module || bail_out 'the module does not load'
run_cases records_servers samples_reach_the_entry_point waits_reach_the_entry_point node_is_named \
	node_is_told_its_flag java_is_named_by_a_map_written_at_exit java_is_told_its_command
finish
