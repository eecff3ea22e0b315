# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The runner of every test that is written in the shell. It prints TAP. The plan comes last, from
# finish, so a script that ends early has none and fails.
#
# What a case prints is shown if it fails. If it passes, only lines that start with "# " are.

cases_run=0 cases_failed=0

# A test may define these again. Both get the case's name. The first may set $skip to a reason.
before_case() { :; }
after_case() { :; }

# report_case RESULT TEXT
report_case()
{
	((cases_run)) || echo 'TAP version 13'
	echo "$1 $((++cases_run)) $2"
}

# skip_case NAME REASON
skip_case()
{
	report_case ok "$1 # SKIP $2"
}

# check NAME COMMAND...
check()
{
	local case_output case_status=0 skip=''

	before_case "$1"
	if [[ $skip ]]; then
		skip_case "$1" "$skip"
		return
	fi
	case_output=$(mktemp) || bail_out 'there is no room for a temporary file'
	"${@:2}" &>"$case_output" || case_status=$?
	after_case "$1" &>>"$case_output" || true
	if ((case_status)); then
		awk '{ print "# " $0 }' "$case_output" | tail -n 100
		cases_failed=$((cases_failed + 1))
		report_case 'not ok' "$1"
	else
		grep -a '^# ' "$case_output" || true
		report_case ok "$1"
	fi
	rm -f "$case_output"
}

# run_cases FUNCTION...: each is a case of its own name.
run_cases()
{
	local case_name

	for case_name; do
		check "$case_name" "$case_name"
	done
}

bail_out()
{
	echo "Bail out! $*"
	exit 1
}

# The script's last command, which gives its status.
finish()
{
	((cases_run)) || bail_out 'no case was run'
	echo "1..$cases_run"
	((!cases_failed))
}
