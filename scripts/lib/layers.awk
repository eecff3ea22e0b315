# SPDX-License-Identifier: GPL-2.0
# Print each #include of the reader's files that points up its layers, and fail if there is one.

BEGIN {
	count = split("base capture analysis output cmd", names)
	for (i = 1; i <= count; i++)
		height[names[i]] = i
}

function refuse(why)
{
	printf "%s:%d: %s\n", FILENAME, FNR, why
	failed = 1
}

/^#[ \t]*include "/ {
	split($0, quoted, "\"")
	depth = split(FILENAME, own, "/")
	other_depth = split(quoted[2], other, "/")
	if (other_depth == 1 || other[1] == "..")
		refuse("name a header by its path from user/ or kmod/")
	else if (height[other[1]] > height[own[2]])
		refuse(own[2] " must not depend on " other[1])
	# Analyses may build on each other, but what they all share knows none of them.
	else if (own[2] == "analysis" && depth == 3 && other[1] == "analysis" && other_depth > 2)
		refuse("a file that analyses share must not depend on " other[2])
}

END {
	exit failed
}
