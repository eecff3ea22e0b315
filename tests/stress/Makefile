# SPDX-License-Identifier: GPL-2.0
# Build the stress tests into O. KSELFTEST is the folder of the kernel's kselftest_harness.h.
# Each *_test.c is a test, linked with lib/ and with the selftests' helpers.

ifeq ($(and $(O),$(KSELFTEST)),)
$(error O and KSELFTEST must be set; scripts/build tests/stress sets them)
endif

CFLAGS ?= -O2 -g
CFLAGS += -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -pthread
CPPFLAGS += -D_GNU_SOURCE -isystem $(KSELFTEST) -I../../kmod -I../selftests/lib

BORROWED := module task util view
HELPERS := $(patsubst %.c,$(O)/%.o,$(wildcard lib/*.c)) $(BORROWED:%=$(O)/borrowed/%.o)

.PHONY: all
all: $(patsubst %.c,$(O)/%,$(wildcard *_test.c)) $(O)/tests.list

$(O)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

$(O)/borrowed/%.o: ../selftests/lib/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

$(O)/%_test: $(O)/%_test.o $(HELPERS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(O)/tests.list: tests.list
	install -D -m 644 $< $@

.SECONDARY:
.DELETE_ON_ERROR:

-include $(wildcard $(O)/*.d $(O)/*/*.d)
