# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Start and stop the three-tier stack in a guest. Set $parts to the folder that it was built in.

dir=/tmp/stack
servers=()

clean_up()
{
	local i

	for ((i = ${#servers[@]} - 1; i >= 0; i--)); do
		kill "${servers[i]}"
		wait "${servers[i]}"
	done 2>/dev/null
	rmmod sketch
	rm -rf $dir
}

bail_out()
{
	sed 's/^/# /' $dir/log
	echo "Bail out! $*"
	exit 1
}

# Run a server until the test ends.
start()
{
	"$@" &>>$dir/log &
	servers+=($!)
}

await()
{
	local deadline=$((SECONDS + 200))

	until "$@"; do
		((SECONDS < deadline)) || bail_out "no luck with: $*"
		kill -0 "${servers[-1]}" || bail_out "a server did not start"
		sleep 0.3
	done
}

listening()
{
	grep -q "0100007F:$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp
}

start_stack()
{
	tar -C $dir/cluster -xf "$parts/cluster.tar.zst" || bail_out "no cluster"
	start redis-server --bind 127.0.0.1 --port 8182 --save '' --dir $dir \
		--enable-debug-command local
	start setpriv --reuid=nobody --regid=nogroup --clear-groups env -C $dir \
		"$(pg_config --bindir)/postgres" -D $dir/cluster -h 127.0.0.1 -p 8183 -k '' -F \
		-c autovacuum=off -c jit=off -c shared_buffers=8MB
	start env LD_PRELOAD="$parts/slow_nginx.so" nginx -c "$parts/nginx.conf"
	await listening 8182
	await grep -q 'ready to accept connections' $dir/log
	start "$parts/app" 8181 8182 \
		'host=127.0.0.1 port=8183 user=app dbname=postgres sslmode=disable gssencmode=disable'
	await listening 8181
	await listening 8180
}
