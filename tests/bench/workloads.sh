# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# The workloads. start_NAME starts any server, and sets:
#   client       a command that performs as many operations as its argument says
#   short, long  the operations in the two runs
#   path         a pattern for the paths of its sketches
#   batch        the operations in one sketch
# stop_workload undoes it.

# shellcheck source=tests/lib/workload.sh
. "$here/../lib/workload.sh"
poll=1

run_ops()
{
	chrt -b 0 "$built/ops" "$@"
}

start_syscall() { client=(run_ops syscall) short=5000 long=1005000 path='' batch=1; }
start_pipe() { client=(run_ops pipe) short=1000 long=21000 path='^ping>pong$' batch=1; }

# Either side may find the other already waiting, and so become the root.
start_futex() { client=(run_ops futex) short=1000 long=21000 path='^p.ng>p.ng$' batch=1; }

# serve PORT COMMAND...
serve()
{
	start "${@:2}" >/tmp/server.log
	await_port "$1" || die "${*:2} did not start"
}

# serve_file BYTES [LISTENER [LAUNCHER...]]: on 127.0.0.1:8080, and on LISTENER too.
serve_file()
{
	mkdir -p /tmp/www
	head -c "$1" "$here/../../COPYING" >/tmp/www/index.html
	echo "${2:+listen $2;}" >/tmp/listen.conf
	serve 8080 "${@:3}" nginx -e stderr -c "$here/nginx.conf"
	path='^fetch>nginx$' batch=1
}

# small_requests SERVER [LISTENER [LAUNCHER...]]
small_requests()
{
	serve_file 612 "${@:2}"
	client=("$built/fetch" "$1" plain) short=400 long=4400
}

start_nginx() { small_requests 8080; }
start_dual() { small_requests 8081 '[::]:8081 ipv6only=off'; }
start_unix() { small_requests /tmp/nginx.sock unix:/tmp/nginx.sock; }

set_filter()
{
	[[ ! -d /proc/sketch ]] || echo "cgroup=$1" >/proc/sketch/control
}

run_remotely()
{
	(run_in client nsenter --net=/run/netns/other "$@")
}

# The client is in another network namespace, behind a veth pair, and a filter leaves it untraced.
start_remote()
{
	[[ -e /run/netns/other ]] || add_host
	small_requests 192.0.2.1:8080 192.0.2.1:8080 run_in server
	set_filter /server
	client=(run_remotely "${client[@]}") path='^nginx$'
}

stop_workload()
{
	stop_all
	[[ $workload != remote ]] || set_filter ''
}

start_gzip()
{
	serve_file 16384
	client=("$built/fetch" 8080 gzip) short=40 long=340
}

# relay COMMAND...: in front of nginx, so that each request has a call to be linked.
relay()
{
	serve_file 612
	serve 8079 "$@" 8079 127.0.0.1:8080
	client=("$built/fetch" 8079 plain) short=400 long=2400 path="^fetch>${1##*/}>nginx\$"
}

# Its collector and its monitor thread make a short run noisy.
start_go()
{
	relay "$built/relay-go"
	long=8400
}

# Its compilers would still be at work during the long run.
start_node() { relay node --no-opt "$here/relay.mjs"; }

# As a real-time task, the server takes each batch as it comes. Otherwise it preempts its client
# for about half of them, and that share moves the cost by 2% from run to run.
start_redis()
{
	serve 6379 chrt -f 1 redis-server --bind 127.0.0.1 --save '' --hz 1 --dir /tmp
	client=(redis-benchmark -h 127.0.0.1 -q -t get -P 16 -c 8 -n) short=8000 long=72000
	path='^redis-benchmark>redis-server$' batch=16
}

run_threads()
{
	sysbench threads --threads=8 --thread-locks=4 --thread-yields=100 --time=0 "--events=$1" run
}

start_threads() { client=(run_threads) short=100 long=600; }
