# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The three-tier stack, in a guest. It needs tests/lib/workload.sh, and in $parts the folder that
# it was built in.

dir=/tmp/stack

clean_up()
{
	rm -rf $dir
}

start_servers()
{
	tar -C $dir/cluster -xf "$parts/cluster.tar.zst" || return
	start redis-server --bind 127.0.0.1 --port 8182 --save '' --dir $dir \
		--enable-debug-command local
	await_port 8182 || return
	start setpriv --reuid=nobody --regid=nogroup --clear-groups env -C $dir \
		"$(pg_config --bindir)/postgres" -D $dir/cluster -h 127.0.0.1 -p 8183 -k '' -F \
		-c autovacuum=off -c jit=off -c shared_buffers=8MB
	await_start grep -q 'ready to accept connections' $dir/log || return
	start "$parts/app" 8181 8182 \
		'host=127.0.0.1 port=8183 user=app dbname=postgres sslmode=disable gssencmode=disable'
	await_port 8181 || return
	start env LD_PRELOAD="$parts/slow_nginx.so" nginx -c "$parts/nginx.conf"
	await_port 8180
}

start_stack()
{
	mkdir -p $dir/cluster && start_servers &>>$dir/log
}
