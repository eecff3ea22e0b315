# SPDX-License-Identifier: GPL-2.0
all: $(O)/crowd $(O)/engine

$(O)/crowd: growth/crowd.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static -pthread -o $@ $<

$(O)/engine: growth/engine.c $(wildcard ../unit/engine/traffic.[ch] ../../kmod/engine/*.[ch] \
		../../kmod/uapi/*.h)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -Wno-sign-compare -I../../kmod -I../unit/engine -o $@ $(filter %.c,$^)
