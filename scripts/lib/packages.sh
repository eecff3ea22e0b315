# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Install lists of packages: the one step that needs root.

missing_packages()
{
	# shellcheck disable=SC2016
	words_of "$1" | grep -vxFf <(
		dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'
	) || true
}

# Runs as root. The servers are wanted in guests only, so neither start them
# now nor leave them enabled for the next boot.
install_inert()
{
	local policy=/usr/sbin/policy-rc.d service new=()

	for service in haproxy nginx postgresql redis-server sysstat prometheus{,-node-exporter} \
		clickhouse-server; do
		[[ -e /etc/init.d/$service ]] || new+=("$service")
	done
	if [[ ! -e $policy ]]; then
		trap 'rm -f /usr/sbin/policy-rc.d' EXIT
		printf '#!/bin/sh\nexit 101\n' >"$policy"
		chmod +x "$policy"
	fi
	apt-get update -qq
	# dkms recommends headers, which would pull in a kernel.
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		--no-remove --no-upgrade "$@"
	for service in "${new[@]}"; do
		[[ ! -e /etc/init.d/$service ]] || update-rc.d "$service" disable
	done
}

# need_listed FILE
need_listed()
{
	local missing sudo=()

	debian_release >/dev/null || exit
	mapfile -t missing < <(missing_packages "$1")
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	if ((EUID)); then
		command -v sudo >/dev/null || die "there is no sudo; install those packages as root"
		sudo=(sudo)
	fi
	quietly "${sudo[@]}" bash -ec "$(declare -f install_inert); install_inert \"\$@\"" - \
		"${missing[@]}"
}

need_packages()
{
	need_listed "$top/scripts/packages.list"
}
