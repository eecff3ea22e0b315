# SPDX-License-Identifier: GPL-2.0
# The server of summary.sh.

PROGRAMS += $(O)/workloads/shop.py

$(O)/workloads/shop.py: workloads/shop.py
	install -D -m 644 $< $@
