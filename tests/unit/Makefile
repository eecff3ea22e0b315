# SPDX-License-Identifier: GPL-2.0
# make [O=folder] [check] builds, and runs, each *_test.c of reader/, engine/ and replay/.
# The other C files of a folder are linked into each of its tests.

top := ../..
O ?= $(top)/.build/unit

tests := $(patsubst %.c,$(O)/%,$(wildcard */*_test.c))

all: $(tests)

include $(top)/tests/sanitized.mk

$(filter $(O)/reader/%,$(tests)): $(call helpers_of,reader)
$(filter $(O)/engine/%,$(tests)): $(call helpers_of,engine)
$(filter $(O)/replay/%,$(tests)): $(call objects_of,$(addprefix tests/,replay/replay.c replay/apply.c \
	bench/real/logs.c bench/real/score.c))

$(tests): $(O)/%: $(objects)/tests/unit/%.o $(library)
	$(link)

check: all
	@status=0; for test in $(tests); do \
		CMOCKA_MESSAGE_OUTPUT=TAP $$test || { echo "# $$test failed"; status=1; }; \
	done; exit $$status

.PHONY: all check
