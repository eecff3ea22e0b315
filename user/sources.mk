# SPDX-License-Identifier: GPL-2.0
# The reader without main(), for whatever links it. Set $(top) first; paths start there.

PKG_CONFIG ?= pkg-config

reader_sources := $(patsubst $(top)/%,%,$(wildcard $(top)/user/*/*.c $(top)/user/*/*/*.c)) \
	kmod/engine/cmdline.c kmod/export/labels.c kmod/export/text.c
reader_cflags := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top)/user -I$(top)/kmod -I$(top) \
	$(shell $(PKG_CONFIG) --cflags libzstd jansson libxxhash)
reader_libs := $(shell $(PKG_CONFIG) --libs libzstd jansson libxxhash) -lm

# A part with needs of its own adds to the three variables above.
include $(wildcard $(top)/user/*/*.mk)

warnings := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wmissing-prototypes
