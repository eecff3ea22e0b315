# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# For host tests of the sketch command, from the top of the tree. They end with finish.

# shellcheck source=/dev/null
. "$(scripts/setup --print kselftest)/kselftest/ktap_helpers.sh"

[[ ${SKETCH_BIN-} ]] || scripts/build user || exit
sketch=$(realpath "${SKETCH_BIN:-.build/user-x86_64/user/sketch}")
commands=$("$sketch" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
count=0

# check NAME COMMAND...
check()
{
	count=$((count + 1))
	if "${@:2}" &>"$dir/log"; then
		sed -n 's/^measured: /# /p' "$dir/log"
		ktap_test_pass "$1"
	else
		head -n 60 "$dir/log" | awk '{ print "# " $0 }'
		ktap_test_fail "$1"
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

finish()
{
	ktap_set_plan "$count"
	ktap_finished
}
