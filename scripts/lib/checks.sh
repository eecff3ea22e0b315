# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests written in the shell. KSELFTEST is the folder of the kernel's test tools.

# shellcheck source=/dev/null
. "$KSELFTEST/kselftest/ktap_helpers.sh"

# run_checks FUNCTION...: report each as a case, with its output if it fails, and exit.
run_checks()
{
	local check log

	log=$(mktemp)
	ktap_print_header
	ktap_set_plan $#
	for check; do
		if "$check" &>"$log"; then
			ktap_test_pass "$check"
		else
			sed 's/^/# /' "$log"
			ktap_test_fail "$check"
		fi
	done
	rm "$log"
	ktap_finished
}
