# SPDX-License-Identifier: GPL-2.0
# For the Makefile of a folder beside this one, which sets O and CFLAGS. Programs that use the
# workloads or the scorer link $(SCENARIOS).

ifndef SCENARIOS
SCENARIOS := $(O)/libscenarios.a
SCENARIO_PARTS := crew recording score serve_blocking serve_loop serve_pool serve_proxy styles \
	truth wire

$(O)/scenarios/%.o: ../scenarios/%.c $(wildcard ../scenarios/*.h) ../../kmod/uapi/sketch.h
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(SCENARIOS): $(SCENARIO_PARTS:%=$(O)/scenarios/%.o)
	$(RM) $@
	$(AR) rcs $@ $^
endif
