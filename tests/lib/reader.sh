# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# For tests of the sketch command on files, from the top of the tree.

# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh

[[ ${SKETCH_BIN-} ]] || scripts/build user || exit
sketch=$(realpath "${SKETCH_BIN:-.build/user-x86_64/user/sketch}")
commands=$("$sketch" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

# check_with FILE NAME COMMAND...: skipped if that file, from outside the project, is absent.
check_with()
{
	if [[ -e $1 ]]; then
		check "${@:2}"
	else
		skip_case "$2" "there is no $1"
	fi
}

# exits STATUS PATTERN ARGUMENT...: the pattern is in the output, or after a failure in stderr.
exits()
{
	local status stream=$dir/out

	"$sketch" "${@:3}" >"$dir/out" 2>"$dir/err"
	status=$?
	cat "$dir/err"
	((status == 0)) || stream=$dir/err
	((status == $1)) && grep -qe "$2" "$stream" && { ((status == 0)) || [[ ! -s $dir/out ]]; }
}
