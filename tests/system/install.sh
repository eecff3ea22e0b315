#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install, use and remove the product in a guest, as an operator would: from the source, and
# from the packages. The reader and the packages are built here; DKMS compiles in the guest.
# shellcheck source=scripts/lib/all.sh
. "$(dirname "$0")/../../scripts/lib/all.sh"
cd "$top"
unset MAKEFLAGS

# Debian's kernel for clouds, which has the fewest modules to unpack.
fetch_second_kernel()
{
	local headers

	apt_open bookworm amd64
	headers=$(apt_depends linux-headers-cloud-amd64 ^linux-headers-)
	# shellcheck disable=SC2046
	quietly apt-get "${apt_options[@]}" download linux-base "$headers" "${headers/headers/image}" \
		$(apt_depends "$headers" '^linux-(headers|kbuild|compiler)-')
}

cached packages/second-kernel fetch_second_kernel
need_kernel 6.12
work=$top/.build/install
rm -rf "$work"
mkdir -p "$work/source"
tar -x -C "$work/source" --strip-components=1 -f "$(make -s dist)"
quietly make -C "$work/source" -j"$(nproc)" user
quietly make -C "$work/source" deb
mv "$work"/source/.build/dist/*.deb "$work"

# One CPU, since DKMS would keep two busy and starve the guest that runs beside this one.
scripts/vm -c 1 -m 4096 -t 9000 --no-module -- \
	tests/system/install/guest "$work" "$kdir" "$cache/packages/second-kernel"
