// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "import/fields.h"
#include "lib/util.h"

/* Move the first of @names to @name. */
static bool next_name(const char **names, char name[FOREIGN_NAME_LEN])
{
	size_t length;

	*names += strspn(*names, "?|");
	length = strcspn(*names, "|");
	copy_name(name, FOREIGN_NAME_LEN, *names, length);
	*names += length;
	return length;
}

static bool take_number(const struct fields *fields, const char *names, __s64 *value)
{
	bool optional = names[0] == '?';
	char name[FOREIGN_NAME_LEN];

	while (next_name(&names, name))
		if (fields->number(fields->source, name, value))
			return true;
	return optional;
}

static bool take_comm(const struct fields *fields, const char *name, char *comm)
{
	bool optional = name[0] == '?';
	size_t size;
	const char *text = fields->text(fields->source, name + optional, &size);

	if (text)
		copy_name(comm, SKETCH_NAME_LEN, text, size);
	return text || optional;
}

static bool take_text(const struct fields *fields, const char *name, struct foreign *event)
{
	size_t size;
	const char *text = fields->text(fields->source, name, &size);

	if (!text)
		return false;
	size = strnlen(text, size);
	foreign_set_text(event, text, size - (size && text[size - 1] == '\n'));
	return true;
}

static bool take_all(const struct fields *fields, const struct kind *kind, struct foreign *event)
{
	for (unsigned int i = 0; i < FOREIGN_ARGS && kind->args[i]; i++)
		if (!take_number(fields, kind->args[i], &event->args[i]))
			return false;
	for (unsigned int i = 0; i < ARRAY_SIZE(kind->comms) && kind->comms[i]; i++)
		if (!take_comm(fields, kind->comms[i], event->comms[i]))
			return false;
	return !kind->text || take_text(fields, kind->text, event);
}

void fields_take(const struct fields *fields, const struct kind *kind, struct foreign *event)
{
	if (!kind)
		return;
	event->type = take_all(fields, kind, event) ? kind->type : FOREIGN_UNREADABLE;
	if (event->type == kind->type && kind->adjust)
		kind->adjust(event);
}

void fields_take_call(const struct fields *fields, unsigned int type, const char *call,
		      struct foreign *event)
{
	/* LTTng leaves some arguments out, so those that matter are placed by their names. */
	static const char *const places[] = {
		"?fd|uaddr|epfd|n|clone_flags|error_code|fd_in|out_fd|msqid|semid|shmid",
		"?op|nfds|cmd", "?count|val|len|size|msgsz", "?count", "?uaddr2|len",
	};

	event->type = type;
	copy_name(event->call, sizeof(event->call), call, strlen(call));
	if (type == SKETCH_EV_ENTER)
		for (unsigned int i = 0; i < ARRAY_SIZE(places); i++)
			take_number(fields, places[i], &event->args[i]);
	else if (!take_number(fields, "ret", &event->args[0]))
		event->type = FOREIGN_UNREADABLE;
}
