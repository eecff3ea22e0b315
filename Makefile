# SPDX-License-Identifier: GPL-2.0
# Documentation/getting-started.rst and testing.rst describe the targets.

MAKEFLAGS += --no-print-directory

cache := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sketch
KDIR ?= $(firstword $(realpath /lib/modules/$(shell uname -r)/build $(cache)/kernel/6.12/build))

suites := test test-more test-stress test-matrix test-system test-all

.PHONY: all module user install uninstall deb dist setup demo bench bench-all lint clean $(suites)

all: module user

module:
	$(if $(KDIR),,$(error no kernel headers found: install those of the running kernel, \
		pass KDIR=<kernel build folder>, or run scripts/setup to build for a guest))
	$(if $(wildcard $(KDIR)/Makefile),,$(error KDIR=$(KDIR) is not a kernel build folder))
	$(MAKE) -C $(KDIR) M=$(CURDIR)/kmod modules

user:
	$(MAKE) -C user

install: user
install uninstall:
	@PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' scripts/package/install $@

deb dist:
	@scripts/package/build $@

setup:
	@scripts/debian-release >/dev/null
	@scripts/setup

demo: setup
	@scripts/vm -- scripts/guest/demo

$(suites): setup
	@scripts/run-suite $@

# ON=metal loads the module into the running kernel, so the environment cannot ask for it.
bench_on := $(if $(filter command line,$(origin ON)),$(ON),guest)

ifeq ($(bench_on),guest)
bench: setup
	@tests/bench/run $(BENCH)
else ifeq ($(bench_on),metal)
bench: $(if $(SKETCH_KO),,module)
	@tests/bench/metal --load '$(or $(SKETCH_KO),kmod/sketch.ko)' --kdir '$(KDIR)' $(BENCH)
else
bench:
	$(error ON is guest or metal, not '$(ON)')
endif

bench-all: setup
	@tests/bench/run all

lint: setup
	@scripts/lint

clean:
	rm -rf .build user/sketch
	find $(wildcard kmod user) -type f \( -name '*.[oda]' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name Module.symvers \
		-o -name modules.order -o -name 'generated-*.h' \) -delete
