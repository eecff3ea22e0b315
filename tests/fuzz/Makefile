# SPDX-License-Identifier: GPL-2.0
# make [O=folder] [check] builds, and briefly runs, each NAME_fuzz.c with libFuzzer.
# A run starts from seeds/NAME/ and NAME_SEEDS, and uses NAME.dict, where they exist.

top := ../..
O ?= $(top)/.build/fuzz
SEED ?= 1
RUNS ?= 20000
# Compared values include addresses, which would make each run of one seed differ.
OPTIONS ?= -use_cmp=0
capture_RUNS ?= 1500
delta_RUNS ?= 5000
engine_RUNS ?= 1000
import_text_RUNS ?= 600
import_replay_RUNS ?= 600
capture_SEEDS = $(O)/seeds/capture
delta_SEEDS = $(O)/seeds/capture
import_text_SEEDS = $(top)/tests/imports
# Any bytes are events to it, and a long input reaches further than an empty one.
import_replay_SEEDS = $(top)/tests/imports

names := $(patsubst %_fuzz.c,%,$(wildcard *_fuzz.c))
fuzzers := $(names:%=$(O)/%_fuzz)

all: $(fuzzers) $(addprefix $(O)/seeds/capture/,records deltas events)

include $(top)/tests/sanitized.mk

$(objects)/tests/fuzz/%.o: warnings += -Wno-missing-prototypes
$(fuzzers): LDFLAGS += -fsanitize=fuzzer
$(O)/engine_fuzz: $(call helpers_of,engine)
$(O)/capture_seed: $(call objects_of,tests/unit/reader/fixture.c)

$(fuzzers) $(O)/capture_seed: $(O)/%: $(objects)/tests/fuzz/%.o $(library)
	$(link)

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
