# SPDX-License-Identifier: GPL-2.0
all: $(O)/ab/service

$(O)/ab/service: ab/service.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static -pthread -o $@ $<
