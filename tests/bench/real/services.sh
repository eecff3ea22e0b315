# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Start the services in a guest, as systemd would: each in a cgroup of its own. NAME's standard
# output goes to NAME.log in the work folder. The caller sets $here to this folder.

# shellcheck source=tests/lib/workload.sh
. "$here/../../lib/workload.sh"

built=$SKETCH_BUILD/real
front=127.0.0.1:8080 api=127.0.0.1:8081 cache=127.0.0.1:8082
database='host=127.0.0.1 user=app dbname=postgres sslmode=disable gssencmode=disable'
# The cgroup that new services go under, and what their commands start with.
slice=system.slice launcher=()
PATH=$(pg_config --bindir):$PATH

# service NAME COMMAND...
service()
{
	start_in "$slice/$1.service" "${launcher[@]}" "${@:2}" >>"$1.log"
}

is_running()
{
	grep -qs 'populated 1' "$cgroups/$slice/$1.service/cgroup.events"
}

# stop_service NAME: its cgroup goes too.
stop_service()
{
	echo 1 >"$cgroups/$slice/$1.service/cgroup.kill" &&
		await rmdir "$cgroups/$slice/$1.service" 2>/dev/null
}

# server NAME PORT COMMAND...: unless it runs already.
server()
{
	is_running "$1" || { service "$1" "${@:3}" && await_port "$2"; }
}

# program_server NAME PORT PROGRAM ARGUMENT...: one of ours, under the service's own name.
program_server()
{
	[[ -e $1 ]] || cp "$built/$3" "$1"
	server "$1" "$2" "./$1" "$2" "${@:4}"
}

# set_cost ADDRESS SETTINGS: see services/threaded.c.
set_cost()
{
	"$built/load" -n 1 "$1" "/set?$2" >/dev/null
}

start_cache() { program_server cache 8082 threaded; }
start_api() { program_server api 8081 threaded $cache; }
start_back_ends() { start_cache && start_api; }

sql()
{
	psql -qAt -v ON_ERROR_STOP=1 "$database" "$@"
}

unpack_cluster()
{
	[[ -d cluster ]] || { mkdir cluster && tar -C cluster -xf "$built/cluster.tar.zst"; }
}

# The wall clock is read first, so the largest difference is the truest.
clock_offset_ns()
{
	/usr/bin/python3 -c 'import time; print(max(time.time_ns() - time.monotonic_ns() for _ in range(99)))'
}

start_postgres()
{
	! is_running postgres || return 0
	unpack_cluster || return
	service postgres setpriv --reuid=nobody --regid=nogroup --clear-groups \
		postgres -D cluster -h 127.0.0.1 -k '' -c log_line_prefix= -c jit=off 2>>postgres.log
	await_start pg_isready -q -d "$database" &&
		sql -v "clock_offset_ns=$(clock_offset_ns)" -f "$here/services/schema.sql"
}

start_mariadb()
{
	! is_running mariadb || return 0
	mkdir -p mariadb
	server mariadb 3306 mariadbd --no-defaults --user=root "--datadir=$PWD/mariadb" \
		"--socket=$PWD/mariadb.sock" --bind-address=127.0.0.1 --skip-grant-tables \
		--skip-name-resolve --innodb-log-file-size=8M --innodb-buffer-pool-size=32M 2>>mariadb.out
	await_start mariadb -h 127.0.0.1 -e 'CREATE DATABASE shop; USE shop;
		CREATE TABLE stock (id INT PRIMARY KEY, sold INT) SELECT seq AS id, 0 AS sold FROM seq_1_to_8'
}

start_redis()
{
	server redis 6379 redis-server --bind 127.0.0.1 --save ''
}

# gunicorn NAME PORT OPTION...
gunicorn()
{
	CACHE=$cache API=$api server "$1" "$2" /usr/bin/gunicorn --pythonpath "$here/services" \
		-b "0.0.0.0:$2" --keep-alive 600 --timeout 600 --log-level warning "${@:3}" wsgi
}

# jvm CLIENT [OPTION...]: under emulation the optimising compiler would fill the CPUs for minutes.
jvm()
{
	server front 8080 java -Dsun.net.httpserver.nodelay=true -Dsun.net.httpserver.idleInterval=600 \
		-Dhttp.maxConnections=128 -XX:TieredStopAtLevel=1 "${@:2}" \
		-cp "$built" Front 8080 $cache $api "$1"
}

front_musl() { program_server front 8080 threaded $cache $api; }
front_io_uring() { program_server front 8080 uring $cache $api; }
front_go() { program_server front 8080 front-go $cache $api; }
front_java-pool() { jvm blocking; }
front_java-httpclient() { jvm httpclient; }
front_node-http() { server front 8080 node "$here/services/front.mjs" 8080 $cache $api http; }
front_aiohttp() { server front 8080 /usr/bin/python3 "$here/services/aio.py" 8080 $cache $api; }
front_gunicorn() { gunicorn front 8080 --workers 4; }
front_nginx() { server front 8080 nginx -e stderr -c "$here/services/nginx.conf"; }
front_haproxy() { server front 8080 haproxy -db -f "$here/services/haproxy.cfg"; }

front_node-redis()
{
	start_redis && sed "s/CLOCK_OFFSET_US/$(($(clock_offset_ns) / 1000))/; s/PID/${started[-1]}/" \
		"$here/services/look_up.lua" | redis-cli -e -x function load >/dev/null &&
		NODE_PATH=/usr/share/nodejs server front 8080 node "$here/services/front.mjs" 8080 $cache $api redis
}

front_postgresql()
{
	start_postgres && DATABASE=$database gunicorn front 8080 --workers 2 --threads 8
}

# ask -c CLIENTS -n REQUESTS PATH...: the clients' requests, to their end.
ask()
{
	(run_in "$slice/client.service" "$built/load" "${@:1:4}" "$front" "${@:5}") >>client.log
}

empty_logs()
{
	truncate -s 0 ./*.log
}

# With the tapped module, keep the engine's input beside the capture NAME.sketch.
keep_input()
{
	[[ ! -e /sys/kernel/debug/sketch-input ]] ||
		{ echo stop >/proc/sketch/control && zstd -q -1 </sys/kernel/debug/sketch-input >"$1.input"; }
}
