// SPDX-License-Identifier: GPL-2.0
/* Incidents in other people's programs, lest a detector know only the habits of ours. */
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "flows.h"

#define PYTHON		"/usr/bin/python3"
#define JAVA		"/usr/bin/java"
#define NGINX_PORT	8280	/* as in nginx.conf */
#define LAUNCHER	"launcher"

static struct link input, output;
static char *const *command;

static void launch(struct scene *scene, int index)
{
	if (dup2(input.from, STDIN_FILENO) < 0 || dup2(output.to, STDOUT_FILENO) < 0)
		err(1, "dup2");
	execvp(command[0], command);
	err(1, "cannot run %s", command[0]);
}

static void run(struct scene *scene, const char *const *words)
{
	command = (char *const *)words;
	spawn(scene, scene->home, LAUNCHER, NO_INDEX, launch);
}

/* The path of a file installed beside this program. It lasts until the next call. */
static const char *beside(const char *name)
{
	static char path[PATH_MAX];
	char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		err(1, "/proc/self/exe");
	snprintf(path, sizeof(path), "%s/%s", dirname(self), name);
	return path;
}

static void read_reports(struct scene *scene, int index)
{
	FILE *reports = fdopen(output.from, "r");
	long operations, waited_ns;

	while (reports && fscanf(reports, "%ld %ld", &operations, &waited_ns) == 2) {
		scene->waited_ns = waited_ns;
		scene->operations = operations;
	}
	errx(1, "the program's report makes no sense");
}

/* contend.py and Contend.java take the same last two arguments, and report alike. */
static const char *sharing(const struct scene *scene)
{
	return scene->variant == FAULT ? "shared" : scene->variant == FIXED ? "own" : "paced";
}

static void run_reporting(struct scene *scene, const char *const *words)
{
	input.from = STDIN_FILENO;
	output = make_link();
	run(scene, words);
	spawn(scene, scene->away, draw_name(), NO_INDEX, read_reports);
}

static void stage_python(struct scene *scene)
{
	const char *name = draw_name();
	char threads[TEXT_SIZE];

	if (access(PYTHON, X_OK)) {
		scene->skip = "install python3";
		return;
	}
	snprintf(threads, sizeof(threads), "%ld", draw(6, 10));
	expect(scene, "lock", name);
	run_reporting(scene, (const char *[]){ PYTHON, "-IS", beside("contend.py"), name, threads,
					       sharing(scene), NULL });
}

/* Interpreted, or compiler threads would be busy for longer than the warm-up. */
static void stage_jvm(struct scene *scene)
{
	const char *name = draw_name();
	char threads[TEXT_SIZE];

	if (access(JAVA, X_OK) || access(beside("Contend.class"), R_OK)) {
		scene->skip = "install default-jdk-headless";
		return;
	}
	snprintf(threads, sizeof(threads), "%ld", draw(6, 10));
	expect(scene, "lock", name);
	run_reporting(scene, (const char *[]){ JAVA, "-Xint", "-Xmx32m", "-XX:+UseSerialGC", "-cp",
					       beside("."), "Contend", name, threads,
					       sharing(scene), NULL });
}

static void supply(struct scene *scene, int index)
{
	long block[BLOCK_SIZE / sizeof(long)];

	for (;;) {
		for (size_t i = 0; i < BLOCK_SIZE / sizeof(long); i++)
			block[i] = random();
		feed(scene, input.to, block);
		if (scene->variant == CONTROL)
			nap(35 * MS);
	}
}

static void drain(struct scene *scene, int index)
{
	char block[BLOCK_SIZE];

	for (;; scene->operations++)
		receive_all(output.from, block, sizeof(block));
}

static void stage_xz_pipeline(struct scene *scene)
{
	input = make_link();
	output = make_link();
	expect(scene, "slow-stage", "xz");
	spawn(scene, scene->away, draw_name(), NO_INDEX, supply);
	run(scene, (const char *[]){ "xz", "-T1", "-0", NULL });
	spawn(scene, scene->away, draw_name(), NO_INDEX, drain);
}

static void stage_xz_pinned(struct scene *scene)
{
	char cpu[TEXT_SIZE];
	const char *const pinned[] = { "taskset", "-c", cpu, "xz", "-T1", "-0", NULL };
	const char *const *unpinned = pinned + 3;
	int count = draw(3, 5);

	snprintf(cpu, sizeof(cpu), "%ld", draw(0, online_cpus() - 1));
	input.from = open("/dev/urandom", O_RDONLY);
	output = make_link();
	expect(scene, "affinity", "xz");
	EXPECT(scene, object, "cpus %.8s", cpu);
	for (int i = 0; i < (scene->variant == CONTROL ? 1 : count); i++)
		run(scene, scene->variant == FAULT ? pinned : unpinned);
	spawn(scene, scene->away, draw_name(), NO_INDEX, drain);
}

/* ab cannot be paced, as the control must be. A reply is small enough to come in one piece. */
static void browse(struct scene *scene, int index)
{
	static const char request[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
	char reply[BLOCK_SIZE];
	int fd;

	while ((fd = try_dial(NGINX_PORT)) < 0)
		nap(50 * MS);
	for (;; scene->operations++) {
		send_all(fd, request, sizeof(request) - 1);
		if (read(fd, reply, sizeof(reply)) <= 0)
			errx(1, "nginx hung up");
		if (scene->variant == CONTROL)
			nap(15 * MS);
	}
}

/* The limit comes once nginx answers, since starting under it would take many seconds. */
static void stage_nginx(struct scene *scene)
{
	input.from = STDIN_FILENO;
	output.to = STDERR_FILENO;
	run(scene, (const char *[]){ "nginx", "-e", "stderr", "-c", beside("nginx.conf"), NULL });
	spawn(scene, scene->away, draw_name(), NO_INDEX, browse);
	await_operations(scene);
	limit_cpu(scene, draw(8, 15));
}

const struct incident foreign_incidents[] = {
	{ "python-lock", stage_python, 0.05, { { &logged_waits, 3 } } },
	{ "jvm-lock", stage_jvm, 0.05, { { &logged_waits, 3 } } },
	{ "xz-stage", stage_xz_pipeline, 0.15, { { &logged_waits, 0.5 } } },
	{ "xz-pinned", stage_xz_pinned, 0.2, { { &queued_time, 1.3 }, { &idle_time, 0.3 } } },
	{ "nginx-quota", stage_nginx, 0.01, { { &throttled_time, 0.4 } } },
	{}
};
