// SPDX-License-Identifier: GPL-2.0
/*
 * Run a command, then print each tier's least and total true latency over the
 * sketches that took a path meanwhile. The views give only the total.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../crew.h"
#include "../recording.h"

static void execute(void *arg)
{
	char **command = arg;

	dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(command[0], command);
	err(1, "%s", command[0]);
}

int main(int argc, char **argv)
{
	char tiers[SKETCH_MAX_TIERS * SKETCH_NAME_LEN], *rest = tiers;
	struct recording rec;

	if (argc < 3)
		errx(2, "usage: latencies 'TIER>TIER...' COMMAND...");
	recording_start(&rec);
	crew_join(crew_process("command", execute, argv + 2));
	recording_finish(&rec);
	snprintf(tiers, sizeof(tiers), "%s", argv[1]);
	while (rest) {
		const char *tier = strsep(&rest, ">");
		struct true_latency latency = recording_true_latency(&rec, argv[1], tier);

		printf("%s %" PRIu64 " %" PRIu64 "\n", tier, latency.least_ns, latency.total_ns);
	}
	recording_free(&rec);
	return 0;
}
