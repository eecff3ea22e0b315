// SPDX-License-Identifier: GPL-2.0
/* "show --every" on a terminal: the keys, the signals and the sampling. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "lib/process.h"
#include "record/live.h"
#include "show/show.h"

/* The other screen, with no cursor and no wrapping; and back. */
#define ENTER	"\033[?1049h\033[?25l\033[?7l"
#define LEAVE	"\033[?7h\033[?25h\033[?1049l"

struct view {
	struct show *shown;	/* NULL before the first sample */
	int signals, events;	/* the second is readable after a signal or a key */
	struct termios modes;
	bool has_keys, entered, ending;
};

static void draw(const struct view *view)
{
	struct winsize size = {};
	char *text = NULL, *rest;
	size_t length;
	FILE *lines = must_have(open_memstream(&text, &length));

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	size.ws_row = size.ws_row ?: 24;
	print_screen(lines, view->shown, size.ws_col ?: 80, size.ws_row);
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

static void handle_events(struct view *view)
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
		handle_events(view);
	}
	if (end != LIVE_FAILED && live_finish(live, error))
		end = LIVE_FAILED;
	live_close(live);
	return end == LIVE_FAILED ? -1 : 0;
}

static void free_shown(struct show *show)
{
	struct model *model = show ? show->model : NULL;

	if (!model)
		return;
	show_free(show);
	input_free(model);
}

static int refresh(struct view *view, __u64 shape, __u64 ns, struct error *error)
{
	struct model *model = model_new(capture_new(), (struct focus){});
	struct show *show = show_new(model, (struct query){ .shape = shape });
	int result;

	model_observe(model, (struct observer){ .needs = MODEL_WAITS });
	result = sample(view, model->capture, ns, error);
	model_finish(model);
	result = result ?: show_finish(show, error);
	free_shown(view->shown);
	view->shown = show;
	if (!result && !view->ending)
		draw(view);
	return result ?: ferror(stdout) ? fail(error, STATUS_INPUT, "cannot write the output") : 0;
}

static int open_events(struct view *view, struct error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };

	view->signals = signals_open_for(SIGNALS(SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP,
						 SIGWINCH), error);
	view->events = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(view->events, EPOLL_CTL_ADD, view->signals, &readable))
		return fail_errno(error, "wait for", "signals");
	return 0;
}

int run_live_view(__u64 shape, __u64 every_ns, __u64 duration_ns, struct error *error)
{
	__u64 left_ns = duration_ns ?: LIVE_FOREVER;
	struct view view = {};
	int result = open_events(&view, error);

	/* A screen goes out in one write, so that it does not flicker. */
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
	while (left_ns && !result && !view.ending) {
		__u64 ns = min(left_ns, every_ns);

		result = refresh(&view, shape, ns, error);
		left_ns -= ns;
	}
	leave(&view);
	/* Nobody was there to end it, so the last screen is still unread. */
	if (!result && !view.ending)
		print_screen(stdout, view.shown, 80, 24);
	free_shown(view.shown);
	close(view.events);
	close(view.signals);
	return result;
}
