# SPDX-License-Identifier: GPL-2.0
# Print each line of the reader's files that breaks its layout, and fail if there is one.

BEGIN {
	# A layer uses those before it. Every other folder is a feature, and uses them all.
	count = split("lib capture record model", names)
	for (i = 1; i <= count; i++)
		height[names[i]] = i

	# The features that are built on others.
	uses["show"] = "hosts"
	uses["why"] = "hosts"
	uses["flame"] = "clusters"
	uses["diff"] = "clusters sched"
	uses["export"] = "clusters events flame hosts show why"
	uses["watch"] = "export mine show why"
	uses["report"] = "clusters diff events flame hosts sched show use why"
}

function refuse(why)
{
	printf "%s:%d: %s\n", FILENAME, FNR, why
	failed = 1
}

function may_use(own, other)
{
	if (other == own || other == "kmod" || other == "uapi")
		return 1
	if (own in height)
		return other in height && height[other] < height[own]
	return other in height || index(" " uses[own] " ", " " other " ")
}

FNR == 1 {
	depth = split(substr(FILENAME, index(FILENAME, "user/")), path, "/")
	folder = depth > 2 ? path[2] : "main"
	is_feature = depth > 2 && !(folder in height)
	is_command = path[depth] ~ /^cmd/
	is_output = path[depth] ~ /^output/
}

/^#[ \t]*include "/ {
	split($0, quoted, "\"")
	if (split(quoted[2], other, "/") == 1 || other[1] == "..")
		refuse("name a header by its path from user/, or as kmod/... or uapi/...")
	else if (!may_use(folder, other[1]))
		refuse(folder " must not depend on " other[1])
}

# So that a new flag, or a new column, touches one file.
/struct option [a-z_]+\[\] =/ && path[depth] != "cmd.c" {
	refuse("a table of options belongs in its feature's cmd.c")
}

is_feature && !is_output && /(^|[^a-z_])(column|begin_json)\(/ {
	refuse("columns and JSON belong in the feature's output*.c")
}

is_feature && !is_command && /(^|[^a-z_])(stdout|printf\(|puts\()/ && !/format\(printf/ {
	refuse("only the feature's cmd*.c writes to standard output")
}

END {
	exit failed
}
