# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# Node.js and the packages that check the report's script. Building needs neither.

install_node_modules()
{
	cp "$top"/tests/browser/package{,-lock}.json .
	quietly npm ci --ignore-scripts --no-audit --no-fund
}

# Sets $node_modules. Debian's npm conflicts with other builds of Node.js, which bring their own.
need_node()
{
	local name missing=''

	for name in node npm; do
		missing+=$(type -P $name >/dev/null || echo " ${name/node/nodejs}")
	done
	[[ ! $missing ]] || need_listed <(echo "$missing")
	name=node/$(digest <"$top/tests/browser/package-lock.json")
	cached "$name" install_node_modules
	node_modules=$cache/$name/node_modules
}
