# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154,SC2119,SC2086 # Addresses are single words.
# The faults that record-causes stages. A case has a guest to itself, and runs once for each trial:
# a healthy control, the fault at half its size, and the fault. The trial "noisy" is the control
# beside a batch job, at nice 10, that keeps half of a CPU busy.

with_noise='control noisy half fault'
declare -A trials_of=(
	[musl-mutex]=$with_noise [go-mutex]=$with_noise [java-monitor]=$with_noise
	[node-blocked-loop]=$with_noise [row-lock]=$with_noise [slow-tail]=$with_noise
	[idle-threads]='control fault' [slow-now]='control fault'
	[idle-redis]=control [idle-postgresql]=control [recorder]=control [long-run]=control
)
front_unit=/system.slice/front.service api_unit=/system.slice/api.service
postgres_unit=/system.slice/postgres.service

# Helpers

# elsewhere COMMAND...: what it starts runs on add_host's host. A filter on /system.slice leaves it
# untraced.
elsewhere()
{
	local slice=other.slice launcher=(nsenter --net=/run/netns/other)

	"$@"
}

use_controller()
{
	local dir=$cgroups part

	for part in ${2//\// }; do
		echo "+$1" >"$dir/cgroup.subtree_control"
		dir+=/$part
		mkdir -p "$dir"
	done
}

# set_quota CGROUP PERCENT
set_quota()
{
	echo "$(($2 * 1000)) 100000" >"$cgroups$1/cpu.max"
}

# Locks and pools

# The fan-out keeps a pool on a condition variable idle for most of the time.
contend_on_musl()
{
	start_back_ends
	front_musl
	set_cost $front "locked=$(scaled 0 10 20)"
	clients 8 50 /none /fan
	expect lock $front_unit
}

gauge_the_mutex()
{
	gauge 5 'ms that a request waits for the mutex' mean_ms front waited_ns
}

case_musl-mutex()
{
	contend_on_musl
	observe
	gauge_the_mutex
}

# one_at_a_time FRONT PATH: each request calls the API while it holds what the path guards that with.
one_at_a_time()
{
	start_back_ends
	"front_$1"
	once ask -c 4 -n 200 "$2"
	set_cost $api "sleep=$(scaled 0 20 40)"
	clients "$(scaled 2 8 8)" "$(by_size 200 50 50)" "$2"
	expect 'lock|pool' $front_unit
	observe
	gauge 12 'ms that a request waits for its turn' mean_ms front waited_ns
}

case_go-mutex()
{
	one_at_a_time go /locked
}

# The holder makes no call, so only the order of the answers shows the lock.
case_go-mutex-sleeps()
{
	front_go
	clients "$(scaled 2 8 8)" "$(by_size 200 50 50)" "/locked-nap?n=$(scaled 0 20 40)"
	expect lock $front_unit
	observe
	gauge 12 'ms that a request waits for its turn' mean_ms front waited_ns
}

case_go-pool()
{
	one_at_a_time go /narrow
}

case_java-monitor()
{
	one_at_a_time java-pool /locked
}

case_java-semaphore()
{
	one_at_a_time java-pool /narrow
}

case_python-gil()
{
	gunicorn front 8080 --threads 8
	clients "$(scaled 1 4 4)" 40 "/compute?n=$(scaled 1 20 40)"
	expect lock $front_unit
	observe
	gauge 5 'ms that a computing thread is off the CPU' mean_ms front waited_ns
}

ms_outside_the_front()
{
	awk -v outer="$(mean_ms client took_ns)" -v inner="$(mean_ms front took_ns)" \
		'BEGIN { print outer - inner }'
}

case_worker-pool()
{
	local front=192.0.2.1:8080

	once add_host
	start_back_ends
	gunicorn front 8080 --workers 2
	set_cost $api "sleep=$(scaled 0 50 50)"
	elsewhere clients "$(scaled 2 8 16)" 50 /one
	filter=/system.slice
	expect pool $front_unit
	observe
	gauge 60 'ms that a request waits for a worker' ms_outside_the_front
}

# pgbench_clients COUNT SCRIPT
pgbench_clients()
{
	echo "$2" >script
	later service client pgbench -n -c "$1" -T 600 -f script "$database"
}

# The database's own view of its sessions, four times a second.
observe_sessions()
{
	printf '%s\n' "SELECT 'waiting=' || count(*) FROM pg_stat_activity" \
		"WHERE wait_event_type = 'Lock' \\watch 0.25" >watch.sql
	later service batch psql -qAt "$database" -f watch.sql
	expect lock $postgres_unit
	settle=4
	observe
	gauge 1 'sessions that wait for a lock' sessions_waiting
}

sessions_waiting()
{
	values batch waiting | mean 1
}

case_row-lock()
{
	start_postgres
	pgbench_clients 8 "BEGIN;
		UPDATE accounts SET balance = balance + 1 WHERE id = $(by_size :client_id 0 0);
		\\sleep $(scaled 10 10 20) ms
		COMMIT;
		\\sleep 40 ms"
	observe_sessions
}

# The forgotten session holds the rows of half of the clients, or of all.
case_open-transaction()
{
	start_postgres
	sql -c "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()" >/dev/null
	later service client psql -q "$database" -c BEGIN \
		-c "UPDATE accounts SET balance = 0 WHERE id < $(by_size 0 4 8)" -c '\! sleep 600'
	pgbench_clients 8 'UPDATE accounts SET balance = balance + 1 WHERE id = :client_id;
		\sleep 100 ms'
	observe_sessions
}

case_mariadb-row-lock()
{
	local client row

	start_mariadb
	for client in {1..8}; do
		row=$(by_size "$client" 1 1)
		later service client "$here/services/transact" "$row" "$(scaled 0 15 30)" \
			"$(by_size 0.4 0.1 0.1)"
	done
	expect lock /system.slice/mariadb.service
	settle=4
	observe
	gauge 15 'ms for an update' mean_ms client waited_ns
}

case_ruby-gvl()
{
	server front 8080 ruby "$here/services/front.rb" 8080
	clients "$(scaled 1 3 5)" 40 "/compute?n=$(scaled 1 30 40)"
	expect lock $front_unit
	observe
	gauge 35 'ms of latency beyond the computing' ms_beyond "$(scaled 1 30 40)"
}

ms_beyond()
{
	awk -v took="$(mean_ms client took_ns)" -v work="$1" 'BEGIN { print took - work }'
}

case_apache-workers()
{
	start_back_ends
	# As it ends, it signals its whole process group.
	server front 8080 setsid apache2 -DFOREGROUND -d "$PWD" -f "$here/services/apache.conf"
	set_cost $api "sleep=$(scaled 0 40 40)"
	clients "$(scaled 2 10 20)" 50 /one
	expect pool $front_unit
	observe
	gauge 35 'ms outside the API' ms_beyond "$(scaled 0 40 40)"
}

# Each query holds one of two connections to the server.
case_pgbouncer-pool()
{
	local database=$database

	start_postgres
	echo '"app" ""' >users.txt
	server pooler 6432 setpriv --reuid=nobody --regid=nogroup --clear-groups \
		pgbouncer -q "$here/services/pgbouncer.ini"
	database+=' port=6432'
	echo "SELECT pg_sleep($(scaled 0 30 30) / 1000.0);
		\\sleep 50 ms" >script
	later service client pgbench -n -c "$(scaled 2 10 20)" -T 600 -f script "$database"
	printf '%s\n' 'SHOW POOLS \watch 0.25' >watch.sql
	later service batch psql -qAtx "${database/dbname=postgres/dbname=pgbouncer}" -F = -f watch.sql
	expect pool /system.slice/pooler.service
	settle=4
	observe
	gauge 1 'clients that wait for a connection' clients_waiting
}

# Half of the rows are those of the console's own pool, for which nobody waits.
clients_waiting()
{
	values batch cl_waiting | mean 0.5
}

# Computing and collecting

case_go-computes()
{
	front_go
	clients 1 50 "/hash?n=$(scaled 0 50 100)"
	expect slow-stage $front_unit
	observe
	gauge 25 'ms in the handler' mean_ms front took_ns
}

# One client's requests block the loop, and the other clients' wait.
case_node-blocked-loop()
{
	front_node-http
	once ask -c 4 -n 400 /none
	clients 4 50 /none
	clients 1 150 "/hash?n=$(scaled 0 75 150)"
	expect slow-stage $front_unit
	observe
	gauge 50 'ms in a handler, at the 95th percentile' percentile_ms front 95
}

# share_of_capture: of the milliseconds on standard input, in percent.
share_of_capture()
{
	awk -v seconds="$seconds" '{ ms += $1 } END { print ms / seconds / 10 }'
}

go_collects()
{
	sed -n 's/^gc .*%: \([0-9.+]*\) ms clock.*/\1/p' front.log | tr + '\n' | share_of_capture
}

case_go-gc()
{
	GODEBUG=gctrace=1 front_go 2>>front.log
	clients 2 "$(by_size 50 500 100)" "/render?n=$(scaled 0 4096 4096)"
	expect gc $front_unit
	observe
	gauge 15 '% of the time in a collection' go_collects
}

java_pauses()
{
	sed -n 's/.*Pause .* \([0-9.]*\)ms$/\1/p' front.log | share_of_capture
}

case_java-gc()
{
	jvm blocking -Xmx64m -Xlog:gc
	once ask -c 4 -n 400 /none
	once ask -c 1 -n 20 /renew?n=100000
	clients 2 "$(by_size 200 400 50)" "/renew?n=$(scaled 0 20000 20000)"
	expect gc $front_unit
	observe
	gauge 15 '% of the time paused' java_pauses
}

# Slow tiers and peers

case_slow-tail()
{
	start_back_ends
	front_nginx
	set_cost $api "every=20&slow=$(scaled 0 500 1000)"
	clients 4 30 /one
	expect slow-stage $api_unit
	observe
	gauge 250 'ms in the API, at the 99th percentile' percentile_ms api 99
}

# As many requests are parked as behind a mutex, but none waits for another.
case_go-sleeps()
{
	front_go
	clients 8 50 "/nap?n=$(scaled 0 100 200)"
	expect slow-stage $front_unit
	observe
	gauge 50 'ms in the handler' mean_ms front took_ns
}

# The API takes three quarters of the latency.
case_slow-tier()
{
	start_back_ends
	front_musl
	set_cost $front "sleep=$(scaled 0 12 25)"
	set_cost $api "sleep=$(scaled 0 38 75)"
	clients 4 30 /one
	expect slow-stage $api_unit
	observe
	gauge 20 'ms in the API' mean_ms api took_ns
}

queries_per_request()
{
	values front queries | mean 1
}

case_many-queries()
{
	front_postgresql
	once ask -c 16 -n 64 /list?n=1
	clients 1 50 "/list?n=$(scaled 1 50 100)"
	expect repeated-calls
	observe
	gauge 25 'queries a request' queries_per_request
}

case_php-memcached()
{
	server cache 11211 memcached -u nobody -l 127.0.0.1 -t 1
	server front 8080 php -q -S $front "$here/services/front.php" 2>/dev/null
	clients 1 50 "/list?n=$(scaled 1 40 80)"
	expect repeated-calls
	observe
	gauge 25 'queries a request' queries_per_request
}

case_remote-peer()
{
	local api=192.0.2.2:8081

	once add_host
	elsewhere start_back_ends
	front_go
	set_cost $api "sleep=$(scaled 0 100 200)"
	clients 4 30 /one
	filter=/system.slice
	expect slow-stage $api
	observe
	gauge 50 'ms in the peer' mean_ms api took_ns
}

case_resolver()
{
	once add_host
	echo 'nameserver 192.0.2.2' >/etc/resolv.conf
	once elsewhere service dns dnsmasq -k -C /dev/null --no-resolv --no-hosts --pid-file= \
		--user=root --address=/partner.test/192.0.2.2
	await getent ahostsv4 partner.test. >/dev/null
	tc -n other qdisc replace dev far root netem delay "$(scaled 0 100 200)ms"
	gunicorn front 8080 --workers 4
	clients 2 "$(by_size 300 50 50)" /resolve
	filter=/system.slice
	expect slow-stage 192.0.2.2:53
	observe
	gauge 50 'ms in getaddrinfo()' mean_ms front took_ns
}

segments_sent_again()
{
	awk '$1 == "Tcp:" && $13 ~ /^[0-9]/ { print $13 }' /proc/net/snmp
}

# Both hosts are traced.
case_packet-loss()
{
	local api=192.0.2.2:8081 before

	once add_host
	elsewhere start_back_ends
	front_musl
	tc qdisc replace dev near root netem loss "$(scaled 0 5 10)%"
	clients 4 30 /one
	expect tcp-delay
	before=$(segments_sent_again)
	observe
	gauge 5 'segments sent again' echo $(($(segments_sent_again) - before))
}

# Storage

# make_disk MS: /dev/nullb0, which takes that long over each request.
make_disk()
{
	[[ ! -d /sys/module/null_blk ]] || rmmod null_blk
	modprobe null_blk memory_backed=1 gb=1 irqmode=2 "completion_nsec=$(($1 * 1000000 + 10000))"
}

fio_ms()
{
	sed -n '/^{/,$p' fio.json | jq ".jobs[0].$1.lat_ns.mean / 1e6"
}

# observe_fio KIND BOUND OPTION...: the time that this kind of operation takes is the evidence.
observe_fio()
{
	rm -f fio.json
	once fio --version >/dev/null
	later service fio fio --name=job --bs=4k --size=64m --time_based --runtime=12 \
		--output-format=json --output=fio.json "${@:3}"
	expect disk nullb0
	settle=4
	observe
	await_idle fio
	gauge "$2" "ms for each $1" fio_ms "$1"
}

await_idle()
{
	await grep -q 'populated 0' "$cgroups/$slice/$1.service/cgroup.events"
}

case_xfs-fsync()
{
	make_disk "$(scaled 0 10 20)"
	mkdir -p xfs && mkfs.xfs -q -K /dev/nullb0 && mount /dev/nullb0 xfs
	observe_fio sync 15 --filename=xfs/journal --rw=write --fallocate=none --fsync=1 \
		--rate_iops=20
	umount xfs
}

# read_with ENGINE
read_with()
{
	make_disk "$(scaled 0 10 20)"
	observe_fio read 6 --filename=/dev/nullb0 --rw=randread --direct=1 "--ioengine=$1" --iodepth=2 \
		--rate_iops=200
}

case_libaio()
{
	read_with libaio
}

case_io_uring-disk()
{
	read_with io_uring
}

set_log_delay()
{
	dmsetup --noudevsync "$1" log --table "0 $(blockdev --getsz /dev/vda) delay /dev/vda 0 $2"
}

move_log_to_device_mapper()
{
	modprobe dm-delay
	set_log_delay create 0
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/dm-0
	mkdir wal && mount /dev/dm-0 wal && unpack_cluster
	mv cluster/pg_wal wal && ln -s ../wal/pg_wal cluster
}

# repeat_statement SQL SECONDS: as the client, with that pause in between.
repeat_statement()
{
	printf '%s\n' '\timing' "$1 \\watch $2" >watch.sql
	later service client stdbuf -oL psql -qAt "$database" -f watch.sql
}

statement_ms()
{
	sed -n 's/^Time: \([0-9.]*\) ms.*/\1/p' client.log | mean 1
}

case_device-mapper()
{
	once move_log_to_device_mapper
	start_postgres
	set_log_delay reload "$(scaled 0 10 20)" && dmsetup --noudevsync resume log
	repeat_statement 'UPDATE accounts SET balance = balance + 1 WHERE id = 1' 0.05
	expect disk dm-0
	settle=4
	observe
	gauge 22 'ms for a commit' statement_ms
}

# CPUs

# hash_on_musl CLIENTS PAUSE_MS: each request takes 3 ms of CPU time.
hash_on_musl()
{
	front_musl
	set_cost $front hash=3
	clients "$1" "$2" /none
}

# gauge_the_queueing [SERVICE BOUND]
gauge_the_queueing()
{
	gauge "${2:-2}" 'ms that a computing thread is off the CPU' mean_ms "${1:-front}" waited_ns
}

# As the kubelet and containerd name a container's cgroup. The limit is on the container.
case_pod-quota()
{
	local pod=kubepods-burstable-pod0f6f3c1a_52b7_4c0e_9d55_7a1e6b2c9e04.slice
	local container=cri-containerd-5b1e7c0d94a3f6e28c71d05b3a9e4f6817c2d0b95e3a7f4c1d8b6e209a5f3c74.scope
	local unit=/kubepods.slice/kubepods-burstable.slice/$pod/$container

	once use_controller cpu "$unit"
	once front_musl
	pgrep -x front >"$cgroups$unit/cgroup.procs"
	set_cost $front hash=3
	clients 4 30 /none
	set_quota "$unit" "$(scaled 200 20 10)"
	expect quota "$unit"
	fact says "$(scaled 200 20 10)% of one CPU"
	observe
	gauge_the_queueing front 10
}

# The question is about the front, and the quota is its back end's.
case_throttled-back-end()
{
	once use_controller cpu $api_unit
	start_back_ends
	front_go
	set_cost $api hash=3
	set_quota $api_unit "$(scaled 200 20 10)"
	clients 4 30 /one
	fact ask --comm front
	expect quota $api_unit
	observe
	gauge_the_queueing api 10
}

# The guest has 2 CPUs online, of 240 possible.
case_spare-cpus()
{
	hash_on_musl "$(scaled 1 4 8)" "$(by_size 10 2 2)"
	taskset -a -p "$(by_size 3 1 1)" "$(pgrep -x front)" >/dev/null
	expect affinity $front_unit
	observe
	gauge_the_queueing front 0.7
}

case_cpu-shortage()
{
	start_back_ends
	set_cost $api hash=3
	set_cost $cache hash=3
	front_musl
	set_cost $front hash=3
	clients "$(scaled 1 8 16)" "$(by_size 20 2 2)" /one
	expect saturation
	fact findings 1
	observe
	gauge_the_queueing
}

timer_lateness_ms()
{
	sed -n 's/.*Avg: *\([0-9]*\).*/\1/p' timer.log | mean 1000
}

# The machine outside is busy. The guest's kernel is not told, so no finding is right too.
case_steal()
{
	hash_on_musl 2 10
	by_size 0 50 100 >"$OUT/steal"
	later service timer cyclictest -q -p 99 -i 10000 -D 8
	expect steal
	fact or_none 1
	observe
	await_idle timer
	echo 0 >"$OUT/steal"
	gauge 2.5 'ms by which a real-time timer is late' timer_lateness_ms
}

# Hosts that have been up for long

run_short_jobs()
{
	local job

	for job in {1..800}; do
		(run_in "cron.slice/job-$job.scope" sh -c '/bin/true; exec /bin/echo') >/dev/null
		rmdir "$cgroups/cron.slice/job-$job.scope"
	done
}

# The module stays loaded. Jobs with a cgroup each came and went before the service started.
case_many-cgroups()
{
	once load_module
	once run_short_jobs
	hash_on_musl 2 10
	is_healthy || later service batch nice -n -5 stress-ng -q --cpu "$(by_size 0 2 4)"
	expect neighbour /system.slice/batch.service
	echo start >/proc/sketch/control
	capture
	end_capture
	gauge_the_queueing
}

ms_of_silence()
{
	[[ -s $1.log ]] && echo 0 || echo $((seconds * 1000))
}

# Beside 10,000 idle threads, a process has hung before the module was loaded.
case_idle-threads()
{
	once cp "$built/bank" crowd
	once service crowd ./crowd idle 10000
	once await_start grep -q started crowd.log
	service batch "$built/bank" "$(by_size ordered careless careless)"
	pause 2
	fact ask --comm bank
	expect lock /system.slice/batch.service
	observe
	gauge 1000 'ms with no transfer' ms_of_silence batch
}

# The module was told to trace one service, which has since been restarted.
case_restarted-service()
{
	start_back_ends
	front_musl
	load_module
	echo "cgroup=$front_unit" >/proc/sketch/control
	stop_service front
	contend_on_musl
	capture
	end_capture
	gauge_the_mutex
}

# The recommended service runs, and has set its budget.
case_under-watch()
{
	contend_on_musl
	load_module
	service batch "$SKETCH_BIN" watch --budget 2 --dir "saved-$trial" 2>>watch.out
	settle=10
	capture
	end_capture
	gauge_the_mutex
}

# 30,000 fast requests, and then two minutes in which the only ones are slow. The question is
# what the view says of the tail.
case_slow-now()
{
	front_musl
	once load_module
	once ask -c 8 -n 30000 /none
	set_cost $front "sleep=$(scaled 0 26 52)"
	clients 1 1200 /none
	settle=$(by_size 1 120 120)
	echo start >/proc/sketch/control
	capture
	cat /proc/sketch/sketches >"$trial.view"
	end_capture
	expect 'recent p99'
	fact view sketches
	gauge 20 'ms of latency, of late' percentile_ms client 50
}

# Groups of requests

slow_requests()
{
	values api slept | wc -l
}

# nginx, Python and redis. Every tenth request sleeps.
case_slow-group()
{
	start_redis
	gunicorn api 8081 --workers 1
	front_nginx
	once ask -c 1 -n 50 /count
	load_module
	empty_logs
	sketch record -o "$trial.sketch" -d 200s -- \
		"$built/load" -n 300 -t 10 $front "/count?n=$(scaled 0 45 90)" >>client.log 2>"$trial.said"
	keep_input "$trial"
	(($(wc -l <client.log) == 300))
	expect '2 clusters'
	fact clusters "$(slow_requests)"
	gauge 1 'requests that slept' slow_requests
}

# Healthy, and nothing else

gauge_the_latency()
{
	gauge 50 'ms of latency' percentile_ms client 50
}

case_idle-redis()
{
	start_redis
	later service client redis-cli -r -1 -i 0.2 incr visits
	seconds=20
	observe
	gauge 1000 'ms with no reply' ms_of_silence client
}

case_idle-postgresql()
{
	start_postgres
	repeat_statement 'SELECT 1' 2
	seconds=20 settle=4
	observe
	gauge 50 'ms for a query' statement_ms
}

case_recorder()
{
	start_back_ends
	front_nginx
	clients 2 50 /none /one
	observe --stacks
	gauge_the_latency
}

case_long-run()
{
	start_back_ends
	front_java-pool
	once ask -c 4 -n 800 /none /one /row /fan
	clients 2 100 /none /one /row /fan
	seconds=180
	observe
	gauge_the_latency
}
