// SPDX-License-Identifier: GPL-2.0
/* The control parser accepts only what is in range, and understands the views' escapes. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "export/parse.h"
#include "export/text.h"

#define MAX_NAME	250	/* fits one write even if every byte is escaped */

static void check_request(const char *text, size_t size)
{
	struct ske_command request;

	if (ske_control_parse(text, size, &request))
		return;
	assert(size <= SKE_CONTROL_MAX && request.given);
	assert(!(request.given & SKE_SET_START) || !(request.given & SKE_SET_STOP));
	assert(request.pid <= 4194304 && request.budget <= SKE_BUDGET_WHOLE);
	assert(!request.pid || (request.given & SKE_SET_PID));
	assert(!request.budget || (request.given & SKE_SET_BUDGET));
	assert(memchr(request.comm, 0, sizeof(request.comm)));
	assert(memchr(request.cgroup, 0, sizeof(request.cgroup)));
	assert(!request.cgroup[0] || request.cgroup[0] == '/');
}

static void check_round_trip(const char *text, size_t size)
{
	char name[MAX_NAME + 1] = {}, escaped[SKE_ESCAPED(MAX_NAME)], line[sizeof(escaped) + 16];
	struct ske_command request;
	const char *error;
	size_t length;

	memcpy(name, text, strnlen(text, size < MAX_NAME ? size : MAX_NAME));
	length = ske_escape(escaped, sizeof(escaped), name);
	assert(length == strlen(escaped) && !strpbrk(escaped, " =>\t\n\r\033\177"));

	error = ske_control_parse(line, sprintf(line, "cgroup=/%s\n", escaped), &request);
	assert(!error && request.given == SKE_SET_CGROUP && !strcmp(request.cgroup + 1, name));
	error = ske_control_parse(line, sprintf(line, "comm=%s\n", escaped), &request);
	assert(strlen(name) < SKETCH_NAME_LEN ? !error && !strcmp(request.comm, name) : !!error);

	/* A short buffer gets a prefix. */
	length = ske_escape(line, 1 + size % 32, name);
	assert(length <= size % 32 && !line[length] && !memcmp(line, escaped, length));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_request((const char *)data, size);
	check_round_trip((const char *)data, size);
	return 0;
}
