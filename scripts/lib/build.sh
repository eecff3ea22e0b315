# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Incremental builds under .build/, safe against other runs in the same checkout.

# sync_module_sources TREE FOLDER: copy them, sparing what was built there. Files are
# compared by content, so that make sees a change as new whatever its date.
sync_module_sources()
{
	rsync -rlc --delete --exclude='.*' --exclude='generated-*.h' \
		--exclude='*.'{o,ko,mod,mod.c,order,symvers,a} \
		"$1/Kbuild" "$1/kmod" "$2"
}

# build_module_from TREE FOLDER [COPY]: build for the kernel that need_kernel chose.
build_module_from()
{
	local dir=$2 cross=()

	[[ $arch != arm64 ]] || cross=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	mkdir -p "$dir"
	(
		flock 9
		sync_module_sources "$1" "$dir" &&
			make -s -j"$(nproc)" -C "$kdir" M="$dir" "${cross[@]}" modules &&
			{ [[ ! ${3-} ]] || cp "$dir/kmod/sketch.ko" "$3"; }
	) 9>"$dir.lock" >&2 || die "the module does not build for $kernel_name"
}

# build_module [COPY]
build_module()
{
	build_module_from "$top" "$top/.build/$kernel_name" "$@"
}

# user_build ARCH: the folder of the reader and test programs.
user_build()
{
	echo "$top/.build/user-$1"
}

# build_user ARCH FOLDER [TARGET...]: make in user or tests/NAME, into user_build's NAME.
build_user()
{
	local out variables=()

	out=$(user_build "$1")/${2##*/}
	need_tools
	if [[ $1 == arm64 ]]; then
		need_arm64_root
		variables=("CC=aarch64-linux-gnu-gcc --sysroot=$arm64_root"
			"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR=$arm64_root \
PKG_CONFIG_LIBDIR=$arm64_root/usr/lib/aarch64-linux-gnu/pkgconfig pkg-config")
	fi
	mkdir -p "$out"
	flock "$out.lock" make -s -j"$(nproc)" -C "$top/$2" O="$out" \
		KSELFTEST="$cache/tools/kselftest" "${variables[@]}" "${@:3}"
}
