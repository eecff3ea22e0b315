# SPDX-License-Identifier: GPL-2.0
# The benchmarks' programs, built into O. "run" uses them.

O ?= ../../.build/user-x86_64/bench
KDIR ?= $(shell ../../scripts/vm --kdir)
CFLAGS ?= -O2 -g
CFLAGS += -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE

.PHONY: all
all: $(addprefix $(O)/,ops fetch relay-go attach baseline.bpf.o empty/empty.ko)

$(O)/ops $(O)/fetch: $(O)/%: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static -pthread -o $@ $<

$(O)/relay-go: relay.go
	CGO_ENABLED=0 go build -o $@ $<

$(O)/attach: peers/attach.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $< -lbpf

$(O)/baseline.bpf.o: peers/baseline.bpf.c
	@mkdir -p $(@D)
	clang -O2 -g -Wall -target bpf -I/usr/include/$(shell $(CC) -dumpmachine) -c -o $@ $<

# Not a recursive make: kbuild has its own meaning for O.
$(O)/empty/empty.ko: peers/empty.c $(KDIR)/Module.symvers
	@mkdir -p $(@D)
	cp $< $(@D)
	echo 'obj-m := empty.o' >$(@D)/Kbuild
	env -u MAKEFLAGS -u O make -s -C $(KDIR) M=$(abspath $(@D)) modules

include ../scenarios/incidents/incidents.mk
-include *.mk
