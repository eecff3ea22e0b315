# SPDX-License-Identifier: GPL-2.0
# The workload of stacks.sh. A tail call would leave a planted function off the stack.

PROGRAMS += $(O)/workloads/stack_mix

$(O)/workloads/stack_mix.o: override CFLAGS += -fno-omit-frame-pointer -fno-optimize-sibling-calls

# That of stacks_bare.sh, and stripped builds of it: with a build id, with none, and with
# its symbols packed inside it.
OBJCOPY := $(shell $(CC) -print-prog-name=objcopy)
PROGRAMS += $(addprefix $(O)/workloads/,bare bare-id bare-crc bare-packed) $(O)/lib/stacks.sh

$(O)/workloads/bare.o: override CFLAGS += -fomit-frame-pointer -fno-optimize-sibling-calls
$(O)/workloads/bare-id: BUILD_ID := 0x0123456789abcdef
$(O)/workloads/bare-crc: BUILD_ID := none

$(O)/workloads/bare-id $(O)/workloads/bare-crc: $(O)/workloads/bare.o
	$(CC) -static -Wl,--build-id=$(BUILD_ID) -o $@ $<
	$(OBJCOPY) --only-keep-debug $@ $@.debug
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $@

$(O)/workloads/bare-packed: $(O)/workloads/bare-crc
	xz <$<.debug >$@.xz
	$(OBJCOPY) --add-section .gnu_debugdata=$@.xz $< $@

$(O)/lib/stacks.sh: lib/stacks.sh
	install -D -m 644 $< $@

# Those of stacks_real.sh.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
PROGRAMS += $(addprefix $(O)/workloads/,hot.mjs Hot.class)

$(O)/workloads/hot.mjs: workloads/hot.mjs
	install -D -m 644 $< $@

$(O)/workloads/Hot.class: workloads/Hot.java
	javac -d $(@D) $<
endif
