// SPDX-License-Identifier: GPL-2.0
/*
 * incident SEED CASE: stage a case until standard input ends. incident --list: name them all.
 *
 * A case is "idle", or one or two incidents joined by "+", perhaps followed by ".control" or
 * ".fixed". The output is a JSON object a line: what is expected, then "ready" after the
 * warm-up, and at the end the throughput and the gauges since then.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "scene.h"

#define MAX_ACTS	2
#define WARM_UP		(400 * MS)

struct reading {
	long time_ns, operations;
	double gauges[MAX_GAUGES];
};

struct act {
	const struct incident *incident;
	struct scene *scene;
	struct reading start;
};

static const struct incident *const families[] = {
	cpu_incidents, lock_incidents, flow_incidents, storage_incidents, foreign_incidents,
	chatter_incidents, NULL
};

/* The two of a pair must not compete, or one could hide the other. */
static const char *const pairs[] = {
	"sleepy-lock+quota", "slow-stage+tcp-delay", "affinity+sleepy-lock", NULL
};

static const char *const variants[] = {
	[FAULT] = "fault", [CONTROL] = "control", [FIXED] = "fixed"
};

static pid_t director;

static void list_cases(void)
{
	puts("idle");
	for (const struct incident *const *family = families; *family; family++)
		for (const struct incident *incident = *family; incident->name; incident++)
			printf("%s\n%s.control\n", incident->name, incident->name);
	for (const char *const *pair = pairs; *pair; pair++)
		puts(*pair);
}

static const struct incident *find_incident(const char *name)
{
	for (const struct incident *const *family = families; *family; family++)
		for (const struct incident *incident = *family; incident->name; incident++)
			if (!strcmp(incident->name, name))
				return incident;
	errx(2, "no incident is called '%s'; try --list", name);
}

static enum variant find_variant(const char *name)
{
	for (enum variant variant = FAULT; variant <= FIXED; variant++)
		if (!strcmp(variants[variant], name))
			return variant;
	errx(2, "no variant is called '%s'", name);
}

static void clean_up(void)
{
	if (getpid() == director)
		restore_machine();
}

/* Every variant of an incident draws the same sizes and names. */
static void stage(struct act *act, unsigned long seed, enum variant variant)
{
	struct scene *scene = mmap(NULL, sizeof(*scene), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (scene == MAP_FAILED)
		err(1, "mmap");
	act->scene = scene;
	scene->variant = variant;
	seed_draws(seed, act->incident->name);
	make_cgroup(scene->home);
	make_cgroup(scene->away);
	act->incident->stage(scene);
	if (scene->skip) {
		printf("{\"skip\":\"%s\"}\n", scene->skip);
		exit(0);
	}
	await_operations(scene);
}

static void print_expected(const struct expected *expected)
{
	printf("{\"expect\":{\"cause\":\"%s\",\"culprit\":\"%s\",\"victim\":\"%s\",",
	       expected->cause, expected->culprit, expected->victim);
	printf("\"object\":\"%s\",\"evidence\":[\"%s\",\"%s\"],\"innocent\":\"%s\",",
	       expected->object, expected->evidence[0], expected->evidence[1], expected->innocent);
	printf("\"path\":\"%s\",\"feature\":\"%s\"}}\n", expected->path, expected->feature);
}

static struct reading take_reading(const struct act *act)
{
	struct reading reading = { .time_ns = now_ns(), .operations = act->scene->operations };
	const struct sign *signs = act->incident->signs;

	for (int i = 0; i < MAX_GAUGES && signs[i].gauge; i++)
		reading.gauges[i] = signs[i].gauge->read(act->scene);
	return reading;
}

static void report(const struct act *act)
{
	const struct sign *signs = act->incident->signs;
	struct reading end = take_reading(act);
	double seconds = (double)(end.time_ns - act->start.time_ns) / SECOND;
	long operations = end.operations - act->start.operations;
	bool fault = act->scene->variant == FAULT;

	if (!operations)
		errx(1, "%s did no work", act->incident->name);
	printf("{\"ops_per_s\":%.2f}\n", operations / seconds);
	for (int i = 0; i < (fault ? MAX_GAUGES : 1) && signs[i].gauge; i++)
		printf("{\"gauge\":{\"name\":\"%s\",\"value\":%.4g,\"bound\":%g}}\n",
		       signs[i].gauge->name,
		       (end.gauges[i] - act->start.gauges[i]) /
		       (signs[i].gauge->per_operation ? operations : seconds),
		       fault ? signs[i].least : act->incident->calm);
}

static void perform(struct act *acts, int nr_acts, unsigned long seed, enum variant variant)
{
	director = getpid();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	atexit(clean_up);
	for (int i = 0; i < nr_acts; i++)
		stage(&acts[i], seed, variant);
	nap(WARM_UP);
	printf("{\"variant\":\"%s\",\"seed\":%lu,\"cpus\":%d}\n", variants[variant], seed,
	       online_cpus());
	for (int i = 0; i < nr_acts; i++) {
		print_expected(&acts[i].scene->expected);
		acts[i].start = take_reading(&acts[i]);
	}
	puts("{\"ready\":true}");
	while (getchar() != EOF)
		;
	check_actors();
	for (int i = 0; i < nr_acts; i++)
		report(&acts[i]);
	puts("{\"done\":true}");
}

int main(int argc, char **argv)
{
	struct act acts[MAX_ACTS];
	enum variant variant;
	char *suffix, *names;
	int nr_acts = 0;

	if (argc == 2 && !strcmp(argv[1], "--list")) {
		list_cases();
		return 0;
	}
	if (argc != 3)
		errx(2, "usage: incident SEED CASE | --list");
	suffix = argv[2];
	names = strsep(&suffix, ".");
	variant = suffix ? find_variant(suffix) : FAULT;
	if (!strcmp(names, "idle")) {
		names = NULL;
		variant = CONTROL;
	}
	while (names) {
		if (nr_acts == MAX_ACTS)
			errx(2, "at most %d incidents at once", MAX_ACTS);
		acts[nr_acts++].incident = find_incident(strsep(&names, "+"));
	}
	if (!getenv("SKETCH_KERNEL"))
		errx(2, "this overwrites a disk and takes CPUs offline: run it under scripts/vm");
	setlinebuf(stdout);
	perform(acts, nr_acts, strtoul(argv[1], NULL, 10), variant);
	return 0;
}
