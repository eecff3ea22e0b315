#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# DKMS builds the module from our dkms.conf. Every tree it uses is a private one.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin
unset MAKEFLAGS

# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh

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
		--installtree "$tmp/modules" --kernelsourcedir "$kdir"
}

builds()
{
	private_dkms build -k "$release" || { find "$tmp" -name make.log -exec cat {} +; return 1; }
	[[ $(modinfo -F vermagic "$tmp/dkms/sketch/$version/$release"/*/module/sketch.ko*) == \
		"$release "* ]]
}

skips_old_kernel()
{
	private_dkms build -k 5.4.0
	(($? == 77))
}

# In a guest, whose kernel has no headers. Neither of the two tools has any bearing on that.
# shellcheck disable=SC2016
install_says_that_there_is_no_module()
{
	scripts/vm --no-module -- bash -ec '
		mkdir /tmp/bin /tmp/source && ln -s /bin/true /tmp/bin/dkms
		printf "#!/bin/sh\\nexec cat\\n" | install /dev/stdin /tmp/bin/rst2man
		cp -r --parents COPYING Documentation Kbuild README.md dkms.conf kmod/Kbuild \
			scripts/{clickhouse,package,prometheus} /tmp/source
		install -D "$SKETCH_BIN" /tmp/source/user/sketch
		PATH=/tmp/bin:$PATH /tmp/source/scripts/package/install install' | tee "$tmp/said" &&
		grep -q 'there is no module' "$tmp/said" && ! grep 'Load it' "$tmp/said"
}

run_cases builds skips_old_kernel install_says_that_there_is_no_module
finish
