#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the summary tells of services whose delays are planted, and the names that people read.
# shellcheck disable=SC2119
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

python=(/usr/bin/python3 -IS)
secret=--password=hunter2
id=5b1e7c0d94a3f6e28c71d05b3a9e4f6817c2d0b95e3a7f4c1d8b6e209a5f3c74
pods=kubepods.slice/kubepods-pod0f6f3c1a_52b7_4c0e_9d55_7a1e6b2c9e0

# serve CGROUP SCRIPT PORT MS [BACK_PORT]
serve()
{
	cp "$here/workloads/shop.py" "$2"
	start_in "$1" "${launcher[@]}" "${python[@]}" "$PWD/$2" serve "$3" "$4" "${5:-0}" $secret
	await_port "$3"
}

# ask PORT COUNT
ask()
{
	(run_in client.service "${python[@]}" "$here/workloads/shop.py" ask "$@" $secret)
}

# Each service's shares add up to 100, and the whole fits its page.
read_summary()
{
	cat /proc/sketch/summary >summary
	awk '/ spent:$/ { bad = bad || (services++ && sum != 100); sum = 0 }
		/^ +[0-9]+% / { sum += $1 }
		{ bad = bad || length($0) > 100 }
		END { exit bad || (services && sum != 100) || NR > 60 }' summary
}

# row_ms TEXT: the time of a request that the row with that text has.
row_ms()
{
	awk -v text="$1" '/^ +[0-9]+% / && $3 == "ms" && index($0, text) { print int($2); exit }' summary
}

# near VALUE EXPECTED: within a fifth.
near()
{
	echo "$1, for $2"
	((${1:-0} * 5 >= $2 * 4 && ${1:-0} * 5 <= $2 * 6))
}

before_case()
{
	launcher=()
	unload_module
}

after_case()
{
	cat summary
	stop_all
}

# The back end is there before the module, and the front starts while it is loaded.
a_service_comes_first_with_its_names_and_its_parts()
{
	local mean

	serve system.slice/stock.service 'stock level.py' 8081 120 && load_module &&
		serve system.slice/shop.service front.py 8080 40 8081 && mean=$(ask 8080 25) &&
		read_summary || return
	sed -n 3p summary | grep -Fx 'python3 front.py (shop.service, port 8080)' &&
		near "$(sed -n '4s/.* from python3 shop.py: .* mean \([0-9]*\) ms.*/\1/p' summary)" "$mean" &&
		near "$(row_ms 'sleeping in python3 stock level.py (stock.service)')" 120 &&
		near "$(row_ms 'sleeping in python3 front.py')" 40 &&
		grep -F '1.0 calls of' summary | grep -F '(stock.service, port 8081)' &&
		! grep -E 'NOTE|sketchd|hunter2' summary &&
		grep ' path=python3>python3>python3 ' /proc/sketch/sketches
}

the_wait_for_an_untraced_peer_is_a_part()
{
	serve other.service stock.py 8081 120 && serve system.slice/shop.service front.py 8080 0 8081 &&
		load_module && echo cgroup=/system.slice >/proc/sketch/control && ask 8080 25 &&
		read_summary && near "$(row_ms '127.0.0.1:8081 (not traced)')" 120
}

# shellcheck disable=SC2016
two_pods_look_different_and_no_argument_is_kept()
{
	local n recorder

	for n in 1 2; do
		launcher=(unshare -u sh -c 'hostname "$0" && exec "$@"' "web-7d9f8c6b5-x2x4$n")
		serve "$pods$n.slice/cri-containerd-$n${id:1}.scope" app.py "808$n" 100 || return
	done
	load_module || return
	start sketch record -o run.sketch -d 10s
	recorder=$!
	pause 3
	ask 8081 12 && ask 8082 12 && wait $recorder && read_summary || return
	sketch show run.sketch | tee shown
	sketch report run.sketch -o page.html
	for n in 1 2; do
		grep -Fx "python3 app.py (pod web-7d9f8c6b5-x2x4$n, container $n${id:1:11}, port 808$n)" \
			summary && grep -F "shop.py>python3 app.py (pod web-7d9f8c6b5-x2x4$n)" shown &&
			grep -F "container $n${id:1:11}, port 808$n" shown &&
			grep -qF "python3 app.py (pod web-7d9f8c6b5-x2x4$n)" page.html || return
	done
	! grep -w 'sketchd\?' summary | grep -v '^Tracing cost' &&
		"${python[@]}" - run.sketch <<-'EOF'
			import struct, subprocess, sys
			data, at, text = open(sys.argv[1], "rb").read(), 16, b""
			while at < len(data):
			    size = struct.unpack_from("=I", data, at)[0]
			    text += data[at + 8:at + 8 + size]
			    at += 8 + size
			text = subprocess.run(["zstd", "-d"], input=text, capture_output=True).stdout
			sys.exit(b"app.py" not in text or b"hunter2" in text)
		EOF
}

many_services_fit_the_page()
{
	local port

	for port in {8081..8092}; do
		serve "system.slice/a-unit-with-a-name-$(printf 'that-goes-on-%.0s' {1..8})$port.service" \
			app.py "$port" 20 || return
	done
	load_module
	for port in {8081..8092}; do
		ask "$port" 12 || return
	done
	read_summary && grep '^There are more services' summary &&
		(($(grep -c '^python3 app.py' summary) >= 4)) &&
		[[ ! $(grep '^python3 app.py' summary | sed 's/, port.*//' | sort | uniq -d) ]]
}

an_idle_machine_has_nothing_to_tell()
{
	serve system.slice/shop.service front.py 8080 0 && load_module && pause 20 && read_summary &&
		grep '^No service was seen' summary && ! grep -E '^Who|NOTE' summary
}

enter_work_folder
run_cases a_service_comes_first_with_its_names_and_its_parts the_wait_for_an_untraced_peer_is_a_part \
	two_pods_look_different_and_no_argument_is_kept many_services_fit_the_page \
	an_idle_machine_has_nothing_to_tell
finish
