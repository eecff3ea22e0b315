// SPDX-License-Identifier: GPL-2.0
#include "capture/event.h"
#include "flame/cmd.h"
#include "lib/output_file.h"

struct drawing {
	const struct options *options;
	struct flame_query query;
	struct condition conditions[MAX_CONDITIONS];
	struct choice choice;
	bool chooses;		/* some sketches only */
	struct profile *profile;
	struct rows rows;
	struct clustering clustering;
};

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct drawing *drawing = data;

	profile_add_sketch(drawing->profile, sketch, slices, copies);
	if (drawing->chooses)
		rows_add(&drawing->rows, sketch, slices, copies);
}

static void take_wait(void *data, const struct sketch_wait *wait)
{
	profile_add_wait(((struct drawing *)data)->profile, wait);
}

static void take_event(void *data, const struct event *event)
{
	profile_add_event(((struct drawing *)data)->profile, event);
}

static int parse_kind(struct drawing *drawing, struct error *error)
{
	unsigned int given = 0;

	drawing->query.kind = drawing->choice.compare ? FLAME_WALL : FLAME_ON_CPU;
	for (enum flame_kind kind = 0; kind < FLAME_KINDS; kind++) {
		if (!own_option(drawing->options, strf("--%s", flame_kind_name(kind)).text))
			continue;
		drawing->query.kind = kind;
		given++;
	}
	if (given > 1)
		return fail(error, STATUS_INPUT, "give one of --on-cpu, --off-cpu, --wakers and --wall");
	return 0;
}

static int parse(struct drawing *drawing, struct error *error)
{
	const struct options *options = drawing->options;
	const char *cluster = own_option(options, "--cluster");
	__u64 id = 0;

	if (cluster && parse_number("--cluster", cluster, 1, ~0U, &id, error))
		return -1;
	for (unsigned int i = 0; i < options->nr_conditions; i++)
		if (condition_parse(&drawing->conditions[i], options->conditions[i], error))
			return -1;
	drawing->query.focus = options->focus;
	drawing->query.no_idle = own_option(options, "--no-idle");
	drawing->choice.shape = options->query.shape;
	drawing->choice.cluster = id;
	drawing->choice.compare = own_option(options, "--slow-vs-fast");
	drawing->chooses = id || drawing->choice.compare || options->nr_conditions ||
			   options->query.shape != ANY_SHAPE;
	return parse_kind(drawing, error);
}

static int choose(struct drawing *drawing, const struct capture *capture, struct error *error)
{
	if (!profile_finish(drawing->profile))
		return fail(error, STATUS_INPUT, "%s has no stacks; 'sketch record --stacks' takes them",
			    drawing->options->file ?: "the sample");
	if (!drawing->chooses)
		return 0;
	drawing->clustering = (struct clustering){
		.capture = capture,
		.rows = &drawing->rows,
		.conditions = drawing->conditions,
		.nr_conditions = drawing->options->nr_conditions,
	};
	drawing->query.only = &drawing->choice.only;
	drawing->query.base = drawing->choice.compare ? &drawing->choice.base : NULL;
	return clustering_mine(&drawing->clustering, error) ?:
	       choice_make(&drawing->choice, &drawing->clustering, error);
}

int with_flame(const struct options *options,
	       int (*show)(const struct options *, const struct flame_view *, struct error *),
	       struct error *error)
{
	struct drawing drawing = { .options = options };
	struct visitor visitor = {
		.sketch = take_sketch, .wait = take_wait, .event = take_event,
		.classes = CLASS_BIT(SKETCH_CLASS_STACK), .data = &drawing,
	};
	struct capture *capture = capture_new();
	int result;

	capture->visitor = &visitor;
	drawing.profile = profile_new(capture);
	result = parse(&drawing, error) ?: read_input(capture, options, error) ?:
		 choose(&drawing, capture, error);
	if (!result) {
		struct flame flame = flame_of(drawing.profile, drawing.query);
		struct flame_view view = { capture, &flame, drawing.chooses ? &drawing.choice : NULL };

		result = show(options, &view, error);
		flame_free(&flame);
	}
	choice_free(&drawing.choice);
	clustering_free(&drawing.clustering);
	rows_free(&drawing.rows);
	profile_free(drawing.profile);
	capture_free(capture);
	return result;
}

static int print_svg(FILE *out, const void *view, struct error *error)
{
	print_flame_svg(out, view);
	return 0;
}

static int show_flame(const struct options *options, const struct flame_view *view,
		      struct error *error)
{
	if (options->json)
		print_flame_json(stdout, view);
	else if (!options->output)
		print_flame_text(stdout, view);
	return options->output ? write_output(options->output, print_svg, view, error) : 0;
}

static int run_flame(const struct options *options, struct error *error)
{
	if (options->output && spare_inputs(options, "capture", error))
		return -1;
	return with_flame(options, show_flame, error);
}

static const struct own_option own[] = { FLAME_OPTIONS, {} };

bool has_flame_option(const struct options *options)
{
	for (const struct own_option *option = own; option->name; option++)
		if (own_option(options, option->name))
			return true;
	return options->nr_conditions || focus_is_set(&options->focus);
}

const struct command flame_command = {
	.name = "flame",
	.accepts = "hjodpwPNG",
	.own = own,
	.run = run_flame,
	.help = "usage: sketch flame [FILE | -d TIME] [-o FILE.svg] [--json] [OPTION...]\n"
		"\n"
		"Say which functions had the time, in a FILE that was recorded with --stacks or in\n"
		"a sample of the live system.\n"
		"\n"
		"  -o, --output FILE     draw a flame graph, as SVG, in place of the summary\n"
		"  --on-cpu              time on a CPU; the default\n"
		"  --off-cpu             time blocked\n"
		"  --wakers              time blocked, with the stack that ended each wait\n"
		"  --wall                time on a CPU and blocked together\n"
		"  --no-idle             leave out waits for new work\n"
		"  --comm NAME           only this tier or program; also --pid N, --cgroup PATH\n"
		"  --shape ID            only the sketches of this shape\n"
		"  --cluster ID          ... of this cluster, as 'sketch clusters' numbers them\n"
		"  --where COND          ... that meet COND; see 'sketch clusters --help'\n"
		"  --slow-vs-fast        compare that cluster, or the worst, with its shape's fast one;\n"
		"                        the default is then --wall\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"\n"
		"Example: sketch flame slow.sketch --off-cpu --comm app -o app.svg\n",
};
