// SPDX-License-Identifier: GPL-2.0
/* An event's name and arguments as text. System calls come in five spellings. */
#include <linux/futex.h>
#include <string.h>

#include "import/kinds.h"
#include "import/line.h"
#include "import/pattern.h"
#include "lib/util.h"

/* "fd: 3, buf: 0x7ffd10, count: 400", all in hexadecimal. */
static void scan_arguments(const char *text, struct foreign *event)
{
	for (unsigned int i = 0; i < FOREIGN_ARGS && (text = strstr(text, ": ")); i++) {
		text += 2;
		scan_number(&text, 16, &event->args[i]);
	}
}

static void scan_field(const char *text, const char *label, __s64 *value)
{
	text = strstr(text, label);
	if (!text)
		return;
	text += strlen(label);
	scan_number(&text, 10, value);
}

/* trace-cmd's plugin: "op=FUTEX_WAIT|FUTEX_PRIVATE_FLAG uaddr=0x55d0 val=0x00000002 ..." */
static void scan_futex(const char *text, struct foreign *event)
{
	static const char *const commands[] = {
		"WAIT", "WAKE", "FD", "REQUEUE", "CMP_REQUEUE", "WAKE_OP", "LOCK_PI", "UNLOCK_PI",
		"TRYLOCK_PI", "WAIT_BITSET", "WAKE_BITSET", "WAIT_REQUEUE_PI", "CMP_REQUEUE_PI",
	};
	size_t length = strcspn(text, "| ");

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (after_prefix(text, commands[i]) == text + length)
			event->args[1] = i | (strstr(text, "PRIVATE") ? FUTEX_PRIVATE_FLAG : 0);
	scan_field(text, " uaddr=", &event->args[0]);
	scan_field(text, " val=", &event->args[2]);
	scan_field(text, " uaddr2=", &event->args[4]);
}

static unsigned int parse_raw_call(bool enters, const char *text, struct foreign *event)
{
	text = after_prefix(text, "NR ");
	if (!text || !scan_number(&text, 10, &event->number))
		return FOREIGN_UNREADABLE;
	if (!pattern_match(enters ? " (%x0, %x1, %x2, %x3, %x4, %x5)" : " = %d0", text, event))
		return FOREIGN_UNREADABLE;
	return enters ? SKETCH_EV_ENTER : SKETCH_EV_EXIT;
}

static unsigned int parse_named_call(bool enters, const char *call, const char *text,
				     struct foreign *event)
{
	copy_name(event->call, sizeof(event->call), call, strlen(call));
	if (!enters)
		return pattern_match("%x0", text, event) ? SKETCH_EV_EXIT : FOREIGN_UNREADABLE;
	if (after_prefix(text, "op=FUTEX_"))
		scan_futex(after_prefix(text, "op=FUTEX_"), event);
	else
		scan_arguments(text, event);
	return SKETCH_EV_ENTER;
}

/* ftrace's own: "sys_read(fd: 3, ...)" and "sys_read -> 0x400". */
static unsigned int parse_bare_call(const char *call, const char *text, struct foreign *event)
{
	if (*text == '(' && text[strlen(text) - 1] == ')')
		return parse_named_call(true, call, text, event);
	text = after_prefix(text, " -> ");
	return text ? parse_named_call(false, call, text, event) : FOREIGN_UNREADABLE;
}

static unsigned int parse_kind(const struct kind *kind, const char *text, struct foreign *event)
{
	for (unsigned int i = 0; i < KIND_FORMATS && kind->formats[i]; i++) {
		if (!pattern_match(kind->formats[i], text, event))
			continue;
		if (kind->adjust)
			kind->adjust(event);
		return kind->type;
	}
	return FOREIGN_UNREADABLE;
}

static unsigned int parse_named(const char *name, const char *text, struct foreign *event)
{
	const char *entered = after_prefix(name, "sys_enter"), *left = after_prefix(name, "sys_exit");
	const char *call = entered ?: left;
	const struct kind *kind;

	if (call && *call)
		return parse_named_call(entered, call + 1, text, event);
	if (call)
		return parse_raw_call(entered, text, event);
	kind = kind_find(name);
	return kind ? parse_kind(kind, text, event) : FOREIGN_UNUSED;
}

void line_parse_body(const char *body, struct foreign *event)
{
	size_t length = strcspn(body, ":( ");
	const char *rest = body + length, *call;

	copy_name(event->name, sizeof(event->name), body, length);
	call = after_prefix(event->name, "sys_");
	if (*rest == ':')
		event->type = parse_named(event->name, rest + 1 + strspn(rest + 1, " \t"), event);
	else if (call)
		event->type = parse_bare_call(call, rest, event);
	else	/* "vfs_read <-ksys_read" or "<stack trace>", unless it is a name cut short */
		event->type = *rest == ' ' ? FOREIGN_UNUSED : FOREIGN_UNREADABLE;
}
