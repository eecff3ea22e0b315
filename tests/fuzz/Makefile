# SPDX-License-Identifier: GPL-2.0
# make [O=folder] [check] builds, and briefly runs, each NAME_fuzz.c with libFuzzer.
# A run starts from seeds/NAME/ and NAME_SEEDS, and uses NAME.dict, where they exist.

top := ../..
O ?= $(top)/.build/fuzz
CFLAGS ?= -O1 -g
CLANG ?= clang
SEED ?= 1
RUNS ?= 20000
# Compared values include addresses, which would make each run of one seed differ.
OPTIONS ?= -use_cmp=0
capture_RUNS ?= 1500
engine_RUNS ?= 1000
import_text_RUNS ?= 600
import_replay_RUNS ?= 600
capture_SEEDS = $(O)/seeds/capture
import_text_SEEDS = $(top)/tests/imports
# Any bytes are events to it, and a long input reaches further than an empty one.
import_replay_SEEDS = $(top)/tests/imports

include $(top)/user/sources.mk

sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all
engine_sources := $(patsubst $(top)/%,%,$(wildcard $(top)/kmod/engine/*.c \
	$(top)/kmod/export/parse.c $(top)/kmod/export/text.c \
	$(filter-out %_test.c,$(wildcard $(top)/tests/unit/engine/*.c))))
engine_cflags := -std=gnu11 -D_GNU_SOURCE -I$(top)/kmod -I$(top)/kmod/engine \
	-I$(top)/tests/unit/engine -pthread
engine_libs := -pthread -lcmocka
reader_cflags += -I$(top)/tests/unit/reader

names := $(patsubst %_fuzz.c,%,$(wildcard *_fuzz.c))
reader_fuzzers := $(filter $(O)/capture_fuzz $(O)/import_%,$(names:%=$(O)/%_fuzz))
engine_fuzzers := $(filter-out $(reader_fuzzers),$(names:%=$(O)/%_fuzz))

all: $(reader_fuzzers) $(engine_fuzzers) $(addprefix $(O)/seeds/capture/,records events)

define part
$(O)/obj/$(1)/%.o: $(top)/%.c Makefile
	@mkdir -p $$(@D)
	$$(CLANG) $$($(1)_cflags) $$(warnings) $$(sanitize) -fsanitize=fuzzer-no-link $$(CFLAGS) \
		-MMD -MP -MT $$@ -c -o $$@ $$<

$$($(1)_fuzzers): $(O)/%: $(O)/obj/$(1)/tests/fuzz/%.o $$($(1)_sources:%.c=$(O)/obj/$(1)/%.o)
	$$(CLANG) $$(sanitize) -fsanitize=fuzzer $$(LDFLAGS) -o $$@ $$^ $$($(1)_libs)
endef

warnings += -Wno-missing-field-initializers -Wno-missing-prototypes
$(foreach name,reader engine,$(eval $(call part,$(name))))

$(O)/capture_seed: $(addprefix $(O)/obj/reader/tests/,fuzz/capture_seed.o unit/reader/fixture.o) \
		$(reader_sources:%.c=$(O)/obj/reader/%.o)
	$(CLANG) $(sanitize) $(LDFLAGS) -o $@ $^ $(reader_libs)

$(O)/seeds/capture/%: $(O)/capture_seed
	@mkdir -p $(@D)
	$< $* >$@

# The corpus starts empty each time, so that a seed gives the same run again.
define run
	rm -rf $(O)/corpus/$(1); mkdir -p $(O)/corpus/$(1); count=$$((count + 1)); \
	if $(O)/$(1)_fuzz -seed=$(SEED) -runs=$(or $($(1)_RUNS),$(RUNS)) -timeout=60 $(OPTIONS) \
		-artifact_prefix=$(O)/$(1)- $(addprefix -dict=,$(wildcard $(1).dict)) \
		$(O)/corpus/$(1) $(wildcard seeds/$(1)) $($(1)_SEEDS) \
		>$(O)/$(1).log 2>&1; then echo "ok $$count $(1)"; \
	else tail -n 60 $(O)/$(1).log | sed 's/^/# /'; echo "not ok $$count $(1)"; status=1; fi;
endef

check: all
	@echo 1..$(words $(names)); count=0; status=0; \
	$(foreach name,$(names),$(call run,$(name))) exit $$status

.PHONY: all check

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
