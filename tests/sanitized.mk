# SPDX-License-Identifier: GPL-2.0
# The reader and the engine, built once with sanitizers for both the unit tests and the fuzzers.
# Set $(top) and O first. The objects go beside O.

CFLAGS ?= -O1 -g
CLANG ?= clang

include $(top)/user/sources.mk

objects := $(dir $(O:/=))sanitized
library := $(objects)/library.a
library_sources := $(sort $(reader_sources) kmod/export/parse.c \
	$(patsubst $(top)/%,%,$(wildcard $(top)/kmod/engine/*.c)))
sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all
test_libs := $(reader_libs) -pthread -lcmocka

# The fuzzers do not use compared values, and tracing those would slow the unit tests.
coverage := -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp

objects_of = $(patsubst %.c,$(objects)/%.o,$(patsubst $(top)/%,%,$(1)))
# helpers_of reader|engine: the files of that folder of tests/unit that are no tests.
helpers_of = $(call objects_of,$(filter-out %_test.c,$(wildcard $(top)/tests/unit/$(1)/*.c)))

$(objects)/%.o: $(top)/%.c $(top)/tests/sanitized.mk
	@mkdir -p $(@D)
	$(CLANG) $(reader_cflags) -I$(top)/kmod/engine -I$(top)/tests/unit/engine \
		-I$(top)/tests/unit/reader -I$(top)/tests -pthread $(warnings) $(sanitize) $(coverage) \
		$(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

$(library): $(call objects_of,$(library_sources))
	$(RM) $@
	$(AR) rcs $@ $^

# The library comes last, so that a test's own stand-ins are linked in place of its files.
define link
@mkdir -p $(@D)
$(CLANG) $(sanitize) $(LDFLAGS) -o $@ $(filter %.o,$^) $(library) $(test_libs)
endef

.SECONDARY:

-include $(shell find $(objects) -name '*.d' 2>/dev/null)
