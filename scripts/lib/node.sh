# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# Node.js and the packages that check the report's script. Building needs neither.

install_node_modules()
{
	cp "$top/$1"/package{,-lock}.json .
	quietly npm ci --ignore-scripts --no-audit --no-fund
}

# need_node [FOLDER]: sets $node_modules, for that folder's package.json.
# Debian's npm conflicts with other builds of Node.js, which bring their own.
# shellcheck disable=SC2120
need_node()
{
	local name missing='' folder=${1:-tests/browser}

	for name in node npm; do
		missing+=$(type -P $name >/dev/null || echo " ${name/node/nodejs}")
	done
	[[ ! $missing ]] || need_listed <(echo "$missing")
	name=node/$(digest <"$top/$folder/package-lock.json")
	cached "$name" install_node_modules "$folder"
	node_modules=$cache/$name/node_modules
}
