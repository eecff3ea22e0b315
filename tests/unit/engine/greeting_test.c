// SPDX-License-Identifier: GPL-2.0
/* Servers that speak first, as MySQL and SMTP do, in every order that the calls can return. */
#include "audit.h"

#define REQUESTS	3

/*
 * The steps are connect, accept and greet. With A, one thread accepts and another greets.
 * With r, the server is remote.
 */
static const char *const orders[] = { "cag", "acg", "agc", "cAg", "Acg", "Agc", "cr" };

static void open_and_greet(struct link *link, const char *order, struct task *client,
			   struct task *server)
{
	if (strchr(order, 'r'))
		open_remote(link);
	else
		open_link(link, SKETCH_KIND_TCP);
	for (; *order; order++) {
		elapse(US);
		if (*order == 'c')
			connect_end(client, &link->client);
		else if (*order == 'g')
			put(server, &link->server, 100);
		else if (*order == 'r')
			arrive(&link->client, 100);
		else
			accept_end(*order == 'a' ? server : spawn(STORE), &link->server);
	}
	/* A header, and then its body. */
	get(client, &link->client, 4);
	get(client, &link->client, 96);
}

static void ask(struct link *link, struct task *client, struct task *server)
{
	elapse(US);
	put(client, &link->client, 100);
	elapse(US);
	if (link->client.ref.flags & SKE_REF_LOCAL) {
		get(server, &link->server, 100);
		elapse(US);
		put(server, &link->server, 100);
	} else {
		arrive(&link->client, 100);
	}
	elapse(US);
	get(client, &link->client, 100);
}

/* Counts the sketches that start in tier @root and reach the server. */
static u32 count_calls(u16 root)
{
	u32 i, stage, calls = 0;

	for (i = 0; i < machine.nr_results; i++) {
		const struct sketch_sketch *sketch = &results[i].sketch;

		for (stage = 1; sketch->stages[0].tier == root && stage < sketch->nr_stages; stage++)
			calls += sketch->stages[stage].tier == BACK ||
				 sketch->stages[stage].tier == SKETCH_TIER_REMOTE;
	}
	return calls;
}

static void reboot(void)
{
	halt();
	boot((struct setup){});
}

static void each_request_after_a_greeting_is_a_sketch(void **state)
{
	u32 i, request;

	for (i = 0; i < ARRAY_SIZE(orders); i++, reboot()) {
		struct task *client = spawn(CLIENT), *server = spawn(BACK);
		struct link link;

		open_and_greet(&link, orders[i], client, server);
		for (request = 0; request < REQUESTS; request++)
			ask(&link, client, server);
		stop();
		if (count_calls(CLIENT) != REQUESTS)
			fail_msg("%s: %u sketches", orders[i], count_calls(CLIENT));
	}
}

static void a_greeting_leaves_a_caller_in_its_request(void **state)
{
	u32 i, request;

	for (i = 0; i < ARRAY_SIZE(orders); i++, reboot()) {
		struct task *client = spawn(CLIENT), *front = spawn(FRONT), *server = spawn(BACK);
		struct link outer, link;

		open_link(&outer, SKETCH_KIND_TCP);
		put(client, &outer.client, 100);
		get(front, &outer.server, 100);
		open_and_greet(&link, orders[i], front, server);
		for (request = 0; request < REQUESTS; request++)
			ask(&link, front, server);
		put(front, &outer.server, 100);
		get(client, &outer.client, 100);
		stop();
		if (count_calls(CLIENT) != 1 || count_calls(FRONT))
			fail_msg("%s: %u sketches of the client, and %u of the caller", orders[i],
				 count_calls(CLIENT), count_calls(FRONT));
	}
}

/* Only a call on the same connection shows that the data was a greeting. */
static void a_pushed_message_is_still_a_job(void **state)
{
	struct task *consumer = spawn(FRONT), *server = spawn(BACK);
	struct link feed, link;
	u32 request;

	open_remote(&feed);
	open_link(&link, SKETCH_KIND_TCP);
	connect_end(consumer, &feed.client);
	arrive(&feed.client, 100);
	get(consumer, &feed.client, 100);
	for (request = 0; request < REQUESTS; request++)
		ask(&link, consumer, server);
	stop();
	assert_int_equal(count_calls(FRONT), 1);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(each_request_after_a_greeting_is_a_sketch),
		TEST(a_greeting_leaves_a_caller_in_its_request),
		TEST(a_pushed_message_is_still_a_job),
	};

	return cmocka_run_group_tests_name("greetings", tests, NULL, NULL);
}
