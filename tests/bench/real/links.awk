# SPDX-License-Identifier: GPL-2.0
# The table of links, from lines of "FRONT CLIENTS REQUESTS EXACT DOUBTFUL UNMARKED IN-TWO-SHAPES".

function row(front, clients, requests, exact, doubtful, unmarked, shapes)
{
	printf "%-16s %7s %8d %6.1f%% %7.1f%% %14.1f%% %13.1f%%\n", front, clients, requests,
		100 * exact / requests, 100 * doubtful / requests, 100 * unmarked / requests,
		100 * shapes / requests
}

BEGIN {
	printf "%-16s %7s %8s %7s %8s %15s %14s\n", "LINKS", "clients", "requests", "exact", "doubtful",
		"wrong, unmarked", "in two shapes"
}

NF < 7 {
	printf "%-16s %7s  not measured\n", $1, $2
	missing = 1
	next
}

{
	row($1, $2, $3, $4, $5, $6, $7)
	if (!($2 in requests))
		loads[++count] = $2
	requests[$2] += $3
	exact[$2] += $4
	doubtful[$2] += $5
	unmarked[$2] += $6
	shapes[$2] += $7
}

END {
	for (i = 1; i <= count && NR > count; i++)
		row("all", loads[i], requests[loads[i]], exact[loads[i]], doubtful[loads[i]],
			unmarked[loads[i]], shapes[loads[i]])
	print ""
	exit missing
}
