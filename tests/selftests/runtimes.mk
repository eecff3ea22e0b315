# SPDX-License-Identifier: GPL-2.0
# The servers of runtimes.sh.

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
PROGRAMS += $(addprefix $(O)/workloads/,relay-go relay.mjs web.mjs)

$(O)/workloads/relay-go: ../bench/relay.go
	CGO_ENABLED=0 go build -o $@ $<

$(O)/workloads/relay.mjs: ../bench/relay.mjs
	install -D -m 644 $< $@

$(O)/workloads/web.mjs: workloads/web.mjs
	install -D -m 644 $< $@
endif
