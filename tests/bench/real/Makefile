# SPDX-License-Identifier: GPL-2.0
# The services, the clients, the scorer and the replay of the bench of real software, built into O.

top := ../../..
O ?= $(top)/.build/user-x86_64/real
CFLAGS ?= -O2 -g

include $(top)/user/sources.mk

flags := $(CFLAGS) $(warnings) -D_GNU_SOURCE
library_sources := $(patsubst $(top)/%,%,$(wildcard $(addprefix $(top)/,user/lib/*.c \
	user/capture/*.c kmod/export/text.c kmod/engine/*.c)))
objects_of = $(1:%.c=$(O)/obj/%.o)

.PHONY: all tools musl
all: tools musl $(addprefix $(O)/,uring bank front-go Front.class cluster.tar.zst)
tools: $(O)/score $(O)/replay
musl: $(O)/load $(O)/threaded

$(O)/obj/%.o: $(top)/%.c
	@mkdir -p $(@D)
	$(CC) $(reader_cflags) $(warnings) $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

$(O)/library.a: $(call objects_of,$(library_sources))
	$(RM) $@
	$(AR) rcs $@ $^

$(O)/score: $(call objects_of,$(addprefix tests/bench/real/,score_main.c score.c logs.c))
$(O)/replay: $(call objects_of,$(addprefix tests/replay/,main.c replay.c apply.c))
$(O)/score $(O)/replay: $(O)/library.a
	$(CC) $(CFLAGS) -o $@ $(filter %.o,$^) $(O)/library.a $(reader_libs)

$(O)/load: load.c http.c http.h
	$(CC) $(flags) -static -pthread -o $@ $(filter %.c,$^)

$(O)/threaded: services/threaded.c http.c http.h
	musl-gcc $(flags) -static -o $@ $(filter %.c,$^)

$(O)/uring: LDLIBS := -luring
$(O)/uring $(O)/bank: $(O)/%: services/%.c http.c http.h
	$(CC) $(flags) -pthread -o $@ $(filter %.c,$^) $(LDLIBS)

$(O)/front-go: services/front.go
	CGO_ENABLED=0 go build -o $@ $<

$(O)/Front.class: services/Front.java
	javac --release 17 -d $(O) $<

$(O)/cluster.tar.zst: ../../scenarios/stack/make-cluster
	$< $@

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
