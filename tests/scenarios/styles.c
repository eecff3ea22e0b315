// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "crew.h"
#include "servers.h"
#include "styles.h"
#include "truth.h"

/* So that a run has both fresh and kept-alive connections. */
#define REQUESTS_PER_CONNECTION 16

const struct style styles[] = {
	{ .name = "process", .front = serve_by_process },
	{ .name = "thread", .front = serve_by_thread },
	{ .name = "pool", .front = serve_by_pool },
	{ .name = "epoll", .front = serve_by_event_loop },
	{ .name = "proxy", .front = serve_by_proxy, .back = serve_by_thread, .nr_back_ends = 1 },
	{ .name = "fanout", .front = serve_by_thread, .back = serve_by_event_loop,
	  .nr_back_ends = 3 },
	{}
};

struct load {
	struct service service;
	unsigned int clients;
	unsigned int requests_each;
	atomic_uint gate;
};

const struct style *style_find(const char *name)
{
	for (const struct style *style = styles; style->name; style++)
		if (!strcmp(style->name, name))
			return style;
	errx(2, "no style is called '%s'", name);
}

static void *client(void *arg)
{
	struct load *load = arg;
	unsigned int left = load->requests_each;

	crew_meet(&load->gate, load->clients);
	while (left) {
		int fd = wire_connect(&load->service);

		for (int i = 0; i < REQUESTS_PER_CONNECTION && left; i++, left--) {
			uint32_t request = truth_new_request();

			wire_send(fd, request);
			wire_expect(fd, request);
		}
		close(fd);
	}
	return NULL;
}

static void run_clients(void *arg)
{
	struct load *load = arg;

	for (unsigned int i = 0; i < load->clients; i++)
		crew_thread(client, load);
	pthread_exit(NULL);
}

static struct service start_server(const char *name, void (*body)(void *), struct server *server)
{
	server->service = wire_listen(0);
	crew_process(name, body, server);
	close(server->service.listener);
	return server->service;
}

struct score style_run(const struct style *style, unsigned int clients, unsigned int requests,
		       unsigned int explain)
{
	static const char *const back_names[MAX_BACK_ENDS] = { "store", "cache", "search" };
	struct load load = {
		.clients = clients,
		.requests_each = (requests + clients - 1) / clients,
	};
	struct server front = { .nr_back_ends = style->nr_back_ends }, back = {};
	struct recording rec;
	struct score score;

	truth_reset();
	recording_start(&rec);
	for (int i = 0; i < style->nr_back_ends; i++)
		front.back_ends[i] = start_server(back_names[i], style->back, &back);
	load.service = start_server(style->name, style->front, &front);
	crew_join(crew_process("client", run_clients, &load));
	crew_dismiss();
	recording_finish(&rec);
	score = score_recording(&rec, explain);
	recording_free(&rec);
	return score;
}

bool style_meets_limits(const struct score *score)
{
	return score->mixed * 1000ULL < score->sketches &&
	       score->exact * 100ULL >= score->requests * 99ULL;
}
