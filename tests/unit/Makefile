# SPDX-License-Identifier: GPL-2.0
# make [O=folder] [check] builds, and runs, each reader/*_test.c and engine/*_test.c.
# The other C files of a folder are linked into each of its tests.

top := ../..
O ?= $(top)/.build/unit
CFLAGS ?= -O1 -g

include $(top)/user/sources.mk

sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all
engine_sources := $(patsubst $(top)/%,%,$(wildcard $(top)/kmod/engine/*.c \
	$(top)/kmod/export/parse.c $(top)/kmod/export/text.c))
engine_cflags := -std=gnu11 -D_GNU_SOURCE -I$(top)/kmod -I$(top)/kmod/engine -pthread
engine_libs := -pthread

tests := $(patsubst %.c,$(O)/%,$(wildcard reader/*_test.c engine/*_test.c))

all: $(tests)

define part
$(1)_objects := $$(patsubst %.c,$(O)/obj/$(1)/%.o,$$($(1)_sources) \
	$$(addprefix tests/unit/,$$(filter-out %_test.c,$$(wildcard $(1)/*.c))))

$(O)/obj/$(1)/%.o: $(top)/%.c Makefile
	@mkdir -p $$(@D)
	$$(CC) $$($(1)_cflags) $$(warnings) $$(sanitize) $$(CFLAGS) -MMD -MP -MT $$@ -c -o $$@ $$<

$$(filter $(O)/$(1)/%,$$(tests)): $(O)/$(1)/%: $(O)/obj/$(1)/tests/unit/$(1)/%.o $$($(1)_objects)
	@mkdir -p $$(@D)
	$$(CC) $$(sanitize) $$(LDFLAGS) -o $$@ $$^ $$($(1)_libs) -lcmocka
endef

$(foreach name,reader engine,$(eval $(call part,$(name))))

check: all
	@status=0; for test in $(tests); do \
		CMOCKA_MESSAGE_OUTPUT=TAP $$test || { echo "# $$test failed"; status=1; }; \
	done; exit $$status

.PHONY: all check

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
