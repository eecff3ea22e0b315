# SPDX-License-Identifier: GPL-2.0
# The workload of tests/system/hosts.sh, built into O.

O ?= ../../.build/user-x86_64/fleet
CFLAGS ?= -O2 -g
CFLAGS += -Wall -Wextra -D_GNU_SOURCE

$(O)/tiers: tiers.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static -pthread -o $@ $<
