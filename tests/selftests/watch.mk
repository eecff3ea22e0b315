# SPDX-License-Identifier: GPL-2.0
# The workloads of the tests of sketch watch, in tests/host, tests/system and tests/bench.

PROGRAMS += $(O)/workloads/traffic $(O)/workloads/churn $(O)/workloads/jobs

$(O)/workloads/traffic: LDLIBS += -lm
