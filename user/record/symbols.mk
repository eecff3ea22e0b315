# SPDX-License-Identifier: GPL-2.0
# What naming stacks needs. libiberty has no file for pkg-config.

reader_cflags += -pthread $(shell $(PKG_CONFIG) --cflags libdw libelf liblzma zlib)
reader_libs += -pthread $(shell $(PKG_CONFIG) --libs libdw libelf liblzma zlib) -liberty
