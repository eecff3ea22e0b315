# SPDX-License-Identifier: GPL-2.0
all: $(O)/profile.so $(O)/mark

$(O)/profile.so: profile/plugin.c profile/qemu.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $<

$(O)/mark: profile/mark.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static -o $@ $<
