# SPDX-License-Identifier: GPL-2.0
# The generator of large captures, built into O. "run" uses it.

top := ../../..
O ?= $(top)/.build/user-x86_64/scale
CFLAGS ?= -O2 -g

include $(top)/user/sources.mk

sources := generate.c $(addprefix $(top)/,tests/unit/reader/fixture.c user/capture/writer.c \
	user/capture/delta.c user/lib/error.c user/lib/util.c)

$(O)/generate: $(sources) $(wildcard $(top)/user/capture/*.h) $(top)/kmod/uapi/sketch.h
	@mkdir -p $(@D)
	$(CC) $(reader_cflags) -I$(top)/tests/unit/reader $(warnings) $(CFLAGS) -o $@ $(sources) \
		$(reader_libs)
