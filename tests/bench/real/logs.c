// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "logs.h"

static bool add_line(union calls *calls, const char *line)
{
	struct call call = {};
	int fields = sscanf(line, "service=%31s id=%31s tid=%u from_ns=%llu until_ns=%llu",
			    call.service, call.key.id, &call.tid, &call.from_ns, &call.until_ns);

	call.key.is_client = !strcmp(call.service, "client");
	if ((fields != 5 && (fields != 2 || call.key.is_client)) || hashmap_find(calls, call.key))
		return false;
	*hashmap_get(calls, call.key) = call;
	return true;
}

/* The part of @id before @end, or all of it if that is NULL. */
static struct call *find(const union calls *calls, const char *id, const char *end, bool is_client)
{
	struct call_key key = { .is_client = is_client };

	snprintf(key.id, sizeof(key.id), "%.*s", end ? (int)(end - id) : (int)strlen(id), id);
	return hashmap_find(calls, key);
}

static bool link_call(const union calls *calls, struct call *call)
{
	const char *last_dot = strrchr(call->key.id, '.');

	call->request = find(calls, call->key.id, strchr(call->key.id, '.'), true);
	if (call->key.is_client)
		return find(calls, call->key.id, NULL, false);
	call->caller = find(calls, call->key.id, last_dot, !last_dot);
	return call->caller && call->request;
}

int logs_read(const char *path, union calls *calls, struct error *error)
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
	hashmap_for_each(call, calls)
		if (!link_call(calls, call))
			return fail(error, STATUS_INPUT, "%s: nobody logged the other end of %s's %s",
				    path, call->service, call->key.id);
	return number ? 0 : fail(error, STATUS_INPUT, "%s is empty", path);
}
