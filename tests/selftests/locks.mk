# SPDX-License-Identifier: GPL-2.0
# The workload of locks.sh, for both C libraries.

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
PROGRAMS += $(O)/workloads/waiters $(O)/workloads/waiters-musl

$(O)/workloads/waiters-musl: workloads/waiters.c
	@mkdir -p $(@D)
	musl-gcc -static $(CFLAGS) -o $@ $<
endif
