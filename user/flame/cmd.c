// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "flame/flame.h"
#include "lib/file.h"
#include "model/output.h"

static struct input own_input;
static struct repeats wheres;
static const char *output;
static __u64 own_shape = ANY_SHAPE, cluster;
static bool kinds[FLAME_KINDS], no_idle, compare_sides, json;

struct option flame_options[] = {
	OPTION_FLAG("--on-cpu", &kinds[FLAME_ON_CPU], "time on a CPU; the default"),
	OPTION_FLAG("--off-cpu", &kinds[FLAME_OFF_CPU], "time blocked"),
	OPTION_FLAG("--wakers", &kinds[FLAME_WAKERS], "time blocked, with the stack that ended each wait"),
	OPTION_FLAG("--wall", &kinds[FLAME_WALL], "time on a CPU and blocked together"),
	OPTION_FLAG("--no-idle", &no_idle, "leave out waits for new work"),
	OPTION_NUMBER("--cluster", "ID", &cluster, 1, ~0U,
		      "only the sketches of this cluster, as 'sketch clusters' numbers them"),
	OPTION_REPEATED("--where", "COND", &wheres, "... that meet COND; see 'sketch clusters --help'"),
	OPTION_FLAG("--slow-vs-fast", &compare_sides,
		    "compare that cluster, or the worst, with its shape's fast one;\n"
		    "the default is then --wall"),
	{}
};

static struct option options[] = {
	OPTION_OUTPUT("FILE", &output, "draw a flame graph, as SVG, in place of the summary"),
	{ .group = flame_options },
	OPTION_SHAPE(&own_shape, "only the sketches of this shape"),
	OPTIONS_FOCUS(&own_input, "only this process or thread"),
	OPTION_JSON(&json),
	OPTION_DURATION(&own_input),
	{}
};

struct flame_job {
	struct flame_query query;
	struct flame_selection selection;
	bool selects;		/* some sketches only */
	struct profile *profile;
	struct rows rows;
	struct clustering clustering;
};

static int parse(struct flame_job *job, struct error *error)
{
	unsigned int given = 0;

	if (clustering_where(&job->clustering, &wheres, error))
		return -1;
	for (enum flame_kind kind = 0; kind < FLAME_KINDS; kind++) {
		job->query.kind = kinds[kind] ? kind : job->query.kind;
		given += kinds[kind];
	}
	if (given > 1)
		return fail(error, STATUS_INPUT,
			    "give one of --on-cpu, --off-cpu, --wakers and --wall");
	return 0;
}

static int select_sketches(struct flame_job *job, const char *name, struct error *error)
{
	if (!profile_finish(job->profile))
		return fail(error, STATUS_INPUT,
			    "%s has no stacks; 'sketch record --stacks' takes them",
			    name ?: "the sample");
	if (!job->selects)
		return 0;
	job->query.only = &job->selection.only;
	job->query.base = compare_sides ? &job->selection.base : NULL;
	return clustering_mine(&job->clustering, error) ?:
	       selection_make(&job->selection, &job->clustering, error);
}

int with_flame(const struct input *input, __u64 shape,
	       int (*show)(const struct flame_view *view, struct error *error), struct error *error)
{
	struct model *model = input_model(input);
	struct flame_job job = {
		.query = { .kind = compare_sides ? FLAME_WALL : FLAME_ON_CPU, .no_idle = no_idle },
		.selection = { .shape = shape, .cluster = cluster, .compare = compare_sides },
		.selects = cluster || compare_sides || wheres.count || shape != ANY_SHAPE,
		.profile = profile_new(model),
		.clustering = { .capture = model->capture, .rows = &job.rows },
	};
	int result;

	model->visitor.classes = CLASS_BIT(SKETCH_CLASS_STACK);
	if (job.selects)
		model_observe(model, (struct observer){ .sketch = rows_add, .data = &job.rows });
	result = parse(&job, error) ?: read_input(model, input, error) ?:
		 select_sketches(&job, input_file(input), error);
	if (!result) {
		struct flame flame = flame_of(job.profile, job.query);

		result = show(&(struct flame_view){
			model->capture, &flame, job.selects ? &job.selection : NULL,
		}, error);
		flame_free(&flame);
	}
	free(job.selection.groups);
	clustering_free(&job.clustering);
	rows_free(&job.rows);
	profile_free(job.profile);
	input_free(model);
	return result;
}

static int print_svg(FILE *out, const void *view, struct error *error)
{
	print_flame_svg(out, view);
	return 0;
}

static int show_flame(const struct flame_view *view, struct error *error)
{
	if (json) {
		print_json(stdout, flame_json(view), false);
	} else if (!output) {
		print_flame_text(stdout, view);
		print_places(stdout, view->capture, TEXT_COLUMNS);
	}
	return output ? write_output(output, print_svg, view, error) : 0;
}

static int run_flame(struct error *error)
{
	if (output && check_not_input(output, &own_input.files, "capture", error))
		return -1;
	own_input.uses_labels = !json;
	return with_flame(&own_input, own_shape, show_flame, error);
}

const struct command flame_command = {
	.name = "flame",
	.summary = "flame graphs of time on and off the CPU",
	.usage = "[FILE | -d TIME] [OPTION...]",
	.about = "Say which functions had the time, in a FILE that was recorded with --stacks or in\n"
		 "a sample of the live system.",
	.example = "flame slow.sketch --off-cpu --comm app -o app.svg",
	.options = options,
	.files = &own_input.files,
	.run = run_flame,
};
