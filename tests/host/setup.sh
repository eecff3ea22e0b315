#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Which systems setup accepts, and where it looks for packages. The system's tools are mocked.
# shellcheck disable=SC2016 # The dollars belong to the mocks.
cd "$(dirname "$0")/../.." || exit
top=$PWD
unset MAKEFLAGS SKETCH_MIRROR
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export SKETCH_OS_RELEASE=$work/os-release XDG_CACHE_HOME=$work/cache PATH=$work/bin:$PATH

# mock TOOL SCRIPT
mock()
{
	printf '#!/bin/sh\n%s\n' "$2" | install -D /dev/stdin "$work/bin/$1"
}

# pretend ID VERSION ARCHITECTURE
pretend()
{
	local tool

	rm -rf "${work:?}"/*
	[[ ! $1 ]] || printf 'ID=%s\nVERSION_ID="%s"\nPRETTY_NAME="%s %s"\n' "$1" "$2" "$1" "$2" \
		>"$SKETCH_OS_RELEASE"
	mock dpkg "echo $3"
	for tool in apt-get dpkg-query npm sudo; do
		mock $tool "echo $tool >>'$work/ran'; exit 1"
	done
}

# refuses ID VERSION ARCHITECTURE
refuses()
{
	local command

	pretend "$@"
	for command in 'make demo' 'make test' scripts/setup 'scripts/vm true'; do
		! $command &>"$work/said" && grep 'need Debian 12 or 13 on x86-64' "$work/said" &&
			grep "This is ${1:-Linux}${1:+ $2} on $3" "$work/said" &&
			grep scripts/in-debian "$work/said" &&
			[[ ! -e $work/ran && ! -e $XDG_CACHE_HOME ]] || return
	done
}

# accepts VERSION NAME
accepts()
{
	pretend debian "$1" amd64
	[[ $(scripts/debian-release) == "$2" ]]
}

# finds MAIN SECURITY TARGET...: Debian 13 finds Debian 12's packages there, given apt's targets.
finds()
{
	pretend debian 13 amd64
	mock apt-get "printf '%s\n' $(printf "'%s' " "${@:3}")"
	bash -c '. "$0/scripts/lib/all.sh"; apt_sources bookworm' "$top" | cut -d ' ' -f 3,4 |
		diff - <(printf '%s\n' "$1 bookworm" "$2 bookworm-security")
}

check "Debian 12 is accepted" accepts 12 bookworm
check "Debian 13 is accepted" accepts 13 trixie
check "Debian 11 is refused" refuses debian 11 amd64
check "Debian unstable is refused" refuses debian '' amd64
check "Debian on arm64 is refused" refuses debian 13 arm64
check "Ubuntu is refused" refuses ubuntu 24.04 amd64
check "another system's release 13 is refused" refuses freebsd 13 amd64
check "a system with no os-release is refused" refuses '' '' amd64

check "the machine's mirrors are used" finds file:/a/debian/ file:/b/debian/ \
	'trixie file:/vendor/' 'trixie-security file:/b/debian/' 'trixie file:/a/debian/'
check "... also if it follows stable" finds file:/a/debian/ file:/b/debian/ \
	'stable file:/a/debian/' 'stable-security file:/b/debian/'
check "... or lists no security updates" finds file:/a/debian/ file:/a/debian-security \
	'trixie file:/a/debian/'
finish
