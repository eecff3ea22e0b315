# SPDX-License-Identifier: GPL-2.0
include ../scenarios/scenarios.mk

all: $(O)/accuracy

$(O)/accuracy: $(O)/scenarios/accuracy.o $(SCENARIOS)
	$(CC) $(CFLAGS) -pthread -o $@ $^
