// SPDX-License-Identifier: GPL-2.0
#include "report/assets.h"

/* Only main.js does anything when it is read, so the order of the others is free. */
#define SCRIPTS \
	"words,dom,states,route,findings,shapes,hosts,waterfall,clusters,heat,waits," \
	"lanes,paint,timeline,flame,use,sched,coverage,diff,main"

__asm__(".pushsection .rodata\n"
	".globl report_style, report_script\n"
	"report_style:\n"
	".incbin \"report/page/style.css\"\n"
	".byte 0\n"
	"report_script:\n"
	".irp name," SCRIPTS "\n"
	".incbin \"report/page/\\name\\().js\"\n"
	".endr\n"
	".byte 0\n"
	".popsection");
