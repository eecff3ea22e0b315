# SPDX-License-Identifier: GPL-2.0
# The workload of compat_test, for this architecture and, on x86-64, for i386.

CC32 ?= i686-linux-gnu-gcc

PROGRAMS += $(O)/workloads/service
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
PROGRAMS += $(O)/workloads/service32
endif

$(O)/workloads/service32: workloads/service.c $(addprefix lib/,trips.c task.c module.c util.c) \
			  $(wildcard lib/*.h)
	@mkdir -p $(@D)
	$(CC32) $(CPPFLAGS) $(CFLAGS) -static -o $@ $(filter %.c,$^)
