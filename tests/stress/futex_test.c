// SPDX-License-Identifier: GPL-2.0
/* Futex wake-ups that race timeouts, signals, exits and unmapping, through each operation. */
#include <limits.h>
#include <sys/mman.h>

#include "lib/futex_ops.h"
#include "lib/stress.h"

static struct storm *waiters;
static int first, second;
static atomic_int woken;

/* random() takes a lock, whose wake-ups would be futex edges too. */
static long below(long limit)
{
	return (now_ns() * 0x9e3779b97f4a7c15 >> 32) % limit;
}

static void add_woken(long result)
{
	if (result > 0)
		woken += result;
	sleep_ns(below(MSEC));
}

static long short_time(void)
{
	return 1 + below(4 * MSEC);
}

static void round_of_signals(void)
{
	storm_interrupt(waiters);
	sleep_ns(below(10 * MSEC));
}

/* A wake-up that lost a race leaves no edge, so the kernel's count is only an upper bound. */
static void race(void (*wait)(void), void (*wake)(void))
{
	struct storm *wakers, *signaller;
	uint64_t edges;

	module_load("");
	waiters = storm_of_threads("waiter", 4, wait);
	wakers = storm_of_threads("waker", 2, wake);
	signaller = storm_of_threads("signaller", 1, round_of_signals);
	sleep_ns(STORM_NS);
	await_count(&woken, 50);
	storm_stop(signaller);
	storm_stop(wakers);
	storm_stop(waiters);
	edges = edge_total("kind=futex waker=waker wakee=waiter");
	if (!edges || edges > woken)
		die("%ju edges for %d wake-ups", (uintmax_t)edges, woken);
	if (!no_edge("kind=futex waker=signaller wakee=waiter"))
		die("a signal was taken for a futex wake-up");
	check_health_and_unload();
}

static void wait_briefly(void)
{
	futex_wait(&first, 0, short_time());
}

static void wake_one(void)
{
	add_woken(futex_wake(&first, 1));
}

TEST(wake_races_timeouts_and_signals)
{
	race(wait_briefly, wake_one);
}

static void requeue_and_wake(void)
{
	futex(&first, FUTEX_CMP_REQUEUE, 0, (void *)INT_MAX, &second, 0);
	add_woken(futex_wake(&second, 1));
	add_woken(futex(&first, FUTEX_WAKE_OP, 1, (void *)1, &second,
			FUTEX_OP(FUTEX_OP_SET, 0, FUTEX_OP_CMP_EQ, 0)));
}

TEST(requeue_and_wake_op)
{
	race(wait_briefly, requeue_and_wake);
}

static void wait_for_either(void)
{
	struct futex_waitv both[] = {
		{ .uaddr = (uintptr_t)&second, .flags = FUTEX_32 },
		{ .uaddr = (uintptr_t)&first, .flags = FUTEX_32 },
	};
	uint64_t end = now_ns() + short_time();
	struct timespec deadline = { end / SEC, end % SEC };

	syscall(SYS_futex_waitv, both, 2, 0, &deadline, CLOCK_MONOTONIC);
	/* A list that cannot be read, and one that is too long. */
	syscall(SYS_futex_waitv, 8, 2, 0, &deadline, CLOCK_MONOTONIC);
	syscall(SYS_futex_waitv, both, INT_MAX, 0, &deadline, CLOCK_MONOTONIC);
}

TEST(waitv)
{
	if (syscall(SYS_futex_waitv, NULL, 0, 0, NULL, 0) && errno == ENOSYS)
		SKIP(return, "this kernel has no futex_waitv");
	race(wait_for_either, wake_one);
}

static int page_file;
static int *page;

static void wait_on_page(void)
{
	futex_wait(page, 0, short_time());
}

/* Wake through a mapping of its own, then take the waiters' page from under them. */
static void wake_and_unmap(void)
{
	int *alias = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, page_file, 0);

	add_woken(futex_wake(alias, 1));
	MUST(munmap(alias, 4096));
	MUST((long)mmap(page, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	MUST((long)mmap(page, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, page_file, 0));
}

TEST(shared_futex_is_unmapped)
{
	page_file = MUST(memfd_create("futex", 0));
	MUST(ftruncate(page_file, 4096));
	page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, page_file, 0);
	ASSERT_NE(MAP_FAILED, page);
	race(wait_on_page, wake_and_unmap);
}

static pthread_mutex_t mutex;
static atomic_int inherited;

static void *lock_and_die(void *unused)
{
	if (pthread_mutex_lock(&mutex) == EOWNERDEAD) {
		pthread_mutex_consistent(&mutex);
		inherited++;
	}
	sleep_ns(MSEC);
	if (below(2))
		pthread_mutex_unlock(&mutex);
	return NULL;
}

static void round_of_owners(void)
{
	pthread_t owner;

	if (pthread_create(&owner, NULL, lock_and_die, NULL))
		die("cannot create a thread");
	pthread_join(owner, NULL);
}

static void pass_robust_mutex(int protocol)
{
	pthread_mutexattr_t attributes;
	struct storm *owners;
	char match[64];

	module_load("");
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutex_init(&mutex, &attributes);
	owners = storm_of_threads("owner", 4, round_of_owners);
	sleep_ns(STORM_NS);
	await_count(&inherited, 20);
	storm_stop(owners);
	snprintf(match, sizeof(match), "kind=futex object=%p waker=owner wakee=owner", &mutex);
	if (!edge_total(match))
		die("no edge has %s", match);
	check_health_and_unload();
}

TEST(owners_die_holding_a_robust_mutex)
{
	pass_robust_mutex(PTHREAD_PRIO_NONE);
}

TEST(owners_die_holding_a_pi_mutex)
{
	pass_robust_mutex(PTHREAD_PRIO_INHERIT);
}

TEST_HARNESS_MAIN
