# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# An arm64 userland, unpacked without running any of it.

fetch_arm64_root()
{
	local packages link

	mapfile -t packages < <(words_of "$top/scripts/arm64-packages.list")
	apt_open bookworm arm64
	merged_usr
	apt_unpack_closure "${packages[@]}"
	# What the packages' own scripts would have done.
	ln -s mawk usr/bin/awk
	printf '%s\n' root:x:0:0::/root:/bin/bash nobody:x:65534:65534::/:/bin/false >etc/passwd
	printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
	echo '127.0.0.1 localhost' >etc/hosts
	# The cross linker would follow absolute links out of the root.
	while read -r link; do
		ln -sfnr "$PWD$(readlink "$link")" "$link"
	done < <(find usr/lib -lname '/lib/*' -o -lname '/usr/*')
}

# Set $arm64_root.
need_arm64_root()
{
	local entry

	entry=root/arm64-$(words_of "$top/scripts/arm64-packages.list" | digest)
	cached "$entry" fetch_arm64_root
	arm64_root=$cache/$entry
}
