// SPDX-License-Identifier: GPL-2.0
/* A simulated event loop with mixed endpoints. The simulation knows whose each call is. */
#include "audit.h"

#define MAX_CLIENTS	64
#define MAX_CALLS	3
#define BACK_ENDS	3
#define CONNECTIONS	(BACK_ENDS * MAX_CLIENTS * 2)
#define REQUESTS	600
#define BYTES		100
#define FRONT_PID	200

enum { MONITOR = STORE + 1 };

/* When the loop acts on what it has read. */
enum style {
	AT_ONCE,
	AFTER_READING,		/* all that is ready, and in that order */
	AFTER_POLLING,		/* again, and in that order */
	IN_ANY_ORDER,		/* after reading */
	BY_GOROUTINE,		/* in any order, but each request has a goroutine */
};

struct endpoint {
	u32 calls;
	u16 tiers[MAX_CALLS];
	bool fans_out;
};

static const struct endpoint endpoints[] = {
	{ 0 },
	{ 1, { BACK } },
	{ 2, { STORE, BACK } },
	{ 3, { STORE, STORE, STORE } },
	{ 2, { BACK, STORE }, true },
};

struct request {
	const struct endpoint *endpoint;
	u64 asked_ns, answered_ns, requests_sum;
	u32 sent, returned;
};

/* A connection to a back end, with the thread that serves it. */
struct call {
	struct link link;
	struct task *server;
	struct client *client;	/* NULL while it is free */
	u64 due_ns;		/* of the reply, until that is sent */
};

struct client {
	struct link link;
	struct task *task;
	struct request *request;
	u64 due_ns;
};

struct plan {
	enum style style;
	u32 clients, shards, pending;
	u64 work_us;		/* for each thing that the loop does */
	bool has_timer;		/* the loop also calls a monitor, of its own accord */
	bool views;
};

struct score {
	u32 exact, uncertain, unmarked;		/* in percent, the last rounded up */
};

static struct plan plan;
static struct task *loop;
static struct client clients[MAX_CLIENTS], timer;
static struct call calls[BACK_ENDS][CONNECTIONS / BACK_ENDS];
static struct request requests[REQUESTS];
static struct client *queue[MAX_CLIENTS * 2];
static u32 queued, started, finished;
static u64 seed;

static bool is_readable(const struct end *end)
{
	return end->in->written != end->in->read;
}

/* Time passes, in which the clients and the back ends do what is due. */
static void let_others_run(u64 us)
{
	elapse(us * US + random_below(&seed, US));
	for (struct client *c = clients; c < clients + plan.clients; c++) {
		if (c->request || c->due_ns > machine.now || started == REQUESTS)
			continue;
		elapse(1);
		c->request = &requests[started++];
		*c->request = (struct request) {
			.endpoint = &endpoints[random_below(&seed, ARRAY_SIZE(endpoints))],
			.asked_ns = machine.now, .requests_sum = machine.now,
		};
		put(c->task, &c->link.client, BYTES);
		await(c->task, &c->link.client);
	}
	for (u32 i = 0; i < CONNECTIONS; i++) {
		struct call *call = &calls[i % BACK_ENDS][i / BACK_ENDS];

		if (!call->due_ns || call->due_ns > machine.now)
			continue;
		call->due_ns = 0;
		put(call->server, &call->link.server, BYTES);
		await(call->server, &call->link.server);
	}
	elapse(1);
}

static void send_call(struct client *client, u16 tier)
{
	struct call *call = calls[tier - BACK];

	while (call->client)
		call++;
	if (!call->server) {
		call->server = spawn_in(tier, FRONT_PID + tier);
		open_link(&call->link, SKETCH_KIND_TCP);
		call->link.client.ref.label += tier;
		call->link.server.ref.label += tier;
	}
	let_others_run(plan.work_us);
	if (client->request)
		client->request->requests_sum += machine.now;
	call->client = client;
	call->due_ns = machine.now + SKE_MS + random_below(&seed, (tier == BACK ? 60 : 4) * SKE_MS);
	put(loop, &call->link.client, BYTES);
	get(call->server, &call->link.server, BYTES);
}

static void become(const struct client *client)
{
	if (plan.style == BY_GOROUTINE)
		loop->t.activity.goroutine = client == &timer ? ~0U : client - clients + 1;
}

static void act_for(struct client *client)
{
	struct request *request = client->request;

	become(client);
	if (request->sent < request->endpoint->calls) {
		do {
			send_call(client, request->endpoint->tiers[request->sent++]);
		} while (request->endpoint->fans_out && request->sent < request->endpoint->calls);
		return;
	}
	let_others_run(plan.work_us);
	put(loop, &client->link.server, BYTES);
	get(client->task, &client->link.client, BYTES);
	request->answered_ns = machine.now;
	client->request = NULL;
	client->due_ns = machine.now + random_below(&seed, 5 * SKE_MS);
	finished++;
}

static void act_on_queue(void)
{
	for (u32 i = 0; i < queued; i++) {
		u32 next = i + (plan.style >= IN_ANY_ORDER ? random_below(&seed, queued - i) : 0);

		swap(queue[i], queue[next]);
		act_for(queue[i]);
	}
	queued = 0;
}

static void read_for(struct client *client, struct end *end, bool is_result)
{
	become(client);
	elapse(5 * US);
	get(loop, end, BYTES);
	if (client == &timer || (is_result && ++client->request->returned < client->request->sent))
		return;
	queue[queued++] = client;
	if (plan.style == AT_ONCE)
		act_on_queue();
}

static void turn(void)
{
	bool was_ready[CONNECTIONS], had_request[MAX_CLIENTS];

	idle(loop, SKE_OP_POLL);
	let_others_run(queued ? 1 : 300);
	interrupt(loop, SKE_FROM_INTERRUPT, 0);
	run(loop);
	for (u32 i = 0; i < CONNECTIONS; i++)
		was_ready[i] = calls[i % BACK_ENDS][i / BACK_ENDS].client &&
			       !calls[i % BACK_ENDS][i / BACK_ENDS].due_ns;
	for (u32 i = 0; i < plan.clients; i++)
		had_request[i] = is_readable(&clients[i].link.server);
	act_on_queue();
	for (u32 i = 0; i < CONNECTIONS; i++) {
		struct call *call = &calls[i % BACK_ENDS][i / BACK_ENDS];
		struct client *client = call->client;

		if (i < plan.clients && had_request[i])
			read_for(&clients[i], &clients[i].link.server, false);
		if (!was_ready[i])
			continue;
		call->client = NULL;
		read_for(client, &call->link.client, true);
	}
	if (plan.style != AFTER_POLLING)
		act_on_queue();
	if (plan.has_timer && timer.due_ns <= machine.now) {
		timer.due_ns = machine.now + 100 * SKE_MS;
		become(&timer);
		send_call(&timer, MONITOR);
	}
}

static struct score score(void)
{
	struct score score = {};

	for (const struct request *request = requests; request < requests + REQUESTS; request++) {
		const struct result *result = result_at(request->asked_ns);
		bool is_exact = result->requests_sum == request->requests_sum;
		bool is_uncertain = result->sketch.header.flags & SKETCH_UNCERTAIN;

		/* However it is linked, a request keeps its own latency. */
		assert_false(result->sketch.header.flags & SKETCH_NO_SAMPLE);
		assert_int_equal(result->sketch.latency_ns,
				 request->answered_ns - request->asked_ns);
		score.exact += is_exact;
		score.uncertain += is_uncertain;
		score.unmarked += !is_exact && !is_uncertain;
	}
	print_message(
		"# style %d, %u clients: of %d, %u are exact, %u uncertain, and %u wrong and not marked\n",
		plan.style, plan.clients, REQUESTS, score.exact, score.uncertain, score.unmarked);
	return (struct score) {
		score.exact * 100 / REQUESTS, score.uncertain * 100 / REQUESTS,
		(score.unmarked * 100 + REQUESTS - 1) / REQUESTS,
	};
}

static struct score serve(struct plan chosen)
{
	u64 next_tick = 0;

	plan = chosen;
	boot((struct setup){ .shards = plan.shards, .pending = plan.pending ?: 4096 });
	seed = plan.style * 1000 + plan.clients;
	started = 0;
	finished = 0;
	timer = (struct client){};
	memset(calls, 0, sizeof(calls));
	loop = spawn_in(FRONT, FRONT_PID);
	for (u32 i = 0; i < plan.clients; i++) {
		clients[i] = (struct client){ .task = spawn(CLIENT) };
		open_link(&clients[i].link, SKETCH_KIND_TCP);
	}
	while (finished < REQUESTS) {
		turn();
		if (machine.now < next_tick)
			continue;
		next_tick = machine.now + TICK_NS;
		tick();
		if (plan.views)
			view();
	}
	stop();
	return score();
}

static void expect_linked(struct plan chosen, u32 least_exact)
{
	struct score got = serve(chosen);

	assert_in_range(got.exact, least_exact, 100);
	assert_in_range(got.unmarked, 0, 1);
}

static void a_loop_that_acts_at_once_is_linked(void **state)
{
	expect_linked((struct plan){ AT_ONCE, .clients = 16, .work_us = 200 }, 99);
	expect_linked((struct plan){ AT_ONCE, .clients = 64, .work_us = 200 }, 97);
	assert_int_not_equal(counter(SKE_LINKS_INFERRED), 0);
}

static void a_loop_that_reads_first_is_linked(void **state)
{
	expect_linked((struct plan){ AFTER_READING, .clients = 16, .work_us = 200 }, 95);
	expect_linked((struct plan){ AFTER_READING, .clients = 64, .work_us = 200 }, 90);
}

static void a_loop_that_polls_before_it_acts_is_linked(void **state)
{
	expect_linked((struct plan){ AFTER_POLLING, .clients = 16, .work_us = 200 }, 95);
	expect_linked((struct plan){ AFTER_POLLING, .clients = 64, .work_us = 100 }, 90);
}

static void goroutines_are_seen_in_any_order(void **state)
{
	expect_linked((struct plan){ BY_GOROUTINE, .clients = 16, .work_us = 200 }, 99);
	expect_linked(
		(struct plan){ BY_GOROUTINE, .clients = 64, .work_us = 1000, .has_timer = true },
		97);
	assert_in_range(counter(SKE_LINKS_SEEN), REQUESTS, ~0U);
}

static void a_timers_calls_go_to_no_request(void **state)
{
	expect_linked((struct plan){ AT_ONCE, .clients = 16, .work_us = 200, .has_timer = true },
		      95);
	expect_linked(
		(struct plan){ AFTER_READING, .clients = 16, .work_us = 200, .has_timer = true },
		90);
}

static void a_loop_with_no_order_is_marked(void **state)
{
	expect_linked((struct plan){ IN_ANY_ORDER, .clients = 16, .work_us = 200 }, 0);
	expect_linked((struct plan){ IN_ANY_ORDER, .clients = 64, .work_us = 1000 }, 0);
	assert_int_not_equal(counter(SKE_LINKS_GUESSED), 0);
}

static void a_saturated_loop_is_linked_or_marked(void **state)
{
	expect_linked((struct plan){ AFTER_READING, .clients = 16, .work_us = 3000 }, 0);
	expect_linked((struct plan){ AFTER_READING, .clients = 64, .work_us = 1000 }, 0);
	expect_linked((struct plan){ AFTER_POLLING, .clients = 16, .work_us = 3000 }, 0);
	expect_linked((struct plan){ AFTER_POLLING, .clients = 64, .work_us = 1000 }, 0);
}

static void calls_are_grafted_across_shards(void **state)
{
	expect_linked((struct plan){ AT_ONCE, .clients = 16, .work_us = 200, .shards = 4 }, 99);
}

static void views_change_no_link(void **state)
{
	struct plan quiet = { AFTER_READING, .clients = 16, .work_us = 200 }, watched = quiet;
	struct score expected = serve(quiet), got;

	watched.views = true;
	got = serve(watched);
	assert_memory_equal(&got, &expected, sizeof(got));
}

/*
 * Its first call is its own, since it has only one request then. The linker knows
 * nothing of it yet.
 */
static void the_first_burst_of_a_proxy_is_linked(void **state)
{
	for (u32 first_back = 0; first_back < 3; first_back++) {
		struct link ins[3], outs[3];
		struct task *askers[3], *servers[3];
		u64 asked_ns[3], sums[3];

		boot((struct setup){});
		loop = spawn_in(FRONT, FRONT_PID);
		for (u32 i = 0; i < 3; i++) {
			askers[i] = spawn(CLIENT);
			servers[i] = spawn(BACK);
			open_link(&ins[i], SKETCH_KIND_TCP);
			open_link(&outs[i], SKETCH_KIND_TCP);
			asked_ns[i] = machine.now;
			put(askers[i], &ins[i].client, BYTES);
			elapse(10 * US);
			get(loop, &ins[i].server, BYTES);
			elapse(10 * US);
			sums[i] = asked_ns[i] + machine.now;
			put(loop, &outs[i].client, BYTES);
			get(servers[i], &outs[i].server, BYTES);
			elapse(10 * US);
		}
		for (u32 n = 0; n < 3; n++) {
			u32 i = (first_back + n) % 3;

			put(servers[i], &outs[i].server, BYTES);
			elapse(10 * US);
			get(loop, &outs[i].client, BYTES);
			elapse(10 * US);
			put(loop, &ins[i].server, BYTES);
			get(askers[i], &ins[i].client, BYTES);
		}
		stop();
		for (u32 i = 0; i < 3; i++) {
			assert_int_equal(result_at(asked_ns[i])->requests_sum, sums[i]);
			assert_false(result_at(asked_ns[i])->sketch.header.flags &
				     SKETCH_UNCERTAIN);
		}
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(a_loop_that_acts_at_once_is_linked),
		TEST(a_loop_that_reads_first_is_linked),
		TEST(a_loop_that_polls_before_it_acts_is_linked),
		TEST(goroutines_are_seen_in_any_order),
		TEST(a_timers_calls_go_to_no_request),
		TEST(a_loop_with_no_order_is_marked),
		TEST(a_saturated_loop_is_linked_or_marked),
		TEST(calls_are_grafted_across_shards),
		TEST(views_change_no_link),
		TEST(the_first_burst_of_a_proxy_is_linked),
	};

	return cmocka_run_group_tests_name("linker", tests, NULL, NULL);
}
