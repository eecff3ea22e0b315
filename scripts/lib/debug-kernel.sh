# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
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

# The objects come along, so only what the patch touches is compiled.
build_patched_kernel()
{
	rsync -a --exclude=/.ready "$1/" .
	# objtool is rebuilt whenever its folder moves, and every object depends on its date.
	quietly make tools/objtool
	find tools/objtool -type f -exec touch -r "$1/tools/objtool/objtool" {} +
	patch -p1 <"$2"
	nice make -s -j"$(nproc)" bzImage modules
}

# need_patched_kernel PATCH: set $patched_tree to a built copy of the debug kernel's tree.
need_patched_kernel()
{
	local debug entry

	debug=$(debug_kernel_entry)
	entry=$debug-$(digest <"$1")
	cached "$debug" build_debug_kernel
	cached "$entry" build_patched_kernel "$cache/$debug" "$(realpath "$1")"
	patched_tree=$cache/$entry
}
