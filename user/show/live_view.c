// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "record/live.h"
#include "show/live_view.h"
#include "show/text_glance.h"

/* The other screen, with no cursor and no wrapping; and back. */
#define ENTER	"\033[?1049h\033[?25l\033[?7l"
#define LEAVE	"\033[?7h\033[?25h\033[?1049l"

struct view {
	struct glance *shown;
	int signals, events;	/* the second is readable after a signal or a key */
	struct termios modes;
	bool has_keys, entered, ending;
};

bool live_view_fits(const struct options *options)
{
	return options->every_ns && !options->json && isatty(STDOUT_FILENO) &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb");
}

static void draw(const struct view *view)
{
	struct winsize size = {};
	char *text = NULL, *rest;
	size_t length;
	FILE *lines = must_have(open_memstream(&text, &length));

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	size.ws_row = size.ws_row ?: 24;
	print_glance(lines, view->shown, size.ws_col ?: 80, size.ws_row);
	fclose(lines);
	rest = text;
	for (unsigned int row = 1; row <= size.ws_row; row++)
		printf("\033[%u;1H\033[K%s", row, strsep(&rest, "\n") ?: "");
	fflush(stdout);
	free(text);
}

/* A job in the background must leave the keyboard alone. */
static void enter(struct view *view)
{
	struct termios modes;

	view->has_keys = tcgetpgrp(STDIN_FILENO) == getpgrp() &&
			 !tcgetattr(STDIN_FILENO, &view->modes);
	if (view->has_keys) {
		modes = view->modes;
		modes.c_lflag &= ~(ICANON | ECHO);
		modes.c_cc[VMIN] = 0;
		modes.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
		epoll_ctl(view->events, EPOLL_CTL_ADD, STDIN_FILENO,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	}
	view->entered = true;
	fputs(ENTER, stdout);
	draw(view);
}

static void leave(struct view *view)
{
	if (!view->entered)
		return;
	view->entered = false;
	fputs(LEAVE, stdout);
	fflush(stdout);
	if (view->has_keys) {
		epoll_ctl(view->events, EPOLL_CTL_DEL, STDIN_FILENO, NULL);
		tcsetattr(STDIN_FILENO, TCSANOW, &view->modes);
	}
}

static void heed_events(struct view *view)
{
	struct signalfd_siginfo info;
	struct epoll_event events[2];
	char key;

	epoll_wait(view->events, events, ARRAY_SIZE(events), 0);
	while (view->has_keys && read(STDIN_FILENO, &key, 1) == 1)
		view->ending |= key == 'q' || key == 'Q';
	while (read(view->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGWINCH) {
			draw(view);
		} else if (info.ssi_signo == SIGTSTP) {
			leave(view);
			raise(SIGSTOP);
			enter(view);
		} else {
			view->ending = true;
		}
	}
}

static int sample(struct view *view, struct capture *capture, __u64 ns, struct error *error)
{
	struct live *live = live_open_in_full(LIVE_FOLDER, 0, error);
	__u64 deadline_ns = monotonic_ns() + ns;
	enum live_end end;

	if (!live)
		return -1;
	if (!view->entered)
		enter(view);
	end = live_begin(live, capture_sink(capture), error) ? LIVE_FAILED : LIVE_WOKEN;
	while (end == LIVE_WOKEN && !view->ending) {
		end = live_run(live, deadline_ns, view->events, error);
		heed_events(view);
	}
	if (end != LIVE_FAILED && live_finish(live, error))
		end = LIVE_FAILED;
	live_close(live);
	return end == LIVE_FAILED ? -1 : 0;
}

static int refresh(struct view *view, __u64 only_shape, __u64 ns, struct error *error)
{
	struct glance *glance = glance_new(only_shape);
	int result = sample(view, glance->capture, ns, error);

	glance_finish(glance);
	glance_free(view->shown);
	view->shown = glance;
	if (!result && !view->ending)
		draw(view);
	return result ?: ferror(stdout) ? fail(error, STATUS_INPUT, "cannot write the output") : 0;
}

static int open_events(struct view *view, struct error *error)
{
	static const int heeded[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
	struct epoll_event readable = { .events = EPOLLIN };
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(heeded); i++)
		sigaddset(&mask, heeded[i]);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	view->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	view->events = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(view->events, EPOLL_CTL_ADD, view->signals, &readable))
		return fail_errno(error, "wait for", "signals");
	return 0;
}

int run_live_view(const struct options *options, struct error *error)
{
	__u64 left_ns = options->duration_ns ?: LIVE_FOREVER;
	struct view view = {};
	int result = open_events(&view, error);

	/* A screen goes out in one write, so that it does not flicker. */
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
	while (left_ns && !result && !view.ending) {
		__u64 ns = min(left_ns, options->every_ns);

		result = refresh(&view, options->query.shape, ns, error);
		left_ns -= ns;
	}
	leave(&view);
	/* Nobody was there to end it, so the last screen is still unread. */
	if (!result && !view.ending)
		print_glance(stdout, view.shown, 80, 24);
	glance_free(view.shown);
	close(view.events);
	close(view.signals);
	return result;
}
