// SPDX-License-Identifier: GPL-2.0
/* An applet asks a display server for one small thing at a time, on a desktop with other life. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flows.h"

#define REQUEST_SIZE	16
#define BATCH		256
#define BATCHES		4
#define ANY_CPU		(-1)

enum { APPLET, CLOCK, CLIENTS };

static int served[CLIENTS], display[CLIENTS];
static int shared_cpu;
static long drawing_ns, resting_ns, period_ns;
static struct link journal;

/* On a busy host, waking another CPU of a guest can take milliseconds. */
static void take_seat(void)
{
	if (shared_cpu != ANY_CPU)
		pin(shared_cpu);
}

/* A byte answers each request. */
static void serve_display(struct scene *scene, int index)
{
	struct pollfd clients[] = { { served[APPLET], POLLIN, 0 }, { served[CLOCK], POLLIN, 0 } };
	char requests[BATCH * REQUEST_SIZE];

	take_seat();
	while (poll(clients, CLIENTS, -1) > 0) {
		for (int i = 0; i < CLIENTS; i++) {
			ssize_t size = clients[i].revents ?
				       read(served[i], requests, sizeof(requests)) : 0;

			if (size > 0)
				send_all(served[i], requests, size / REQUEST_SIZE);
		}
	}
	err(1, "poll");
}

static int ask(int client, int count)
{
	static char requests[BATCH * REQUEST_SIZE];

	send_all(display[client], requests, (size_t)count * REQUEST_SIZE);
	receive_all(display[client], requests, count);
	return count;
}

static void redraw(struct scene *scene, int index)
{
	take_seat();
	for (;; nap(resting_ns)) {
		long end = now_ns() + drawing_ns;

		while (scene->variant == FAULT && now_ns() < end)
			scene->operations += ask(APPLET, 1);
		for (int i = 0; scene->variant != FAULT && i < BATCHES; i++)
			scene->operations += ask(APPLET, BATCH);
	}
}

static void tick(struct scene *scene, int index)
{
	for (;; nap(period_ns))
		ask(CLOCK, 1);
}

static void watch_file(struct scene *scene, int index)
{
	struct stat status;

	for (;; nap(period_ns))
		stat("/proc/uptime", &status);
}

static void write_journal(struct scene *scene, int index)
{
	for (;; nap(period_ns))
		send_all(journal.to, "", 1);
}

static void read_journal(struct scene *scene, int index)
{
	char entry;

	for (;;)
		receive_all(journal.from, &entry, 1);
}

static void do_errands(struct scene *scene, int index)
{
	for (;; nap(draw(50 * MS, 600 * MS)))
		for (int i = draw(20, 60); i--;)
			close(open("/dev/null", O_RDONLY));
}

static void spawn_every(struct scene *scene, long least_ns, long most_ns, role_fn *role)
{
	period_ns = draw(least_ns, most_ns);
	spawn(scene, scene->away, draw_name(), NO_INDEX, role);
}

static void connect_locally(int client)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
		err(1, "socketpair");
	display[client] = pair[0];
	served[client] = pair[1];
}

/* The applet is connected already. */
static void stage_desktop(struct scene *scene)
{
	const char *applet = draw_name(), *server = draw_name();

	connect_locally(CLOCK);
	journal = make_link();
	expect(scene, "chatter", applet);
	EXPECT(scene, victim, "%s", server);
	EXPECT(scene, evidence[0], "%s", applet);
	EXPECT(scene, evidence[1], "%s", server);
	spawn(scene, scene->home, server, NO_INDEX, serve_display);
	spawn(scene, scene->home, applet, NO_INDEX, redraw);
	spawn_every(scene, 40 * MS, 90 * MS, tick);
	spawn_every(scene, 5 * MS, 10 * MS, watch_file);
	spawn_every(scene, 15 * MS, 30 * MS, write_journal);
	spawn(scene, scene->away, draw_name(), NO_INDEX, read_journal);
	spawn(scene, scene->away, draw_name(), NO_INDEX, do_errands);
}

static void stage_bursts(struct scene *scene)
{
	drawing_ns = draw(150 * MS, 250 * MS);
	resting_ns = draw(200 * MS, 400 * MS);
	shared_cpu = draw(0, 1) ? ANY_CPU : draw(0, online_cpus() - 1);
	connect_locally(APPLET);
	stage_desktop(scene);
}

/* With no pause, the flood is in every window, as the background is. */
static void stage_steady(struct scene *scene)
{
	shared_cpu = draw(0, online_cpus() - 1);
	drawing_ns = SECOND;
	resting_ns = scene->variant == FAULT ? 0 : 100 * MS;
	EXPECT(scene, object, "tcp:%d", connect_over_tcp(&display[APPLET], &served[APPLET]));
	stage_desktop(scene);
}

/* "run" records the one whose name ends in "-traced" with --events. */
const struct incident chatter_incidents[] = {
	{ "chatter", stage_bursts, 0.2, { { &timeslices, 1 }, { &timeslice_rate, 600 } } },
	{ "chatter-traced", stage_bursts, 0.2, { { &timeslices, 1 }, { &timeslice_rate, 600 } } },
	{ "chatter-steady", stage_steady, 0.2, { { &timeslices, 1 }, { &timeslice_rate, 1500 } } },
	{}
};
