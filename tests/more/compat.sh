#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A vendor's headers, whose contents disagree with their version number.
set -euo pipefail
cd "$(dirname "$0")/../.."
unset MAKEFLAGS

# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# A tree of links to the 6.12 headers; sed -i replaces a link with an edited copy.
original=$(scripts/vm -k 6.12 --kdir)
mkdir -p "$tmp"/{usr/src,module}
cp -as "${original%/*}"/linux-headers-* "$tmp/usr/src"
ln -s "${original%/src/*}/lib" "$tmp/usr/lib"
kdir=$tmp/usr/src/${original##*/}
common=$(echo "$tmp"/usr/src/linux-headers-*-common)
events=$common/include/trace/events/sched.h
cp "$events" "$tmp/sched.h"
rm "$kdir/Makefile"
echo "include $common/Makefile" >"$kdir/Makefile"
rsync -r --include='*/' --exclude='*.'{o,ko,mod,mod.c} --exclude='.*' Kbuild kmod "$tmp/module"

# edit FILE SED-SCRIPT: fails if that changes nothing.
edit()
{
	local before

	before=$(<"$1")
	sed -i -E "$2" "$1" && [[ $(<"$1") != "$before" ]]
}

build()
{
	make -s -j"$(nproc)" -C "$kdir" M="$tmp/module" modules &>"$tmp/log"
}

# fails_naming TRACEPOINT SED-SCRIPT
fails_naming()
{
	cp --remove-destination "$tmp/sched.h" "$events" && edit "$events" "$2" && ! build &&
		grep -qE "(error|\*\*\*).*$1" "$tmp/log"
}

no_version_tests()
{
	! grep -rnE 'LINUX_VERSION_|KERNEL_VERSION\(|\$\((PATCH|SUB)LEVEL\)' Kbuild kmod \
		--include='*.[ch]' --include='Kbuild*' --include='*.mk' --include='*.sh' \
		--exclude='*.mod.c' >"$tmp/log"
}

builds_when_6_12_claims_to_be_4_18()
{
	edit "$common/Makefile" 's/^VERSION = .*/VERSION = 4/; s/^PATCHLEVEL = .*/PATCHLEVEL = 18/' &&
		edit "$kdir/.kernelvariables" 's/(KERNELRELEASE = )6\.12/\14.18/' &&
		edit "$kdir/include/generated/utsrelease.h" 's/"6\.12/"4.18/' &&
		edit "$kdir/include/generated/uapi/linux/version.h" \
			"s/(_CODE) .*/\1 $((4 << 16 | 18 << 8))/; s/(_MAJOR) .*/\1 4/; s/(_PATCHLEVEL) .*/\1 18/" &&
		build && grep -qa 'vermagic=4\.18' "$tmp/module/kmod/sketch.ko"
}

# These headers were set up for gcc, so its options give way to those that the kernel gives clang.
clang_has_no_warning()
{
	cat >"$tmp/clang" <<-'EOF'
		#!/bin/bash
		kept=()
		for word; do
			case $word in
			-mfunction-return=* | -mindirect-branch* | -mrecord-mcount | -mharden-sls=*) ;;
			-fconserve-stack | -ftrivial-auto-var-init=* | -fno-allow-store-data-races) ;;
			*) kept+=("$word") ;;
			esac
		done
		exec clang -Werror "${kept[@]}" -Wno-{gnu,duplicate-decl-specifier,unknown-warning-option} \
			-Wno-ignored-optimization-argument
	EOF
	chmod +x "$tmp/clang" && cp -r "$tmp/module" "$tmp/by-clang" &&
		make -s -k -j"$(nproc)" -C "$original" M="$tmp/by-clang/kmod" CC="$tmp/clang" objtool-enabled= \
			sketch.o &>"$tmp/log"
}

changed_prototype_is_named()
{
	fails_naming sched_waking '/sched_waking,$/ { n; s/struct task_struct \*p/void *p/ }'
}

missing_tracepoint_is_named()
{
	fails_naming sched_switch 's/^TRACE_EVENT\(sched_switch,/TRACE_EVENT(sched_swap,/'
}

after_case()
{
	cat "$tmp/log"
	: >"$tmp/log"
}

run_cases no_version_tests clang_has_no_warning builds_when_6_12_claims_to_be_4_18 \
	changed_prototype_is_named missing_tracepoint_is_named
finish
