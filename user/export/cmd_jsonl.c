// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "export/jsonl.h"
#include "model/cmd.h"

/* Even if every byte has to be escaped, it fits in struct words. */
#define MAX_HOST_BYTES	128

int export_jsonl(const struct options *options, struct error *error)
{
	const char *host = own_option(options, "--host");
	struct capture *capture;
	struct jsonl jsonl;
	int result;

	if (host && (!host[0] || strlen(host) > MAX_HOST_BYTES))
		return fail(error, STATUS_INPUT, "bad --host: give a name of 1 to %d bytes",
			    MAX_HOST_BYTES);
	if (options->query.subject != SUBJECT_SHAPES || options->query.shape != ANY_SHAPE)
		return fail(error, STATUS_INPUT,
			    "jsonl holds the whole capture; drop --shape, --sketch and --slowest");
	capture = capture_new();
	jsonl_begin(&jsonl, capture, host, stdout);
	result = read_input(capture, options, error);
	if (!result && !jsonl_end(&jsonl))
		result = fail(error, STATUS_INPUT, "%s does not name its host; give --host NAME",
			      options->file);
	say_filter(capture);
	capture_free(capture);
	return result;
}
