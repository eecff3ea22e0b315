# SPDX-License-Identifier: GPL-2.0
# The workload of stacks.sh. A tail call would leave a planted function off the stack.

PROGRAMS += $(O)/workloads/stack_mix

$(O)/workloads/stack_mix.o: override CFLAGS += -fno-omit-frame-pointer -fno-optimize-sibling-calls

# Those of stacks_real.sh.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
PROGRAMS += $(addprefix $(O)/workloads/,hot.mjs Hot.class)

$(O)/workloads/hot.mjs: workloads/hot.mjs
	install -D -m 644 $< $@

$(O)/workloads/Hot.class: workloads/Hot.java
	javac -d $(@D) $<
endif
