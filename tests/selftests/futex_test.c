// SPDX-License-Identifier: GPL-2.0
/* Every kind of futex gives an edge. Signals hand work over, and locks do not. */
#include "lib/duet.h"
#include "lib/futex.h"
#include "lib/harness.h"

/* Newer than the headers of the oldest supported system; the same on every architecture. */
#define NR_FUTEX_WAITV	449
#define NR_FUTEX_WAKE	454
#define NR_FUTEX_WAIT	455
#define PRIVATE_U32	(2 | FUTEX_PRIVATE_FLAG)

static atomic_int word, other_word;

static bool kernel_has(long call)
{
	return syscall(call, NULL, 0, 0, 0, NULL, 0) >= 0 || errno != ENOSYS;
}

static void wait_private(void *address)
{
	MUST(futex(address, FUTEX_WAIT_PRIVATE, 0));
}

static void wake_private(void *address)
{
	MUST(futex(address, FUTEX_WAKE_PRIVATE, 1));
}

static void expect_hand_offs(struct __test_metadata *_metadata, struct duet *duet, void *address)
{
	duet_run(duet);
	EXPECT_TRUE(duet_has_edges(duet, "kind=futex reason=empty object=%p tgid=%d", address,
				   duet->processes ? 0 : getpid()));
	EXPECT_EQ(DUET_ROUNDS, duet_sketches());
}

static void expect_lock_waits(struct __test_metadata *_metadata, struct duet *duet, void *address)
{
	duet_run(duet);
	EXPECT_TRUE(duet_has_edges(duet, "kind=futex reason=lock object=%p", address));
	EXPECT_EQ(0, duet_sketches());
}

TEST(private)
{
	struct duet duet = { .wait = wait_private, .wake = wake_private, .arg = &word };

	expect_hand_offs(_metadata, &duet, &word);
}

static void wait_shared(void *mappings)
{
	MUST(futex(((void **)mappings)[0], FUTEX_WAIT, 0));
}

static void wake_shared(void *mappings)
{
	MUST(futex(((void **)mappings)[1], FUTEX_WAKE, 1));
}

TEST(shared_at_two_addresses)
{
	void *mappings[2] = { shared_alloc(1) };
	struct duet duet = {
		.wait = wait_shared, .wake = wake_shared, .arg = mappings, .processes = true,
	};

	/* An old size of 0 maps the same page again. */
	mappings[1] = mremap(mappings[0], 0, getpagesize(), MREMAP_MAYMOVE);
	ASSERT_NE(MAP_FAILED, mappings[1]);
	expect_hand_offs(_metadata, &duet, mappings[1]);
}

static void requeue_and_wake(void *address)
{
	MUST(syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1L, &other_word, 0));
	wake_private(&other_word);
}

/* A broadcast moves waiters onto the mutex, but what they waited for was the signal. */
TEST(requeued)
{
	struct duet duet = { .wait = wait_private, .wake = requeue_and_wake, .arg = &word };

	expect_hand_offs(_metadata, &duet, &word);
}

static void wait_for_either(void *address)
{
	struct {
		uint64_t value, address;
		uint32_t flags, reserved;
	} waiters[] = {
		{ .address = (uintptr_t)&other_word, .flags = PRIVATE_U32 },
		{ .address = (uintptr_t)address, .flags = PRIVATE_U32 },
	};

	MUST(syscall(NR_FUTEX_WAITV, waiters, 2, 0, NULL, 0));
}

TEST(waitv)
{
	struct duet duet = { .wait = wait_for_either, .wake = wake_private, .arg = &word };

	if (!kernel_has(NR_FUTEX_WAITV))
		SKIP(return, "this kernel has no futex_waitv");
	expect_hand_offs(_metadata, &duet, &word);
}

static void wait_futex2(void *address)
{
	MUST(syscall(NR_FUTEX_WAIT, address, 0UL, (unsigned long)~0U, PRIVATE_U32, NULL, 0));
}

static void wake_futex2(void *address)
{
	MUST(syscall(NR_FUTEX_WAKE, address, (unsigned long)~0U, 1, PRIVATE_U32));
}

TEST(futex2)
{
	struct duet duet = { .wait = wait_futex2, .wake = wake_futex2, .arg = &word };

	if (!kernel_has(NR_FUTEX_WAIT))
		SKIP(return, "this kernel has no futex_wait and futex_wake");
	expect_hand_offs(_metadata, &duet, &word);
}

static void lock(void *mutex)
{
	pthread_mutex_lock(mutex);
}

static void unlock(void *mutex)
{
	pthread_mutex_unlock(mutex);
}

static void pass_through(void *mutex)
{
	lock(mutex);
	unlock(mutex);
}

static void contend_for_mutex(struct __test_metadata *_metadata, int protocol)
{
	pthread_mutex_t mutex;
	struct duet duet = { .prepare = lock, .wait = pass_through, .wake = unlock, .arg = &mutex };
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	ASSERT_EQ(0, pthread_mutexattr_setprotocol(&attributes, protocol));
	ASSERT_EQ(0, pthread_mutex_init(&mutex, &attributes));
	expect_lock_waits(_metadata, &duet, &mutex);
}

TEST(mutex)
{
	contend_for_mutex(_metadata, PTHREAD_PRIO_NONE);
}

TEST(priority_inheritance)
{
	contend_for_mutex(_metadata, PTHREAD_PRIO_INHERIT);
}

static void await_condition(void *condition)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	lock(&mutex);
	pthread_cond_wait(condition, &mutex);
	unlock(&mutex);
}

static void signal_condition(void *condition)
{
	pthread_cond_signal(condition);
}

TEST(condition_variable)
{
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	struct duet duet = { .wait = await_condition, .wake = signal_condition, .arg = &condition };
	const struct record *edge;
	struct view *edges;

	duet_run(&duet);
	EXPECT_TRUE(duet_has_edges(&duet, "kind=futex reason=empty"));
	EXPECT_EQ(DUET_ROUNDS, duet_sketches());

	/* glibc alternates between two words inside it. */
	edges = view_read("edges");
	for_each_record(edge, edges)
		if (record_matches(edge, "kind=futex " DUET_PAIR))
			EXPECT_LT(record_number(edge, "object") - (uintptr_t)&condition,
				  sizeof(condition));
}

static void *quit_when_awaited(void *joiner)
{
	name_thread("quitter");
	await_asleep(*(pid_t *)joiner);
	sleep_ns(3 * MSEC);
	return NULL;
}

TEST(thread_join)
{
	pid_t joiner = gettid();
	const int threads = 10;
	struct view *edges;

	name_thread("joiner");
	pin_to_cpu(0);
	module_reset();
	for (int i = 0; i < threads; i++) {
		pthread_t thread;

		ASSERT_EQ(0, pthread_create(&thread, NULL, quit_when_awaited, &joiner));
		ASSERT_EQ(0, pthread_join(thread, NULL));
	}
	edges = view_read("edges");
	EXPECT_EQ(threads, view_sum(edges, "count",
				    "kind=futex reason=empty waker=quitter wakee=joiner"))
		view_print(edges, "wakee=joiner");
}

MODULE_TEST_MAIN
