# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Locations and helpers that every script shares.

shopt -s inherit_errexit

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sketch

# Debian keeps depmod, mkfs and dkms out of an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

# The builds started here must not inherit the variables of an outer make.
unset MAKEFLAGS MFLAGS MAKELEVEL KDIR O

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit 2
}

# Print the words of a list file, less its comments.
words_of()
{
	sed 's/#.*//' "$1" | xargs -n1
}

# cached NAME FUNCTION [ARG...]
# Run FUNCTION in an empty $cache/NAME, unless an earlier run completed there.
# Never call this in a condition, where the shell would ignore FUNCTION's errors.
cached()
{
	local dir=$cache/$1

	[[ ! -e $dir/.ready ]] || return 0
	mkdir -p "${dir%/*}"
	(
		set -e
		flock 9
		[[ ! -e $dir/.ready ]] || exit 0
		say "preparing $dir"
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir"
		"${@:2}"
		touch "$dir/.ready"
	) 9>"$dir.lock" >&2
}

# Run a command, and show its output only if it fails.
quietly()
{
	local output

	output=$("$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

# A short digest of standard input, to name a cache entry after its recipe.
digest()
{
	sha256sum | cut -c1-12
}
