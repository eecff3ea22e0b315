# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests in shell: not one itself.

sketch()
{
	"$SKETCH_BIN" "$@"
}

# run_cases FUNCTION...: print TAP. What a case prints is shown if it fails, or starts with "#".
run_cases()
{
	local name number=0 failures=0

	echo "TAP version 13"
	echo "1..$#"
	for name; do
		if "$name" &>log; then
			grep '^#' log
			echo "ok $((++number)) $name"
		else
			sed 's/^/# /' log
			echo "not ok $((++number)) $name"
			failures=1
		fi
	done
	return $failures
}
