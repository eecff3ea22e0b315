// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/json.h"
#include "lib/options.h"
#include "lib/util.h"
#include "record/installation.h"
#include "uapi/version.h"

extern const struct command why_command, show_command, clusters_command, use_command, flame_command,
	report_command, record_command, watch_command, import_command, export_command,
	events_command, stats_command, mine_command, sched_command, diff_command;

static const struct {
	const struct command *command;
	const char *heading;
} commands[] = {
	{ &why_command, "Diagnose" }, { &show_command }, { &clusters_command }, { &use_command },
	{ &flame_command }, { &report_command },
	{ &record_command, "Capture" }, { &watch_command }, { &import_command }, { &export_command },
	{ &events_command, "Look at single events" }, { &stats_command }, { &mine_command },
	{ &sched_command, "Validate a scheduler" }, { &diff_command },
};

static void print_help(FILE *out)
{
	fputs("usage: sketch COMMAND [FILE] [OPTION...]\n"
	      "\n"
	      "Explain where requests and jobs spend their time, from what the sketch module traces.\n"
	      "\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (commands[i].heading)
			fprintf(out, "%s:\n", commands[i].heading);
		fprintf(out, "  %-9s %s\n", commands[i].command->name,
			commands[i].command->summary);
	}
	fputs("\n"
	      "'sketch COMMAND --help' lists the options; 'sketch --version' gives the version.\n"
	      "Exit status: 0 done, 1 a regression or a broken limit, 2 bad usage or input,\n"
	      "3 the module is missing or stopped, or access is denied.\n"
	      "\n"
	      "Example: sketch why -d 10s\n", out);
}

static void advise(void)
{
	struct installation installation;

	installation_read(&installation);
	print_advice(stderr, &installation);
}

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

static int run(const struct command *command, char **argv, struct error *error)
{
	int parsed = options_parse(command, argv, error);

	if (parsed > 0)
		options_help(stdout, command);
	if (parsed)
		return min(parsed, 0);
	if (!command->files || !command->files->count)
		check_version();
	return command->run(error);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].command->name))
			return commands[i].command;
	return NULL;
}

/* For the shell: the words that may follow @argv, which is empty or a command and its last word. */
static void complete(char **argv)
{
	const struct command *command = find_command(argv[0]);

	if (command)
		options_complete(stdout, command, argv[1] ?: "");
	for (size_t i = 0; !argv[0] && i < ARRAY_SIZE(commands); i++)
		puts(commands[i].command->name);
}

static int dispatch(char **argv, struct error *error)
{
	bool wants_help = is_among(argv[0], (const char *const[]){ "help", "--help", "-h", NULL });
	const struct command *command = find_command(argv[wants_help]);

	if (wants_help && command)
		options_help(stdout, command);
	else if (wants_help)
		print_help(stdout);
	else if (command)
		return run(command, argv + 1, error);
	else if (!strcmp(argv[0], "--version"))
		puts("sketch " SKETCH_VERSION);
	else if (!strcmp(argv[0], "--complete"))
		complete(argv + 1);
	else
		return fail(error, STATUS_INPUT, "unknown command '%s'; see 'sketch --help'",
			    argv[0]);
	return 0;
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
	json_set_alloc_funcs(must_alloc, free);
	if (argc < 2) {
		print_help(stderr);
		return STATUS_INPUT;
	}
	if (!dispatch(argv + 1, &error) && (fflush(stdout) || ferror(stdout)))
		fail_errno(&error, "write", "the output");
	if (error.status > STATUS_VERDICT)
		say("%s", error.text);
	if (error.status == STATUS_ACCESS && error.module_missing)
		advise();
	return error.status;
}
