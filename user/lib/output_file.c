// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/output_file.h"

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int spare_inputs(const struct options *options, const char *what, struct error *error)
{
	bool is_input = options->file && is_same_file(options->file, options->output);

	for (size_t side = 0; side < ARRAY_SIZE(options->sides); side++)
		for (unsigned int i = 0; i < options->sides[side].count; i++)
			is_input |= is_same_file(options->sides[side].files[i], options->output);
	if (!is_input)
		return 0;
	return fail(error, STATUS_INPUT, "-o %s would replace the %s itself", options->output, what);
}

int write_output(const char *path, int (*print)(FILE *out, const void *data, struct error *error),
		 const void *data, struct error *error)
{
	struct target target;
	int result;
	FILE *out;

	if (target_open(&target, path, error))
		return -1;
	out = fdopen(dup(target.fd), "w");
	result = out ? print(out, data, error) : 0;
	if (!result && (!out || fflush(out) || ferror(out)))
		result = fail_errno(error, "write", target.path);
	if (out)
		fclose(out);
	if (result) {
		target_abandon(&target, false);
		return -1;
	}
	if (target_commit(&target, error))
		return -1;
	say("wrote %s", path);
	return 0;
}
