# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The linter for PHP. Debian 13 does not package it, so both releases use Debian 12's.

fetch_phpcs()
{
	apt_open bookworm amd64
	apt_unpack php-codesniffer
}

need_phpcs()
{
	cached phpcs fetch_phpcs
}

run_phpcs()
{
	php -d "include_path=$cache/phpcs/usr/share/php" "$cache/phpcs/usr/bin/phpcs" "$@"
}
