# SPDX-License-Identifier: GPL-2.0
# For the Makefile of a folder beside tests/scenarios, which sets O and CFLAGS.

INCIDENTS := ../scenarios/incidents
INCIDENT_OBJECTS := $(patsubst ../scenarios/%.c,$(O)/%.o,$(wildcard $(INCIDENTS)/*.c))

.PHONY: incidents
all: incidents
incidents: $(addprefix $(O)/incidents/,incident contend.py nginx.conf Contend.class)

$(O)/incidents/%.o: $(INCIDENTS)/%.c $(wildcard $(INCIDENTS)/*.h) ../scenarios/loopback.h
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# Static, so that no actor waits for a library's pages to come from the machine.
$(O)/incidents/incident: $(INCIDENT_OBJECTS)
	$(CC) $(CFLAGS) -static -pthread -o $@ $^

$(O)/incidents/contend.py $(O)/incidents/nginx.conf: $(O)/incidents/%: $(INCIDENTS)/%
	install -D -m 644 $< $@

# Inline concatenation spares the guest seconds of start-up.
$(O)/incidents/Contend.class: $(INCIDENTS)/Contend.java
	/usr/bin/javac --release 11 -XDstringConcat=inline -d $(@D) $<
