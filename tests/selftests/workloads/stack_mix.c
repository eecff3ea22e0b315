// SPDX-License-Identifier: GPL-2.0
/*
 * Plants time in known functions. Each argument names a scene, which runs in a thread of that
 * name and logs lines of "SCENE FUNCTION NS": what the kernel's own clocks say that it spent.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define __planted	__attribute__((noipa))
#define MSEC		1000000LL
#define SEC		(1000 * MSEC)
#define SLOW_EVERY	10

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static char haystack[1 << 18];
static volatile long sink;

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SEC + time.tv_nsec;
}

static long long cpu_ns(void)
{
	return now(CLOCK_THREAD_CPUTIME_ID);
}

/* What is neither running nor queued. */
static long long blocked_ns(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	long long queued = 0;
	char line[80];

	if (file && fgets(line, sizeof(line), file))
		queued = strtoll(strchr(line, ' '), NULL, 10);
	if (file)
		fclose(file);
	return now(CLOCK_MONOTONIC) - cpu_ns() - queued;
}

static inline __attribute__((always_inline)) void spin(long long ns)
{
	for (long long end = cpu_ns() + ns; cpu_ns() < end;)
		for (int i = 0; i < 20000; i++)
			sink++;
}

static pthread_t start(void *(*function)(void *), void *data)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, data))
		abort();
	return thread;
}

/* Its time is in a leaf of the C library, which may have no frame pointer. */
static __planted void hot_function(void)
{
	for (long long end = cpu_ns() + 7 * MSEC; cpu_ns() < end;)
		sink += !memchr(haystack, 1 + (sink & 1), sizeof(haystack));
}

static __planted void cool_function(void)
{
	spin(3 * MSEC);
}

/* Whichever is behind goes next, so that @most gets 70% on a slow machine too. */
static void split(const char *scene, long long (*clock)(void), const char *name,
		  void (*most)(void), void (*rest)(void), int calls)
{
	long long spent[2] = {}, before = clock(), after;

	for (; calls; calls--, before = after) {
		int rest_is_behind = 3 * spent[0] > 7 * spent[1];

		(rest_is_behind ? rest : most)();
		after = clock();
		spent[rest_is_behind] += after - before;
	}
	printf("%s %s %lld\n%s rest %lld\n", scene, name, spent[0], scene, spent[1]);
}

static void run_cpu(void)
{
	split("cpu", cpu_ns, "hot_function", hot_function, cool_function, 500);
}

/* This wait goes several frames into the C library, which uses the frame pointer for other things. */
static __planted void long_wait(void)
{
	long long end = now(CLOCK_REALTIME) + 35 * MSEC;

	pthread_mutex_lock(&lock);
	pthread_cond_timedwait(&never, &lock, &(struct timespec){ end / SEC, end % SEC });
	pthread_mutex_unlock(&lock);
}

static __planted void short_waits(void)
{
	for (int i = 0; i < 3; i++)
		usleep(5000);
}

static void run_blocked(void)
{
	split("blocked", blocked_ns, "long_wait", long_wait, short_waits, 50);
}

static __planted void takes_the_lock(void)
{
	pthread_mutex_lock(&lock);
}

static __planted void gives_it_back(void)
{
	pthread_mutex_unlock(&lock);
}

static void *contend(void *unused)
{
	for (int i = 0; i < 50; i++) {
		takes_the_lock();
		usleep(3000);
		gives_it_back();
		usleep(200);
	}
	return NULL;
}

static void run_lock(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = start(contend, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

/* On a busy machine, QEMU delivers a timer only after a much shorter run has ended. */
static __planted void parse_request(void)
{
	spin(5 * MSEC);
}

static __planted void miss_the_cache(void)
{
	usleep(150000);
}

static void *serve(void *fd)
{
	char kind;

	prctl(PR_SET_NAME, "server");
	while (read(*(int *)fd, &kind, 1) == 1) {
		parse_request();
		if (kind == 's')
			miss_the_cache();
		if (write(*(int *)fd, &kind, 1) != 1)
			abort();
	}
	return NULL;
}

static void run_requests(void)
{
	pthread_t server;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		abort();
	server = start(serve, &ends[1]);
	for (int i = 1; i <= 150; i++) {
		char kind = i % SLOW_EVERY ? 'f' : 's';

		if (write(ends[0], &kind, 1) != 1 || read(ends[0], &kind, 1) != 1)
			abort();
	}
	close(ends[0]);
	pthread_join(server, NULL);
}

static __planted void never_returns(void)
{
	pause();
}

static __planted void brief_function(void)
{
	spin(20 * MSEC);
	usleep(1000);
}

/* For a process that is older than the recording. */
static void run_lingering(void)
{
	while (access("go", F_OK))
		usleep(200000);
	for (int i = 0; i < 5; i++)
		brief_function();
	/* It must still be there when the recorder reads those stacks. */
	pause();
}

/* The test renames it in a copy of the program, so its name must be long, and only here. */
static __planted void to_be_given_a_hostile_name_of_this_very_length(void)
{
	spin(50 * MSEC);
}

static void run_hostile(void)
{
	prctl(PR_SET_NAME, "<b>;\n\033[2J\"&\xff");
	to_be_given_a_hostile_name_of_this_very_length();
}

static void *play(void *name)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "cpu", run_cpu },	      { "blocked", run_blocked },
		{ "lock", run_lock },	      { "requests", run_requests },
		{ "stuck", never_returns },   { "lingering", run_lingering },
		{ "hostile", run_hostile },   { "brief", brief_function },
	};

	prctl(PR_SET_NAME, name);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strncmp(name, scenes[i].name, strlen(scenes[i].name))) {
			scenes[i].run();
			return NULL;
		}
	}
	fprintf(stderr, "there is no scene called %s\n", (char *)name);
	exit(2);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		pthread_join(start(play, argv[i]), NULL);
	return 0;
}
