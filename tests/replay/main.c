// SPDX-License-Identifier: GPL-2.0
/* replay INPUT CAPTURE >NEW-CAPTURE: see replay.h. */
#include <err.h>
#include <unistd.h>

#include "capture/writer.h"
#include "replay.h"

int main(int argc, char **argv)
{
	struct error error = {};
	struct writer *writer;

	if (argc != 3 || isatty(STDOUT_FILENO))
		errx(STATUS_INPUT, "usage: replay INPUT CAPTURE >NEW-CAPTURE");
	writer = writer_new(STDOUT_FILENO, "standard output", &error);
	if (!writer || replay_input(argv[1], argv[2], (struct sink){ writer_put, writer, true }, &error))
		errx(STATUS_INPUT, "%s", error.text);
	writer_free(writer);
	return 0;
}
