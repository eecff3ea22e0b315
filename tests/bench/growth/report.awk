# SPDX-License-Identifier: GPL-2.0
# Print the results of "measure" and "run". Cheap but blind misses the goal, and fails the run
# unless the default tables are simply too small.

BEGIN {
	title["pipe"] = "threads, by pipe"
	title["futex"] = "threads, by futex"
	title["tcp"] = "connections"
}

function heading(text)
{
	if (!headed[text]++)
		print (NR > 1 ? "\n" : "") text
}

$1 == "trip" && $4 == "none" {
	untraced = $5
}

$1 == "trip" && $4 != "none" {
	added = $5 - untraced
	if (!(($2, $4) in least))
		least[$2, $4] = added
	growth = 100 * (added / least[$2, $4] - 1)
	missing = ""
	blind = $6 < 0.99 * $7 || $6 > 1.01 * $7
	for (i = 8; i <= NF; i++) {
		missing = missing " " $i
		# Examples that were not kept take nothing from any figure.
		blind = blind || $i !~ /^folded_exemplars=/
	}
	failed += blind && ($4 == "sized" || $3 <= 1000)
	heading("A round trip, with       tables   untraced  added  growth      counted  within 10%")
	printf "%5d %-18s %-8s %8.0f %6.0f %+6.1f%% %12s  %s%s\n", $3, title[$2], $4, untraced,
		added, growth, $6 "/" $7, (blind ? "BLIND" : growth > 10 ? "MISSED" : "met"), missing
}

$1 == "delay" {
	delays = delays sprintf("%-8s %9d instructions\n", $2, $3)
}

$1 == "engine" {
	first = first ? first : $3 / $4
	heading("The engine's CPUs  shards  instructions a slice  growth  busiest shard")
	printf "%17d %7d %21.0f %+6.1f%% %+13.1f%%\n", $2, $5, $3 / $4, 100 * ($3 / $4 / first - 1),
		100 * $6
}

END {
	if (delays)
		printf "\nLongest delay of a real-time thread beside 10,000, by the view read\n%s", delays
	if (failed)
		print "FAILED: tables that are large enough lost detail, or sketches were miscounted"
	exit failed > 0
}
