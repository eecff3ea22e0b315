// SPDX-License-Identifier: GPL-2.0
#include "output/report/assets.h"

#define FILE_OF(name)	".incbin \"output/report/page/" name "\"\n"
#define STRING(symbol, files) \
	__asm__(".pushsection .rodata\n.globl " symbol "\n" symbol ":\n" files ".byte 0\n.popsection")

STRING("report_style", FILE_OF("style.css"));

/* Only main.js does anything when it is read, so the order of the others is free. */
STRING("report_script",
       FILE_OF("words.js") FILE_OF("dom.js") FILE_OF("states.js") FILE_OF("route.js")
       FILE_OF("findings.js") FILE_OF("shapes.js") FILE_OF("hosts.js") FILE_OF("waterfall.js")
       FILE_OF("clusters.js") FILE_OF("heat.js") FILE_OF("waits.js") FILE_OF("lanes.js")
       FILE_OF("paint.js") FILE_OF("timeline.js") FILE_OF("flame.js") FILE_OF("use.js")
       FILE_OF("sched.js") FILE_OF("coverage.js") FILE_OF("diff.js") FILE_OF("main.js"));
