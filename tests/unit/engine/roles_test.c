// SPDX-License-Identifier: GPL-2.0
/* Tracing stops, and resumes, at each step of an exchange that has no roles of its own. */
#include "audit.h"

#define EXCHANGES	5

enum step { ASK, TAKE, ANSWER, HEAR, STEPS };

static struct task *client, *server;
static struct link links[2];

static void begin(enum sketch_kind kind)
{
	boot((struct setup){});
	client = spawn(CLIENT);
	server = spawn(FRONT);
	open_link(&links[0], kind);
	open_link(&links[1], kind);
}

static struct end *end_for(enum step step)
{
	/* Pipes need a second link for the way back. */
	if (step >= ANSWER && links[0].client.ref.kind == SKETCH_KIND_PIPE)
		return step == ANSWER ? &links[1].client : &links[1].server;
	return step == ASK || step == HEAR ? &links[0].client : &links[0].server;
}

static void play(enum step step, bool seen)
{
	struct task *task = step == ASK || step == HEAR ? client : server;
	struct end *end = end_for(step);

	elapse(US);
	if (step == ASK || step == ANSWER) {
		if (seen)
			put(task, end, 1);
		else
			end->out->written++;
	} else if (seen) {
		get(task, end, 1);
	} else {
		end->in->read++;
	}
}

/*
 * A read that began just before the probe on entries came on is missed, though it ends later.
 * @missed is its step, after the @first that is seen, or ASK for none.
 */
static void resume_at(enum sketch_kind kind, enum step first, enum step missed)
{
	unsigned int right = 0, swapped = 0;

	begin(kind);
	client->t.role = SK_LED;
	server->t.role = SK_FOLLOWED;
	for (unsigned int i = 0; i < STEPS * (1 + EXCHANGES); i++)
		play(i % STEPS, i >= first && !(missed && i == missed));
	await(server, end_for(TAKE));
	stop();
	for (u32 i = 0; i < machine.nr_results; i++) {
		const struct sketch_sketch *sketch = &results[i].sketch;

		if ((sketch->header.flags & SKETCH_NO_SAMPLE) || sketch->nr_stages < 2)
			continue;
		swapped += sketch->stages[0].tier != CLIENT;
		right += sketch->stages[1].tier == FRONT;
	}
	assert_int_equal(swapped, 0);
	assert_int_equal(sk_thread_last_role(&client->t), SK_LED);
	assert_int_equal(sk_thread_last_role(&server->t), SK_FOLLOWED);
	if (missed)
		assert_in_range(right, EXCHANGES - 1, EXCHANGES);
	else
		assert_int_equal(right, EXCHANGES + (first == ASK));
	halt();
}

static void roles_hold_wherever_tracing_resumes(void **state)
{
	static const enum step cases[][2] = {
		{ ASK }, { TAKE }, { ANSWER }, { HEAR },
		{ ASK, TAKE }, { TAKE, HEAR }, { ANSWER, HEAR },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		resume_at(SKETCH_KIND_PIPE, cases[i][0], cases[i][1]);
		resume_at(SKETCH_KIND_UNIX, cases[i][0], cases[i][1]);
	}
}

/* The probe on entries comes off first, so a read can still be seen whose write was not. */
static void stop_at(enum sketch_kind kind, enum step unseen)
{
	begin(kind);
	for (unsigned int i = 0; i <= STEPS * EXCHANGES + unseen + 1; i++)
		play(i % STEPS, i != STEPS * EXCHANGES + unseen);
	assert_int_equal(sk_thread_last_role(&client->t), SK_LED);
	assert_int_equal(sk_thread_last_role(&server->t), SK_FOLLOWED);
	halt();
}

static void roles_hold_wherever_tracing_stops(void **state)
{
	for (enum step unseen = ASK; unseen < STEPS; unseen += 2) {
		stop_at(SKETCH_KIND_PIPE, unseen);
		stop_at(SKETCH_KIND_UNIX, unseen);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(roles_hold_wherever_tracing_resumes),
		cmocka_unit_test(roles_hold_wherever_tracing_stops),
	};

	return cmocka_run_group_tests_name("roles", tests, NULL, NULL);
}
