# SPDX-License-Identifier: GPL-2.0
# Build the selftests into O. KSELFTEST is the folder of the kernel's kselftest_harness.h.
#
# Each *_test.c is a test and is linked with lib/; each *.sh is installed as it is. A *.mk
# file may add targets under $(O) to PROGRAMS, and a *.list file adds lines to tests.list.

ifeq ($(and $(O),$(KSELFTEST)),)
$(error O and KSELFTEST must be set; scripts/build tests/selftests sets them)
endif

CFLAGS ?= -O2 -g
CFLAGS += -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -pthread
CPPFLAGS += -D_GNU_SOURCE -isystem $(KSELFTEST) -I../../kmod

LIB := $(O)/libselftest.a
LIB_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard lib/*.c))
PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard *_test.c)) $(addprefix $(O)/,$(wildcard *.sh)) \
	$(O)/lib/runner.sh $(O)/lib/workload.sh

.PHONY: all
all:

include $(wildcard *.mk)

all: $(PROGRAMS) $(O)/tests.list

$(O)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

$(LIB): $(LIB_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(O)/%: $(O)/%.o $(LIB)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIB) $(LDLIBS)

$(O)/%.sh: %.sh
	install -D $< $@

$(O)/lib/%.sh: ../lib/%.sh
	install -D -m 644 $< $@

# The folder is a prerequisite so that removing a list takes effect.
$(O)/tests.list: $(sort $(wildcard *.list)) .
	@mkdir -p $(@D)
	cat $(filter %.list,$^) >$@

.SECONDARY:
.DELETE_ON_ERROR:

-include $(wildcard $(O)/*.d $(O)/*/*.d)
