# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For selftests in shell: not one itself. They run where scripts/lib/checks.sh is not installed.

sketch()
{
	"$SKETCH_BIN" "$@"
}

load_module()
{
	insmod "$SKETCH_KO" || { echo "Bail out! the module does not load"; exit 1; }
}

# before_case FUNCTION: a test may define its own, which may set $skip to a reason.
before_case()
{
	:
}

# run_cases FUNCTION...: print TAP. What a case prints is shown if it fails, or starts with "#".
run_cases()
{
	local name number=0 failures=0 skip

	echo "TAP version 13"
	echo "1..$#"
	for name; do
		skip=''
		before_case "$name"
		if [[ $skip ]]; then
			echo "ok $((++number)) $name # SKIP $skip"
		elif "$name" &>log; then
			awk '/^#/' log
			echo "ok $((++number)) $name"
		else
			awk '{ print "# " $0 }' log
			echo "not ok $((++number)) $name"
			failures=1
		fi
	done
	return $failures
}
