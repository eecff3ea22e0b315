// SPDX-License-Identifier: GPL-2.0
/*
 * The workload of import.sh: two threads pass a turn through futexes, and then three fight for a
 * mutex. It prints its own account of that as JSON.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROUNDS		100
#define FIGHTERS	3
#define HOLDS		40
#define HOLD_US		8000

struct player {
	const char *name;
	atomic_int turn;
	struct player *other;
	long tid, futexes, switches;
	char apart[64];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void futex(struct player *caller, atomic_int *word, int operation, int value)
{
	caller->futexes++;
	syscall(SYS_futex, word, operation, value, NULL);
}

static void *play(void *data)
{
	struct player *self = data;
	struct rusage usage;

	prctl(PR_SET_NAME, self->name);
	self->tid = gettid();
	for (int round = 0; round < ROUNDS; round++) {
		while (!atomic_exchange(&self->turn, 0))
			futex(self, &self->turn, FUTEX_WAIT_PRIVATE, 0);
		syscall(SYS_getppid);
		/* By then the other waits, so that the turn is passed by a wake-up. */
		usleep(1000);
		self->other->turn = 1;
		futex(self, &self->other->turn, FUTEX_WAKE_PRIVATE, 1);
	}
	getrusage(RUSAGE_THREAD, &usage);
	self->switches = usage.ru_nvcsw + usage.ru_nivcsw;
	return NULL;
}

static void *fight(void *unused)
{
	prctl(PR_SET_NAME, "fighter");
	for (int hold = 0; hold < HOLDS; hold++) {
		pthread_mutex_lock(&mutex);
		usleep(HOLD_US);
		pthread_mutex_unlock(&mutex);
		usleep(1000);
	}
	return NULL;
}

static void print_player(const struct player *player, const char *end)
{
	printf("{\"tid\": %ld, \"futexes\": %ld, \"switches\": %ld}%s", player->tid, player->futexes,
	       player->switches, end);
}

int main(void)
{
	static struct player players[2] = {
		{ .name = "ask-1 me", .other = &players[1], .turn = 1 },
		{ .name = "a:2 [b] pid=3", .other = &players[0] },
	};
	pthread_t threads[FIGHTERS];

	for (int i = 0; i < 2; i++)
		if (pthread_create(&threads[i], NULL, play, &players[i]))
			return 1;
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < FIGHTERS; i++)
		if (pthread_create(&threads[i], NULL, fight, NULL))
			return 1;
	for (int i = 0; i < FIGHTERS; i++)
		pthread_join(threads[i], NULL);
	printf("{\"pid\": %d, \"rounds\": %d, \"mutex\": \"%p\", \"players\": [", getpid(), ROUNDS,
	       (void *)&mutex);
	print_player(&players[0], ", ");
	print_player(&players[1], "]}\n");
	return 0;
}
