# SPDX-License-Identifier: GPL-2.0
# make [O=folder] builds the sketch command.

top := ..
O ?= .
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := $(O)/sketch
include sources.mk

sources := $(reader_sources) user/main.c
objects := $(sources:%.c=$(O)/.obj/%.o)

$(O)/sketch: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(reader_libs)

$(O)/.obj/%.o: $(top)/%.c Makefile sources.mk
	@mkdir -p $(@D)
	$(CC) $(reader_cflags) $(warnings) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

clean:
	rm -rf $(O)/.obj $(O)/sketch

.PHONY: clean

-include $(objects:.o=.d)
