# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Debian's kernel source, and the tools in it that no binary package ships.

source_tarball=$cache/source/usr/src/linux-source-6.12.tar.xz

fetch_source()
{
	apt_open bookworm amd64
	apt_unpack linux-source-6.12
}

extract_tools()
{
	local selftests=tools/testing/selftests

	cached source fetch_source
	tar -xf "$source_tarball" --no-same-owner --strip-components=1 --wildcards \
		--no-wildcards-match-slash \
		"*/$selftests/"{kselftest.h,kselftest_harness.h,run_kselftest.sh,kselftest} \
		"*/scripts/"{checkpatch.pl,spelling.txt,const_structs.checkpatch,kernel-doc}
	mv "$selftests" kselftest
	rm -r tools
}

need_tools()
{
	cached tools extract_tools
}
