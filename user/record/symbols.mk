# SPDX-License-Identifier: GPL-2.0
# Without libdw, a user frame is named after its file alone.

reader_cflags += -pthread
reader_libs += -pthread

ifeq ($(shell $(PKG_CONFIG) --exists libdw libelf && echo found),found)
reader_cflags += -DHAVE_LIBDW $(shell $(PKG_CONFIG) --cflags libdw libelf)
reader_libs += $(shell $(PKG_CONFIG) --libs libdw libelf)
endif
