# SPDX-License-Identifier: GPL-2.0
# The table of links, from lines of "FRONT CLIENTS REQUESTS EXACT DOUBTFUL UNMARKED".

function row(front, clients, requests, exact, doubtful, unmarked)
{
	printf "%-16s %7s %8d %6.1f%% %7.1f%% %14.1f%%\n", front, clients, requests,
		100 * exact / requests, 100 * doubtful / requests, 100 * unmarked / requests
}

BEGIN {
	printf "%-16s %7s %8s %7s %8s %15s\n", "LINKS", "clients", "requests", "exact", "doubtful",
		"wrong, unmarked"
}

NF < 6 {
	printf "%-16s %7s  not measured\n", $1, $2
	missing = 1
	next
}

{
	row($1, $2, $3, $4, $5, $6)
	if (!($2 in requests))
		loads[++count] = $2
	requests[$2] += $3
	exact[$2] += $4
	doubtful[$2] += $5
	unmarked[$2] += $6
}

END {
	for (i = 1; i <= count && NR > count; i++)
		row("all", loads[i], requests[loads[i]], exact[loads[i]], doubtful[loads[i]],
			unmarked[loads[i]])
	print ""
	exit missing
}
