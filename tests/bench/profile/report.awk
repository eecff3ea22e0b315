# SPDX-License-Identifier: GPL-2.0
# Join the guest's runs, the plugin's counts and objdump's listing, in that order.

function hex(text,	i, value)
{
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

FNR == 1 { part++ }
part == 1 { name[++runs] = $1; operations[runs] = $2; text = $3 }
part == 2 && $1 == "mark" { marks++; next }
part == 2 && marks % 2 { run = (marks + 1) / 2; each[run, $1 - text] = $2 / operations[run] }
part < 3 { next }

/^[0-9a-f]+ <.*>:$/ { symbol = substr($2, 2, length($2) - 3) }
/^\// { place = $1; sub(/.*\//, "", place) }
/^ +[0-9a-f]+:\t/ {
	offset = hex(substr($1, 1, length($1) - 1))
	for (run = 1; run <= runs; run++) {
		if (!((run, offset) in each))
			continue
		total[run] += each[run, offset]
		by_symbol[run, symbol] += each[run, offset]
		symbols[symbol]
		if (each[run, offset] >= 0.02)
			printf "%6.2f %-20s %-18s %s\n", each[run, offset], symbol, place, $0 >(out "/" name[run])
	}
}

END {
	for (run = 1; run <= runs; run++) {
		printf "%s: %.0f instructions an operation, in the module's own code\n", name[run], total[run]
		fflush()
		for (symbol in symbols)
			if (by_symbol[run, symbol] >= total[run] / 200)
				printf "%9.1f %s\n", by_symbol[run, symbol], symbol | "sort -rn"
		close("sort -rn")
	}
}
