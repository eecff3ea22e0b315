#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The quick ones of the service's system tests.
exec "$(dirname "$0")/../system/watch-service.sh" saves_the_last_pieces_on_a_signal \
	counts_a_pausing_reply_once survives_a_reload survives_a_full_disk
