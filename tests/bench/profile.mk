# SPDX-License-Identifier: GPL-2.0
all: $(O)/profile.so $(O)/mark

$(O)/profile.so: $(addprefix profile/,plugin.c lines.c lines.h qemu.h)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $(filter %.c,$^)

$(O)/mark: profile/mark.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static -o $@ $<
