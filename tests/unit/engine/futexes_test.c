// SPDX-License-Identifier: GPL-2.0
/* Locks and signals, told apart by how threads use them. */
#include "audit.h"

#define ADDRESS	0x7f0000001000
#define THREADS	4
#define ROUNDS	100
#define JOB_NS	(3 * SKE_MS)

static struct task *crew[THREADS];

static void hire(void)
{
	for (int i = 0; i < THREADS; i++)
		crew[i] = spawn(FRONT);
}

static u64 waits_for(u8 reason)
{
	const struct ske_edges *edges = &machine.shards[0]->edges;
	u64 count = 0;

	view();
	for (u32 i = 0; i < edges->size; i++)
		if (edges->keys[i] && edges->edges[i].kind == SKETCH_KIND_FUTEX &&
		    edges->edges[i].reason == reason)
			count += edges->edges[i].count;
	return count;
}

static void wait_as(struct task *task, u64 address, u32 value, enum ske_futex_pattern call)
{
	enter_futex_wait_as(task, address, value, call);
	block(task);
}

static void rouse(struct task *waker, u64 address, struct task *wakee)
{
	futex_wake(waker, address, wakee);
	leave(wakee, 0);
}

static void rouse_all(struct task *waker, u64 address, struct task **wakees, int count)
{
	enter_futex_wake(waker, address, SKE_OPF_MANY);
	for (int i = 0; i < count; i++)
		wake(waker, wakees[i], 0);
	leave(waker, 0);
	for (int i = 0; i < count; i++)
		leave(wakees[i], 0);
}

static void unlock(struct task *task, u64 address)
{
	enter_futex_wake(task, address, 0);
	leave(task, 0);
}

static void time_out(struct task *task)
{
	interrupt(task, SKE_FROM_TIMER, 0);
	leave(task, 0);
}

/* Each thread has the futex ADDRESS + @spread * its index. Before waking the next, it @holds. */
static void go_round(u64 spread, void (*holds)(struct task *task, u64 address))
{
	hire();
	for (int i = 1; i < THREADS; i++)
		futex_wait(crew[i], ADDRESS + spread * i, SIGNAL_VALUE);
	for (int round = 0; round < ROUNDS; round++) {
		int own = round % THREADS, next = (round + 1) % THREADS;

		holds(crew[own], ADDRESS + spread * own);
		rouse(crew[own], ADDRESS + spread * next, crew[next]);
		futex_wait(crew[own], ADDRESS + spread * own, SIGNAL_VALUE);
	}
}

static void compute(struct task *task, u64 address)
{
	elapse(JOB_NS);
}

static void sleep_on_another_futex(struct task *task, u64 address)
{
	futex_wait(task, address + 4096, SIGNAL_VALUE);
	elapse(JOB_NS);
	time_out(task);
}

static void sleep_on_the_same_futex(struct task *task, u64 address)
{
	sleep_on_another_futex(task, address - 4096);
}

static void poll_for_input(struct task *task, u64 address)
{
	idle(task, SKE_OP_POLL);
	elapse(JOB_NS);
	interrupt(task, SKE_FROM_INTERRUPT, 0);
	run(task);
}

static void turns_on_one_signal_are_a_lock(void **state)
{
	go_round(0, compute);
	assert_in_range(waits_for(SKETCH_WHY_LOCK), ROUNDS - 10, ROUNDS);
	assert_int_equal(edges_between(FRONT, FRONT, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK).object, ADDRESS);
}

static void run_goroutines(struct task *task, u64 address)
{
	task->t.activity.goroutine = 1;
	elapse(JOB_NS);
}

static void the_threads_of_goroutines_take_no_turns(void **state)
{
	go_round(64, run_goroutines);
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

static void turns_on_a_futex_each_are_a_lock(void **state)
{
	go_round(64, sleep_on_another_futex);
	assert_in_range(waits_for(SKETCH_WHY_LOCK), ROUNDS - 10, ROUNDS);
	assert_int_equal(edges_between(FRONT, FRONT, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK).object, 0);
}

/* In a pool that runs jobs on a schedule, one sleeps until the next, and hands that duty on. */
static void a_leader_that_sleeps_holds_no_lock(void **state)
{
	go_round(64, sleep_on_the_same_futex);
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

static void nor_does_one_that_polls(void **state)
{
	go_round(64, poll_for_input);
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

static void feed_pool(u64 spread, u32 value, enum ske_futex_pattern call)
{
	hire();
	for (int i = 1; i < THREADS; i++)
		wait_as(crew[i], ADDRESS + spread * i, value, call);
	for (int round = 0; round < ROUNDS; round++) {
		int i = 1 + round % (THREADS - 1);

		nap(crew[0], JOB_NS);
		rouse(crew[0], ADDRESS + spread * i, crew[i]);
		elapse(JOB_NS);
		wait_as(crew[i], ADDRESS + spread * i, value, call);
	}
}

static void an_idle_pool_is_none(void **state)
{
	feed_pool(0, SIGNAL_VALUE, SKE_LIKE_NO_LOCK);
	assert_int_equal(waits_for(SKETCH_WHY_EMPTY), ROUNDS);
}

static void nor_is_it_on_musl(void **state)
{
	feed_pool(64, MUTEX_VALUE, SKE_LIKE_NO_LOCK);
	assert_int_equal(waits_for(SKETCH_WHY_EMPTY), ROUNDS);
}

static void a_pool_that_waits_like_a_mutex_is_soon_found_out(void **state)
{
	feed_pool(0, MUTEX_VALUE, SKE_LIKE_MUTEX);
	assert_in_range(waits_for(SKETCH_WHY_LOCK), 0, 2);
}

/* As after notifyAll(): each that is woken wakes the next. */
static void a_cascade_is_none(void **state)
{
	hire();
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 1; i < THREADS; i++)
			futex_wait(crew[i], ADDRESS + 64 * i, SIGNAL_VALUE);
		nap(crew[0], JOB_NS);
		for (int i = 1; i < THREADS; i++) {
			rouse(crew[i - 1], ADDRESS + 64 * i, crew[i]);
			elapse(50 * US);
		}
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

/* The one that was woken last is the last to be done, and starts the next cascade. */
static void nor_is_a_barrier_that_cascades(void **state)
{
	hire();
	for (int round = 0, last = 0; round < ROUNDS; round++) {
		for (int i = 1; i < THREADS; i++)
			futex_wait(crew[(last + i) % THREADS], ADDRESS + 64 * ((last + i) % THREADS), 0);
		elapse(JOB_NS);
		for (int i = 1; i < THREADS; i++, elapse(50 * US)) {
			int next = (last + 1) % THREADS;

			rouse(crew[last], ADDRESS + 64 * next, crew[next]);
			last = next;
		}
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

/* As in Go's scheduler: a thread that finds work wakes the next at once, and then does it. */
static void nor_are_workers_that_wake_their_relief(void **state)
{
	hire();
	for (int i = 1; i < THREADS; i++)
		futex_wait(crew[i], ADDRESS + 64 * i, SIGNAL_VALUE);
	for (int round = 0; round < ROUNDS; round++) {
		int own = round % THREADS, next = (round + 1) % THREADS;

		elapse(5 * US);
		futex_wake(crew[own], ADDRESS + 64 * next, crew[next]);
		elapse(50 * US);
		futex_wait(crew[own], ADDRESS + 64 * own, SIGNAL_VALUE);
		leave(crew[next], 0);
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

/* As at a Java monitor in a tight loop: the holder mostly takes it again, and wakes one in vain. */
static void a_lock_that_seldom_changes_hands_is_one(void **state)
{
	hire();
	futex_wait(crew[1], ADDRESS + 64, SIGNAL_VALUE);
	for (int wake = 0, holder = 0; wake < 10 * ROUNDS; wake++) {
		elapse(JOB_NS);
		rouse(crew[holder], ADDRESS + 64 * !holder, crew[!holder]);
		holder ^= wake % 10 == 9;
		futex_wait(crew[!holder], ADDRESS + 64 * !holder, SIGNAL_VALUE);
	}
	assert_in_range(waits_for(SKETCH_WHY_LOCK), 9 * ROUNDS, 10 * ROUNDS);
}

/* One worker holds the lock while it waits for a job, as in Rust's and Python's usual pools. */
static void queue_for_jobs(u32 value)
{
	struct task *feeder = spawn(CLIENT);
	struct link jobs, answers;

	open_link(&jobs, SKETCH_KIND_PIPE);
	open_link(&answers, SKETCH_KIND_PIPE);
	hire();
	for (int i = 1; i < THREADS; i++)
		futex_wait(crew[i], ADDRESS, value);
	for (int round = 0; round < ROUNDS; round++) {
		struct task *holder = crew[round % THREADS];

		await(holder, &jobs.server);
		elapse(JOB_NS);
		put(feeder, &jobs.client, 1);
		get(holder, &jobs.server, 1);
		rouse(holder, ADDRESS, crew[(round + 1) % THREADS]);
		put(holder, &answers.client, 1);
		get(feeder, &answers.server, 1);
		futex_wait(holder, ADDRESS, value);
	}
}

static void a_mutex_round_a_queue_of_jobs_is_none(void **state)
{
	queue_for_jobs(MUTEX_VALUE);
	assert_in_range(waits_for(SKETCH_WHY_LOCK), 0, 1);
}

static void nor_is_a_semaphore_round_one(void **state)
{
	queue_for_jobs(SIGNAL_VALUE);
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

static void an_even_barrier_is_none(void **state)
{
	hire();
	for (int round = 0; round < ROUNDS; round++) {
		struct task *early[THREADS - 1];

		for (int i = 1; i < THREADS; i++) {
			early[i - 1] = crew[(THREADS * ROUNDS - round + i) % THREADS];
			futex_wait(early[i - 1], ADDRESS, round);
		}
		elapse(JOB_NS);
		rouse_all(crew[(THREADS * ROUNDS - round) % THREADS], ADDRESS, early, THREADS - 1);
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

static void alternate(bool impatient)
{
	hire();
	for (int round = 0; round < ROUNDS; round++) {
		struct task *waiter = crew[round % 2];

		futex_wait(waiter, ADDRESS, SIGNAL_VALUE);
		elapse(JOB_NS);
		if (impatient) {
			time_out(waiter);
			futex_wait(waiter, ADDRESS, SIGNAL_VALUE);
		}
		rouse(crew[!(round % 2)], ADDRESS, waiter);
	}
}

static void two_that_answer_each_other_hold_no_lock(void **state)
{
	alternate(false);
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

/* As at Python's global lock. The waits that time out count too. */
static void two_that_grow_impatient_do(void **state)
{
	alternate(true);
	assert_in_range(waits_for(SKETCH_WHY_LOCK), 2 * (ROUNDS - 10), 2 * ROUNDS);
}

static void a_counter_that_rests_at_two_is_no_mutex(void **state)
{
	hire();
	for (u32 value = 0; value < MUTEX_VALUE; value++) {
		futex_wait(crew[1], ADDRESS, value);
		rouse(crew[0], ADDRESS, crew[1]);
	}
	for (int round = 0; round < ROUNDS; round++) {
		futex_wait(crew[1], ADDRESS, MUTEX_VALUE);
		assert_false(crew[1]->t.op.flags & SKE_OPF_LOCK);
		elapse(SKE_SECOND);
		time_out(crew[1]);
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), 0);
}

static void a_future_has_no_owner(void **state)
{
	hire();
	futex_wait(crew[1], ADDRESS, 0x80000000U);
	rouse_all(crew[0], ADDRESS, &crew[1], 1);
	assert_int_equal(waits_for(SKETCH_WHY_EMPTY), 1);
}

static void a_latch_wakes_all_and_a_mutex_one(void **state)
{
	hire();
	for (int round = 0; round < ROUNDS; round++) {
		wait_as(crew[1], ADDRESS, MUTEX_VALUE,
			round % 2 ? SKE_LIKE_NO_LOCK : SKE_LIKE_MUTEX);
		rouse_all(crew[0], ADDRESS, &crew[1], 1);
	}
	assert_int_equal(waits_for(SKETCH_WHY_EMPTY), ROUNDS);
}

/* As Rust's, whose call is that of its condition variable. */
static void any_mutex_is_known_once_it_has_been_unlocked(void **state)
{
	hire();
	for (int round = 0; round < ROUNDS; round++) {
		wait_as(crew[1], ADDRESS, MUTEX_VALUE, SKE_LIKE_NO_LOCK);
		elapse(JOB_NS);
		rouse(crew[0], ADDRESS, crew[1]);
		unlock(crew[1], ADDRESS);
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), ROUNDS - 1);
}

static void readers_that_wait_again_wait_for_a_lock(void **state)
{
	hire();
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 1; i < THREADS; i++)
			wait_as(crew[i], ADDRESS, 3, SKE_LIKE_RWLOCK);
		elapse(JOB_NS);
		rouse_all(crew[0], ADDRESS, &crew[1], THREADS - 1);
		elapse(JOB_NS);
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), (ROUNDS - 1) * (THREADS - 1));
}

static void a_waiter_that_never_wins_still_waits_for_a_mutex(void **state)
{
	hire();
	for (int round = 0; round < ROUNDS; round++) {
		futex_wait(crew[1], ADDRESS, MUTEX_VALUE);
		elapse(JOB_NS);
		rouse(crew[0], ADDRESS, crew[1]);
		elapse(5 * US);
	}
	assert_int_equal(waits_for(SKETCH_WHY_LOCK), ROUNDS);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(turns_on_one_signal_are_a_lock),
		TEST(turns_on_a_futex_each_are_a_lock),
		TEST(the_threads_of_goroutines_take_no_turns),
		TEST(a_leader_that_sleeps_holds_no_lock),
		TEST(nor_does_one_that_polls),
		TEST(an_idle_pool_is_none),
		TEST(nor_is_it_on_musl),
		TEST(a_pool_that_waits_like_a_mutex_is_soon_found_out),
		TEST(a_cascade_is_none),
		TEST(nor_is_a_barrier_that_cascades),
		TEST(nor_are_workers_that_wake_their_relief),
		TEST(a_lock_that_seldom_changes_hands_is_one),
		TEST(a_mutex_round_a_queue_of_jobs_is_none),
		TEST(nor_is_a_semaphore_round_one),
		TEST(an_even_barrier_is_none),
		TEST(two_that_answer_each_other_hold_no_lock),
		TEST(two_that_grow_impatient_do),
		TEST(a_counter_that_rests_at_two_is_no_mutex),
		TEST(a_future_has_no_owner),
		TEST(a_latch_wakes_all_and_a_mutex_one),
		TEST(any_mutex_is_known_once_it_has_been_unlocked),
		TEST(readers_that_wait_again_wait_for_a_lock),
		TEST(a_waiter_that_never_wins_still_waits_for_a_mutex),
	};

	return cmocka_run_group_tests_name("futexes", tests, NULL, NULL);
}
