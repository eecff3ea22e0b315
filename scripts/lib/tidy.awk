# SPDX-License-Identifier: GPL-2.0
# Turn the output of "make -n" in -v folder=... into one line of clang-tidy arguments per
# C file, so that each is checked with the flags it is built with.

/\\$/ {
	held = held substr($0, 1, length($0) - 1)
	next
}

{
	$0 = held $0
	held = ""
}

$1 ~ /(^|[-\/])(cc|gcc|clang)(-[0-9]+)?$/ {
	flags = ""
	for (i = 2; i <= NF; i++) {
		if ($i ~ /^-(I|D|include|isystem|idirafter|iquote)$/)
			flags = flags " " $i " " $(i + 1)
		else if ($i ~ /^-([IDU].|std=|m32$|pthread$)/)
			flags = flags " " $i
	}
	for (i = 2; i <= NF; i++) {
		file = $i ~ /^\// ? $i : folder "/" $i
		if (file !~ /\.c$/ || file ~ /\.bpf\.c$|\/kmod\//)
			continue
		while (sub(/\/[^\/.]+\/\.\.\//, "/", file))
			;
		# These two misread the test frameworks' assertion macros.
		checks = " --checks=-clang-analyzer-*,-bugprone-suspicious-semicolon"
		if (folder ~ /\/user$/)
			checks = ""
		print file checks " -- -w -working-directory=" folder flags
	}
}
