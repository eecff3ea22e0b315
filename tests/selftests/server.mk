# SPDX-License-Identifier: GPL-2.0
# The socket, System V and server tests, which score sketches with ../scenarios.

include ../scenarios/scenarios.mk

SCORED := $(patsubst %.c,$(O)/%,$(wildcard socket*_test.c server*_test.c sysv*_test.c))
$(SCORED): $(addprefix $(O)/,socket_calls.o socket_link.o server_roles.o) \
	$(SCENARIO_PARTS:%=$(O)/scenarios/%.o)

# The parts of server_stack.sh, which runs the machine's own servers.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
STACK := $(O)/stack
PROGRAMS += $(addprefix $(STACK)/,app latencies slow_nginx.so paced_client.so nginx.conf \
	servers.sh cluster.tar.zst)

$(STACK)/app: ../scenarios/stack/app.c $(SCENARIOS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -isystem /usr/include/postgresql $(CFLAGS) -o $@ $^ -lhiredis -lpq

$(STACK)/latencies: ../scenarios/stack/latencies.c $(SCENARIOS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -o $@ $^

$(STACK)/%.so: ../scenarios/stack/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

$(STACK)/nginx.conf $(STACK)/servers.sh: $(STACK)/%: ../scenarios/stack/%
	install -D -m 644 $< $@

$(STACK)/cluster.tar.zst: ../scenarios/stack/make-cluster
	@mkdir -p $(@D)
	$< $@
endif
