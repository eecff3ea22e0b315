#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# DKMS builds the module from our dkms.conf. Every tree it uses is a private one.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin
unset MAKEFLAGS

# shellcheck source=/dev/null
. "$(scripts/setup --print kselftest)/kselftest/ktap_helpers.sh"

kdir=$(scripts/vm --kdir)
release=${kdir##*/linux-headers-}
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
source_dir=$tmp/src/sketch-$version
mkdir -p "$source_dir" "$tmp"/{dkms,modules}
cp -r Kbuild Makefile dkms.conf kmod "$source_dir"

# DKMS would make a signing key in /var/lib/dkms; it takes these from the environment
# where its own configuration leaves them unset.
private_dkms()
{
	mok_signing_key=$tmp/mok.key mok_certificate=$tmp/mok.pub \
		dkms "$@" -m sketch -v "$version" --dkmstree "$tmp/dkms" --sourcetree "$tmp/src" \
		--installtree "$tmp/modules" --kernelsourcedir "$kdir" &>>"$tmp/log"
}

builds()
{
	private_dkms build -k "$release" &&
		[[ $(modinfo -F vermagic "$tmp/dkms/sketch/$version/$release"/*/module/sketch.ko*) == \
			"$release "* ]]
}

skips_old_kernel()
{
	private_dkms build -k 5.4.0
	(($? == 77))
}

ktap_print_header
ktap_set_plan 2
for check in builds skips_old_kernel; do
	if "$check"; then
		ktap_test_pass "$check"
	else
		find "$tmp" -name '*log' -type f -exec sed 's/^/# /' {} +
		ktap_test_fail "$check"
	fi
done
ktap_finished
