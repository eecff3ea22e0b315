// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "clusters/output.h"
#include "model/cmd.h"

static void show_mining(unsigned int percent)
{
	show_progress("clustering", percent);
}

static int mine_and_print(struct clustering *clustering, bool json, struct error *error)
{
	int result = clustering_mine(clustering, error);

	end_progress();
	if (!result && json)
		print_clusters_json(stdout, clustering);
	else if (!result)
		print_clusters_text(stdout, clustering);
	clustering_free(clustering);
	return result;
}

static int run_clusters(const struct options *options, struct error *error)
{
	struct condition conditions[MAX_CONDITIONS];
	struct rows rows = {};
	struct visitor visitor = { .sketch = rows_add, .data = &rows };
	struct clustering clustering = {
		.rows = &rows,
		.conditions = conditions,
		.nr_conditions = options->nr_conditions,
		.progress = show_mining,
	};
	struct capture *capture;
	int result;

	for (unsigned int i = 0; i < options->nr_conditions; i++)
		if (condition_parse(&conditions[i], options->conditions[i], error))
			return -1;
	capture = capture_new();
	capture->visitor = &visitor;
	clustering.capture = capture;
	result = read_input(capture, options, error) ?:
		 mine_and_print(&clustering, options->json, error);
	rows_free(&rows);
	capture_free(capture);
	return result;
}

const struct command clusters_command = {
	.name = "clusters",
	.accepts = "hjdw",
	.run = run_clusters,
	.help = "usage: sketch clusters [FILE | -d TIME] [--json] [--where COND]...\n"
		"\n"
		"Group the sketches in FILE, or in a sample of the live system, by what they did\n"
		"and where their time went, and say how the slow groups differ from the fast.\n"
		"\n"
		"  --where COND          mine only the sketches that meet every COND:\n"
		"      tier=NAME         passed through this tier\n"
		"      cgroup=/PATH      passed through this cgroup, or one below it\n"
		"      'path=A>B'        of this path; shape=ID does the same by id\n"
		"      'latency>5ms'     also <, >=, <= and latency=1ms..5ms\n"
		"      time=1s..2.5s     began then, from the capture's start; an end may be left out\n"
		"      cluster=ID        in a cluster printed with the conditions before this one\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"\n"
		"Example: sketch clusters run.sketch\n",
};
