# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Unpack Debian packages through a private apt state, leaving the machine's alone.

debian_release()
{
	"$top/scripts/debian-release"
}

# The suite that has Debian 13's programs, built for this machine.
recent_suite()
{
	debian_release | sed s/bookworm/bookworm-backports/
}

# mirror_of [-security]: the mirror from which this machine takes its own release.
mirror_of()
{
	local suite

	suite="^($(debian_release)|stable|oldstable)${1-}\$"
	# shellcheck disable=SC2016
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$suite" '$1 ~ suite && $2 ~ /debian/ && !found++ { print $2 }'
}

apt_sources()
{
	local suite=$1 base=${1%-backports} mirror security
	local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	mirror=${SKETCH_MIRROR:-$(mirror_of)}
	security=$(mirror_of -security)
	[[ $mirror ]] || die "apt lists no Debian mirror; name one in SKETCH_MIRROR"
	echo "deb $key $mirror $base main"
	[[ $suite == "$base" ]] || echo "deb $key $mirror $suite main"
	# Debian 12's 6.12 kernels exist only as security updates, which a minimal system does not list.
	[[ $base == bullseye ]] || echo "deb $key ${security:-${mirror%/}-security} $base-security main"
}

# apt_open SUITE ARCH: direct the functions below to that archive.
apt_open()
{
	local state=$cache/apt/$1-$2

	mkdir -p "$state/lists/partial"
	apt_options=(-c "$state/apt.conf")
	(
		set -e
		flock 9
		[[ ! $(find "$state" -maxdepth 1 -name updated -mmin -360) ]] || exit 0
		apt_sources "$1" >"$state/sources.list"
		cat >"$state/apt.conf" <<-EOF
			#clear APT::Update::Post-Invoke;
			#clear APT::Update::Post-Invoke-Success;
			#clear APT::Architectures;
			APT::Architecture "$2";
			APT::Architectures { "$2"; };
			APT::Default-Release "";
			APT::Install-Recommends "false";
			APT::Sandbox::User "$(id -un)";
			Acquire::Languages "none";
			Acquire::Retries "3";
			Debug::NoLocking "true";
			Dir::Cache "$state";
			Dir::Cache::pkgcache "pkgcache.bin";
			Dir::Etc::SourceList "$state/sources.list";
			Dir::Etc::SourceParts "/dev/null";
			Dir::Etc::Preferences "/dev/null";
			Dir::Etc::PreferencesParts "/dev/null";
			Dir::State::Lists "$state/lists";
			Dir::State::status "/dev/null";
		EOF
		quietly apt-get "${apt_options[@]}" update --error-on=any
		touch "$state/updated"
	) 9>"$state/lock"
}

# apt_depends PACKAGE PATTERN: the direct dependencies whose names match.
apt_depends()
{
	apt-cache "${apt_options[@]}" depends "$1" |
		awk -v want="$2" '$1 ~ /Depends:/ && $2 ~ want { print $2 }'
}

unpack_debs()
{
	local deb

	for deb in .debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner
	done
	rm -rf .debs
}

# apt_unpack [APT-OPTION...] PACKAGE...: unpack just these in the current folder.
apt_unpack()
{
	mkdir .debs
	(cd .debs && quietly apt-get "${apt_options[@]}" download "$@")
	unpack_debs
}

# Likewise, with all that they depend on.
apt_unpack_closure()
{
	mkdir -p .debs/partial
	quietly apt-get "${apt_options[@]}" -o "Dir::Cache::archives=$PWD/.debs" \
		install -y --download-only "$@"
	unpack_debs
}

# Start a root file system in the current folder, with /usr merged as Debian expects.
merged_usr()
{
	local dir

	for dir in bin sbin lib lib64; do
		mkdir -p "usr/$dir"
		ln -s "usr/$dir" "$dir"
	done
}
