# SPDX-License-Identifier: GPL-2.0
# Count TAP results. Prints a line for each failure, then "N passed, N failed[, N skipped]".
#   -v nested=1  the input is run_kselftest.sh's: count the cases inside each test
#   -v status=N  the exit status of whatever printed the input
# Plans add up, since one stream may hold several programs' output.

function fail(why)
{
	failed++
	print "FAILED: " why
}

function is_skip(line)
{
	return toupper(line) ~ /# *SKIP/
}

function count(line, where)
{
	# cmocka 1.1 prints a skip as "not ok".
	if (is_skip(line))
		skipped++
	else if (line ~ /^ok/)
		passed++
	else
		fail(where line)
}

# The runner's verdict on a test, after the test's own cases.
function close_test(line)
{
	if (line ~ /^not ok/) {
		if (!case_failures || line ~ /# TIMEOUT/)
			fail(line)
	} else if (!cases && (is_skip(line) || case_plans && !cases_planned)) {
		skipped++
	} else if (!case_plans) {
		fail(test ": no plan")
	} else if (cases != cases_planned) {
		fail(test ": " cases + 0 " results of " cases_planned " planned")
	}
	cases = cases_planned = case_plans = case_failures = 0
}

/^1\.\.[0-9]+/ {
	plans++
	planned += substr($1, 4)
	if ($1 == "1..0")
		skipped++
}

/^(not )?ok( |$)/ {
	results++
	if (nested)
		close_test($0)
	else
		count($0, "")
}

/^Bail out!/ {
	fail($0)
}

nested && /^# selftests: / {
	test = $NF
}

nested && /^# 1\.\.[0-9]+/ {
	case_plans++
	cases_planned += substr($2, 4)
}

nested && /^# (not )?ok [0-9]/ {
	cases++
	case_failures -= failed
	count(substr($0, 3), test ": ")
	case_failures += failed
}

END {
	if (!plans)
		fail("no plan")
	else if (results != planned)
		fail(results + 0 " results of " planned " planned")
	if (status && !failed)
		fail("exit status " status)
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed > 0
}
