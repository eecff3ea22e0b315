// SPDX-License-Identifier: GPL-2.0
#include "lib/view.h"
#include "server_roles.h"

/* A message repeats its request's number, so that any piece of it tells which. */
#define WORDS 48

static struct {
	atomic_int warm_clients;
	atomic_int go;
	atomic_ullong round_trips_ns;
} *stage;

static void log_call(const struct role *role, uint32_t request, uint64_t began_ns)
{
	if (role->after_call)
		role->after_call(request);
	if (request && !role->untraced)
		truth_log_call(request, began_ns);
}

static void send_message(const struct role *role, struct end *end, uint32_t request)
{
	int pieces = role->pieces ?: 1;
	uint32_t words[WORDS];
	size_t size = sizeof(words) / pieces;

	for (int i = 0; i < WORDS; i++)
		words[i] = request;
	for (int i = 0; i < pieces; i++) {
		uint64_t began;

		if (i)
			sleep_ns(PIECE_GAP_NS);
		began = truth_now();
		if (MUST(end->calls->send(end, words, size)) != size)
			die("%s sent too little", role->name);
		log_call(role, request, began);
	}
}

static uint32_t receive_message(const struct role *role, struct end *end)
{
	uint32_t words[WORDS];

	for (size_t left = sizeof(words), got; left; left -= got) {
		uint64_t began = truth_now();

		got = role->read_bytes && role->read_bytes < left ? role->read_bytes : left;
		got = MUST(end->calls->receive(end, words, got));
		if (!got)
			die("%s lost its peer", role->name);
		log_call(role, words[0], began);
	}
	return words[0];
}

/* A client's request is @request; a server's comes from its link. */
static void handle(const struct role *role, uint32_t request)
{
	if (role->in)
		request = receive_message(role, role->in);
	if (role->on_request)
		role->on_request(request);
	if (role->out) {
		uint64_t began = truth_now();

		send_message(role, role->out, request);
		if (receive_message(role, role->out) != request)
			die("request %u got the wrong reply", request);
		if (!role->in)
			stage->round_trips_ns += truth_now() - began;
	}
	if (role->in)
		send_message(role, role->in, request);
}

static void play(void *arg)
{
	const struct role *role = arg;

	if (role->on_start)
		role->on_start();
	if (role->out)
		end_establish(role->out);
	if (role->in)
		end_establish(role->in);
	for (int i = 0; i < role->warm_up; i++)
		handle(role, 0);
	if (!role->in) {
		stage->warm_clients++;
		await_count(&stage->go, 1);
	}
	for (int i = 0; i < REQUESTS; i++)
		handle(role, role->in ? 0 : truth_new_request());
}

void roles_start(struct role *roles)
{
	truth_reset();
	stage = shared_alloc(sizeof(*stage));
	for (struct role *role = roles; role->name; role++) {
		role->task = task_fork(role->name, play, role);
		task_release(role->task);
	}
}

void roles_await_idle(struct role *roles)
{
	int clients = 0;

	for (struct role *role = roles; role->name; role++)
		clients += !role->in;
	await_count(&stage->warm_clients, clients);
	for (struct role *role = roles; role->name; role++)
		await_asleep(role->task->tid);
}

void roles_go(void)
{
	stage->go = 1;
}

void roles_finish(struct role *roles)
{
	for (struct role *role = roles; role->name; role++)
		task_await(role->task);
	for (struct role *role = roles; role->name; role++)
		task_join(role->task);
}

void roles_record(struct role *roles, struct recording *rec)
{
	recording_start(rec);
	roles_start(roles);
	roles_go();
	roles_finish(roles);
	recording_finish(rec);
}

uint64_t roles_round_trips_ns(void)
{
	return stage->round_trips_ns;
}

bool rebuilt_as(const struct recording *rec, const char *path, unsigned int count)
{
	struct score score = score_recording(rec, 1);
	struct view *view = view_read("sketches");
	size_t streamed = recording_count(rec, path);
	size_t viewed = view_sum(view, "count", "path=%s", path);
	bool good = score.exact == score.requests && streamed == count && viewed == count;

	if (!good) {
		note("of %u requests, %u are exact and %u unlinked; %u sketches are mixed",
		     score.requests, score.exact, score.unlinked, score.mixed);
		note("%s: %u expected, %zu in the stream, %zu in the view", path, count, streamed,
		     viewed);
		view_print(view, "background!=1");
	}
	view_free(view);
	return good;
}

bool link_is_followed(struct link *link)
{
	struct role roles[] = {
		{ .name = "server", .in = &link->server },
		{ .name = "client", .out = &link->client },
		{}
	};
	struct recording rec;
	bool good;

	roles_record(roles, &rec);
	good = rebuilt_as(&rec, "client>server", REQUESTS);
	recording_free(&rec);
	return good;
}

void linger(uint32_t request)
{
	sleep_ns(MSEC);
}

bool pairs_stay_apart(struct link red, struct link blue, void (*work)(uint32_t request))
{
	struct role roles[] = {
		{ .name = "red", .in = &red.server, .on_request = work },
		{ .name = "blue", .in = &blue.server, .on_request = work },
		{ .name = "to_red", .out = &red.client },
		{ .name = "to_blue", .out = &blue.client },
		{}
	};
	struct recording rec;
	bool good;

	roles_record(roles, &rec);
	good = rebuilt_as(&rec, "to_red>red", REQUESTS) &&
	       rebuilt_as(&rec, "to_blue>blue", REQUESTS);
	recording_free(&rec);
	return good;
}
