# SPDX-License-Identifier: GPL-2.0
# The assembler reads the page's files, so the compiler does not list them as prerequisites.

goal := $(.DEFAULT_GOAL)
$(O)/.obj/user/report/html.o: $(wildcard $(top)/user/report/page/*)
.DEFAULT_GOAL := $(goal)
