// SPDX-License-Identifier: GPL-2.0
/*
 * Tracing stops, and resumes, at each step of an exchange that has no client or server
 * by nature.
 */
#include "audit.h"

#define EXCHANGES	5

enum step { ASK, TAKE, ANSWER, HEAR, STEPS };

static struct task *client, *server;
static struct link links[2];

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

/* The exchanges are traced until a pause, which comes after the step @last. */
static void begin(enum sketch_kind kind, enum step last, enum step unseen)
{
	boot((struct setup){});
	client = spawn(CLIENT);
	server = spawn(FRONT);
	open_link(&links[0], kind);
	open_link(&links[1], kind);
	for (unsigned int i = 0; i < 2 * STEPS; i++)
		play(i % STEPS, i < STEPS || (i - STEPS <= last && i - STEPS != unseen));
	pause_tracing();
	machine.nr_results = 0;
	resume_tracing();
}

/* Ends the run. No sketch may begin at the server. Returns how many begin at the client. */
static unsigned int count_exchanges(void)
{
	unsigned int right = 0;

	await(server, end_for(TAKE));
	stop();
	for (u32 i = 0; i < machine.nr_results; i++) {
		const struct sketch_sketch *sketch = &results[i].sketch;

		if ((sketch->header.flags & SKETCH_NO_SAMPLE) || sketch->nr_stages < 2)
			continue;
		assert_int_equal(sketch->stages[0].tier, CLIENT);
		right += sketch->stages[1].tier == FRONT;
	}
	halt();
	return right;
}

/*
 * A read that began just before the probe on entries came on is missed, though it ends later.
 * @missed is its step, after the @first that is seen, or ASK for none.
 */
static void resume_at(enum step first, enum step missed)
{
	for (unsigned int i = 0; i < STEPS * (1 + EXCHANGES); i++)
		play(i % STEPS, i >= first && !(missed && i == missed));
	if (missed)
		assert_in_range(count_exchanges(), EXCHANGES - 1, EXCHANGES);
	else
		assert_int_equal(count_exchanges(), EXCHANGES + (first == ASK));
}

static void resume_everywhere(enum step last, enum step unseen)
{
	static const enum step cases[][2] = {
		{ ASK }, { TAKE }, { ANSWER }, { HEAR },
		{ ASK, TAKE }, { TAKE, HEAR }, { ANSWER, HEAR },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		begin(i % 2 ? SKETCH_KIND_UNIX : SKETCH_KIND_PIPE, last, unseen);
		resume_at(cases[i / 2][0], cases[i / 2][1]);
	}
}

static void the_direction_holds_wherever_tracing_stops_and_resumes(void **state)
{
	for (enum step last = ASK; last < STEPS; last++)
		resume_everywhere(last, STEPS);
}

/* The probe on entries comes off first, so a read can still be seen whose write was not. */
static void the_direction_holds_after_a_last_read_of_an_unseen_write(void **state)
{
	resume_everywhere(TAKE, ASK);
	resume_everywhere(HEAR, ANSWER);
}

/* The server's first read is missed, and so is the write that its second one takes. */
static void the_direction_of_pipes_holds_after_two_spoilt_exchanges(void **state)
{
	begin(SKETCH_KIND_PIPE, HEAR, STEPS);
	for (unsigned int i = 0; i < 2 * STEPS; i++)
		play(i % STEPS, i > TAKE && i != STEPS + ASK);
	resume_at(ASK, ASK);
}

/* The probe on exits comes on first. Until the other does, reads that block are seen, and no write. */
static void the_direction_holds_while_only_reads_are_seen(void **state)
{
	for (unsigned int run = 0; run < 2 * STEPS; run++) {
		begin(run / STEPS ? SKETCH_KIND_UNIX : SKETCH_KIND_PIPE, HEAR, STEPS);
		for (unsigned int i = 0; i < (21 + EXCHANGES) * STEPS; i++)
			play(i % STEPS, i >= 20 * STEPS + run % STEPS || i % STEPS == TAKE ||
					i % STEPS == HEAR);
		assert_in_range(count_exchanges(), EXCHANGES - 1, EXCHANGES + 1);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_direction_holds_wherever_tracing_stops_and_resumes),
		cmocka_unit_test(the_direction_holds_after_a_last_read_of_an_unseen_write),
		cmocka_unit_test(the_direction_of_pipes_holds_after_two_spoilt_exchanges),
		cmocka_unit_test(the_direction_holds_while_only_reads_are_seen),
	};

	return cmocka_run_group_tests_name("resume", tests, NULL, NULL);
}
