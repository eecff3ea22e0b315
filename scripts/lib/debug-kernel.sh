# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Build the kernel that scripts/debug.config describes.

debug_options()
{
	grep '^CONFIG_' "$top/scripts/debug.config"
}

build_debug_kernel()
{
	local missing

	cached source fetch_source
	tar -xf "$source_tarball" --no-same-owner --strip-components=1 \
		--exclude='*/drivers/gpu/drm/amd/include' --exclude='*/arch/*/boot/dts/*'
	debug_options >wanted.config
	quietly make KCONFIG_ALLCONFIG=wanted.config allnoconfig
	missing=$(grep -v '=n$' wanted.config | grep -vxFf .config) &&
		die "the kernel's configuration dropped: $missing"
	say "building the debug kernel, which takes about 15 CPU minutes, once"
	nice make -s -j"$(nproc)" bzImage modules
}

debug_kernel_entry()
{
	echo "kernel/debug-$(debug_options | digest)"
}
