# SPDX-License-Identifier: GPL-2.0
# The workload of trace.sh.

PROGRAMS += $(O)/workloads/event_mix
