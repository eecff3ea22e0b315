# SPDX-License-Identifier: GPL-2.0
# The workload of import.sh.

PROGRAMS += $(O)/workloads/import_load
