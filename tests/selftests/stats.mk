# SPDX-License-Identifier: GPL-2.0
# The workload of stats.sh.

PROGRAMS += $(O)/workloads/logged
