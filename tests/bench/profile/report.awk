# SPDX-License-Identifier: GPL-2.0
# Join the plugin's counts and objdump's listing, in that order.

function hex(text,	i, value)
{
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

BEGIN { runs = split(workloads, name); run = 1 }
NR == FNR && $1 == "mark" { run++ }
NR == FNR && $1 == "at" { each[run, $2] = $3; locked[run, $2] = $4 }
NR == FNR && $1 == "side" {
	sides = sides sprintf("%-8s %-9s %12.0f %7.2f %7.2f %7.1f %8.1f %7.1f\n",
		$2 == "probes" ? name[run] : "", $2, $3, $4, $5, $6, $7, $8)
}
NR == FNR { next }

/^[0-9a-f]+ <.*>:$/ { symbol = substr($2, 2, length($2) - 3) }
/^\// { place = $1; sub(/.*\//, "", place) }
/^ +[0-9a-f]+:\t/ {
	offset = hex(substr($1, 1, length($1) - 1))
	for (run = 1; run <= runs; run++) {
		if (!((run, offset) in each))
			continue
		total[run] += each[run, offset]
		by_symbol[run, symbol] += each[run, offset]
		locked_in[run, symbol] += locked[run, offset]
		symbols[symbol]
		if (each[run, offset] >= 0.02)
			printf "%6.2f %-20s %-18s %s\n", each[run, offset], symbol, place,
				$0 >(out "/" name[run])
	}
}

function print_functions(run,	symbol, locks)
{
	printf "%s: %.0f instructions an operation, in the module's own code\n", name[run],
		total[run]
	fflush()
	for (symbol in symbols) {
		locks = locked_in[run, symbol]
		locks = locks < 0.02 ? "" : sprintf(", %.2f locked", locks)
		if (locks || by_symbol[run, symbol] >= total[run] / 200)
			printf "%9.1f %s%s\n", by_symbol[run, symbol], symbol, locks | "sort -rn"
	}
	close("sort -rn")
	print ""
}

END {
	for (run = 1; run <= runs && !quiet; run++)
		print_functions(run)
	printf "%-18s %12s %7s %7s %7s %8s %7s\n%s", "For an operation", "instructions", "locked",
		"rdtsc", "lines", "written", "taken", sides
	print "Lines are distinct cache lines of data, without the stack. Those taken were"
	print "last written by the other side. A round trip or a request is two messages."
}
