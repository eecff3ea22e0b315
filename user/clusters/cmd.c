// SPDX-License-Identifier: GPL-2.0
#include "clusters/clusters.h"
#include "model/input.h"

static struct input input;
static struct repeats wheres;
static bool json;

static struct option options[] = {
	OPTION_REPEATED("--where", "COND", &wheres,
			"mine only the sketches that meet every COND:\n"
			"tier=NAME      passed through this tier\n"
			"cgroup=/PATH   passed through this cgroup, or one below it\n"
			"'path=A>B'     of this path; shape=ID does the same by id\n"
			"'latency>5ms'  also <, >=, <= and latency=1ms..5ms\n"
			"time=1s..2.5s  began then, from the start; an end may be left out\n"
			"cluster=ID     in a cluster printed with the earlier conditions"),
	OPTION_JSON(&json),
	OPTION_DURATION(&input),
	{}
};

static void show_mining(unsigned int percent)
{
	show_progress("clustering", percent);
}

static int mine_and_print(struct clustering *clustering, struct error *error)
{
	int result = clustering_mine(clustering, error);

	end_progress();
	if (!result && json)
		print_json(stdout, clusters_json(clustering), false);
	else if (!result)
		print_clusters_text(stdout, clustering);
	clustering_free(clustering);
	return result;
}

static int run_clusters(struct error *error)
{
	struct rows rows = {};
	struct clustering clustering = { .rows = &rows, .progress = show_mining };
	struct model *model;
	int result;

	if (clustering_where(&clustering, &wheres, error))
		return -1;
	model = input_model(&input);
	model_observe(model, (struct observer){ .sketch = rows_add, .data = &rows });
	clustering.capture = model->capture;
	result = read_input(model, &input, error) ?: mine_and_print(&clustering, error);
	rows_free(&rows);
	input_free(model);
	return result;
}

const struct command clusters_command = {
	.name = "clusters",
	.summary = "groups of like sketches, and how the slow ones differ",
	.usage = "[FILE | -d TIME] [OPTION...]",
	.about = "Group the sketches in FILE, or in a sample of the live system, by what they did\n"
		 "and where their time went, and say how the slow groups differ from the fast.",
	.example = "clusters run.sketch",
	.options = options,
	.files = &input.files,
	.run = run_clusters,
};
