# SPDX-License-Identifier: GPL-2.0
# The workload of stacks.sh. A tail call would leave a planted function off the stack.

PROGRAMS += $(O)/workloads/stack_mix

$(O)/workloads/stack_mix.o: override CFLAGS += -fno-omit-frame-pointer -fno-optimize-sibling-calls
