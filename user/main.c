// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "model/cmd.h"
#include "model/names.h"
#include "record/installation.h"
#include "uapi/version.h"

static const struct command *const commands[] = {
	&why_command, &record_command, &show_command, &clusters_command, &export_command,
	&sched_command, &diff_command, &events_command, &stats_command, &import_command,
	&mine_command, &use_command, &flame_command, &report_command, &watch_command,
};

static const char help[] =
	"usage: sketch COMMAND [FILE] [OPTION...]\n"
	"\n"
	"Explain where requests and jobs spend their time, from what the sketch module traces.\n"
	"\n"
	"Diagnose:\n"
	"  why       name the causes of lost time, with evidence\n"
	"  show      shapes, or single sketches with their critical paths\n"
	"  clusters  groups of like sketches, and how the slow ones differ\n"
	"  use       utilisation, saturation and errors of each resource\n"
	"  flame     flame graphs of time on and off the CPU\n"
	"  report    all of these as one HTML page\n"
	"Capture:\n"
	"  record    capture the whole system to a file\n"
	"  watch     stay on: keep metrics, and save the recent past when something goes wrong\n"
	"  import    make a capture of another tracer's recording\n"
	"  export    write a capture for Perfetto, Graphviz, Prometheus and others\n"
	"Look at single events:\n"
	"  events    list them in order\n"
	"  stats     time and system calls, by process and in all\n"
	"  mine      frequent patterns, heavy hitters and bursts\n"
	"Validate a scheduler:\n"
	"  sched     delays, preemptions and migrations; limits on them\n"
	"  diff      compare two sets of runs\n"
	"\n"
	"'sketch COMMAND --help' lists the options; 'sketch --version' gives the version.\n"
	"Exit status: 0 done, 1 a regression or a broken limit, 2 bad usage or input,\n"
	"3 the module is missing or stopped, or access is denied.\n"
	"\n"
	"Example: sketch why -d 10s\n";

/* Either can read what the other writes, but the older one lacks features. */
static void check_version(void)
{
	char loaded[VERSION_LEN];

	read_loaded_version(loaded);
	if (!loaded[0] || !strcmp(loaded, SKETCH_VERSION))
		return;
	say("warning: the loaded module is version %s, and this tool " SKETCH_VERSION,
	    escape(loaded).text);
	advise();
}

static int run(const struct command *command, int argc, char **argv, struct error *error)
{
	struct options options;

	if (parse_options(command, argc, argv, &options, error))
		return -1;
	if (options.help) {
		fputs(command->help, stdout);
		return 0;
	}
	if (!options.file)
		check_version();
	return command->run(&options, error);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	return NULL;
}

static int dispatch(int argc, char **argv, struct error *error)
{
	bool wants_help = !strcmp(argv[0], "help") || !strcmp(argv[0], "--help") ||
			  !strcmp(argv[0], "-h");
	const struct command *command = find_command(argv[wants_help && argc > 1]);

	if (wants_help) {
		fputs(command ? command->help : help, stdout);
		return 0;
	}
	if (!strcmp(argv[0], "--version")) {
		puts("sketch " SKETCH_VERSION);
		return 0;
	}
	if (command)
		return run(command, argc, argv, error);
	return fail(error, STATUS_INPUT, "unknown command '%s'; see 'sketch --help'", argv[0]);
}

/* Else a file would get that number, and messages would be written into it. Writes still fail. */
static void fill_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	struct error error = { .status = STATUS_DONE };

	fill_closed_descriptors();
	if (argc < 2) {
		fputs(help, stderr);
		return STATUS_INPUT;
	}
	if (!dispatch(argc - 1, argv + 1, &error) && (fflush(stdout) || ferror(stdout)))
		fail_errno(&error, "write", "the output");
	if (error.status > STATUS_VERDICT)
		say("%s", error.text);
	if (error.status == STATUS_ACCESS && error.module_missing)
		advise();
	return error.status;
}
