# SPDX-License-Identifier: GPL-2.0
# The workload of sched.sh.

PROGRAMS += $(O)/workloads/sched_mix
