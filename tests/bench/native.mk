# SPDX-License-Identifier: GPL-2.0
all: $(O)/native

# LTO stands in for kmod/hot.c.
$(O)/native: native/engine.c $(addprefix ../unit/engine/,machine.c calls.c audit.c query.c) \
		$(wildcard ../unit/engine/*.h ../../kmod/engine/*.[ch] ../../kmod/uapi/*.h)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -Wno-sign-compare -flto -flto-partition=one -I../../kmod -I../unit/engine \
		-pthread -o $@ $(filter %.c,$^) -lcmocka
