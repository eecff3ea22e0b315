// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "clusters/levels.h"
#include "lib/text.h"
#include "model/requests.h"

static const char *const incidental[] = {
	"futex", "futex_time64", "futex_wait", "futex_waitv", "futex_wake", "sched_yield",
	"epoll_wait", "epoll_pwait", "epoll_pwait2", "epoll_ctl", "poll", "ppoll", "select",
	"pselect6", "signal", "rt_sigreturn", "restart_syscall", "clock_gettime", "gettimeofday",
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "[other]", NULL
};

void classify_events(struct event_classes *classes, const struct capture *capture)
{
	for (unsigned int i = 0; i < CAPTURE_EVENTS; i++) {
		const char *name = capture->events[i].name;

		classes->of[i] = is_scheduler_event(name)   ? EVENT_SCHEDULER :
				 is_among(name, incidental) ? EVENT_INCIDENTAL :
				 !strcmp(name, "fault")	    ? EVENT_FAULT : EVENT_WORK;
	}
}

unsigned int count_level(enum event_class class, unsigned int count)
{
	switch (class) {
	case EVENT_WORK:
		/* One level a call at first. To make a call at all is other work than not to. */
		return count ? 1 + level_of(count, 12) : 0;
	case EVENT_INCIDENTAL:
		return level_of(count, 64);
	case EVENT_FAULT:
		return level_of(count, 256);
	default:
		return 0;
	}
}
