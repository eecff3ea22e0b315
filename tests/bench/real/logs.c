// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "logs.h"

/* A client and its front log the same id. */
static struct key key_of(const char *id, bool is_client)
{
	struct key key = text_key(id);

	key.c = is_client;
	return key;
}

static bool is_client(const struct call *call)
{
	return !strcmp(call->service, "client");
}

static bool add_line(struct map *calls, const char *line)
{
	struct call call = {};
	int fields = sscanf(line, "service=%31s id=%31s tid=%u from_ns=%llu until_ns=%llu",
			    call.service, call.id, &call.tid, &call.from_ns, &call.until_ns);

	call.key = key_of(call.id, is_client(&call));
	if ((fields != 5 && (fields != 2 || is_client(&call))) || map_find(calls, call.key))
		return false;
	*(struct call *)map_get(calls, call.key, sizeof(call)) = call;
	return true;
}

/* The part of @id before @end, or all of it if that is NULL. */
static struct call *find(const struct map *calls, const char *id, const char *end, bool is_client)
{
	char part[32];

	snprintf(part, sizeof(part), "%.*s", end ? (int)(end - id) : (int)strlen(id), id);
	return map_find(calls, key_of(part, is_client));
}

static bool link_call(const struct map *calls, struct call *call)
{
	const char *last_dot = strrchr(call->id, '.');

	call->request = find(calls, call->id, strchr(call->id, '.'), true);
	if (is_client(call))
		return find(calls, call->id, NULL, false);
	call->caller = find(calls, call->id, last_dot, !last_dot);
	return call->caller && call->request;
}

int logs_read(const char *path, struct map *calls, struct error *error)
{
	FILE *file = fopen(path, "re");
	unsigned int number = 0;
	struct call *call;
	bool good = true;
	char line[256];

	if (!file)
		return fail_errno(error, "open", path);
	for (; good && fgets(line, sizeof(line), file); number++)
		good = add_line(calls, line);
	fclose(file);
	if (!good)
		return fail(error, STATUS_INPUT, "%s, line %u: this is no call, or repeats an id", path,
			    number);
	map_for_each(call, calls)
		if (!link_call(calls, call))
			return fail(error, STATUS_INPUT, "%s: nobody logged the other end of %s's %s",
				    path, call->service, call->id);
	return number ? 0 : fail(error, STATUS_INPUT, "%s is empty", path);
}
