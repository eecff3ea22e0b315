#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Staged installation, the tarball and completion. tests/system/install.sh installs for real.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit 2
unset MAKEFLAGS
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
root="$tmp/a root" prefix=/opt/sk version=$("$SKETCH_BIN" --version | cut -d ' ' -f 2)
commands=$("$SKETCH_BIN" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')

# The reader is already built.
staged()
{
	make -s -C "$tmp/sketch-$version" -o user "$1" PREFIX=$prefix "DESTDIR=$root"
}

the_tarball_has_the_readers_version()
{
	tar -x -C "$tmp" -f "$(make -s dist)" && cp "$SKETCH_BIN" "$tmp/sketch-$version/user"
}

installs_under_prefix_and_destdir()
{
	mkdir -p "$root$prefix/bin" && touch "$root$prefix/bin/other" && staged install &&
		cmp "$SKETCH_BIN" "$root$prefix/bin/sketch" &&
		grep "^ExecStart=$prefix/bin/sketch watch " "$root$prefix/lib/systemd/system/sketch.service" &&
		diff -r "$tmp/sketch-$version/kmod" "$root/usr/src/sketch-$version/kmod"
}

every_command_has_a_man_page()
{
	local command

	for command in $commands; do
		grep -r "sketch $command" "$root$prefix/share/man/man1" -lq || return
	done
	grep "^sketch.*\\\\- " "$root$prefix/share/man/man1/"sketch{,-why}.1
}

completes()
{
	# shellcheck source=scripts/package/completion.sh
	. "$root$prefix/share/bash-completion/completions/sketch"
	COMP_WORDS=(sketch cl) COMP_CWORD=1 && _sketch "$SKETCH_BIN"
	[[ ${COMPREPLY[*]} == clusters ]] || return
	COMP_WORDS=(sketch why --c) COMP_CWORD=2 && _sketch "$SKETCH_BIN"
	[[ ${COMPREPLY[*]} == '--cgroup --comm' ]]
}

a_second_install_drops_what_is_gone()
{
	rm "$tmp/sketch-$version/Documentation/man/sketch-why.rst"
	staged install && [[ ! -e $root$prefix/share/man/man1/sketch-why.1 ]]
}

uninstalls_only_its_own()
{
	staged uninstall && diff <(cd "$root" && find . | sort) <(printf '%s\n' . ./opt{,/sk{,/bin{,/other}}})
}

refuses_to_uninstall_nothing()
{
	! staged uninstall 2>"$tmp/said" && grep "nothing is installed" "$tmp/said"
}

checks=(
	the_tarball_has_the_readers_version installs_under_prefix_and_destdir
	every_command_has_a_man_page completes a_second_install_drops_what_is_gone
	uninstalls_only_its_own refuses_to_uninstall_nothing
)
run_cases "${checks[@]}"
finish
