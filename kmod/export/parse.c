// SPDX-License-Identifier: GPL-2.0
/* Parses a whole write before anything is acted on, so that a bad one changes nothing. */
#include "parse.h"

#define MAX_PID	(4 * 1024 * 1024)

struct span {
	const char *at, *end;
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

/* If @word starts with @prefix, step past that. */
static bool skip(struct span *word, const char *prefix)
{
	size_t length = strlen(prefix);

	if ((size_t)(word->end - word->at) < length || memcmp(word->at, prefix, length))
		return false;
	word->at += length;
	return true;
}

static bool is(struct span word, const char *whole)
{
	return skip(&word, whole) && word.at == word.end;
}

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Reads digits while they last. Returns how many, or -1 once the value is past @most. */
static int read_digits(struct span *word, u32 most, u32 *value)
{
	int count = 0;

	for (*value = 0; word->at < word->end && *word->at >= '0' && *word->at <= '9'; count++) {
		*value = *value * 10 + (*word->at++ - '0');
		if (*value > most)
			return -1;
	}
	return count;
}

static bool parse_percent(struct span word, u32 *hundredths)
{
	int digits = read_digits(&word, 100, hundredths), decimals = 0;
	u32 fraction = 0;

	if (digits > 0 && skip(&word, ".")) {
		decimals = read_digits(&word, 99, &fraction);
		if (decimals < 1 || decimals > 2)
			return false;
	}
	*hundredths = *hundredths * 100 + (decimals == 1 ? fraction * 10 : fraction);
	if (digits > 0)
		skip(&word, "%");
	return digits >= 0 && word.at == word.end && *hundredths <= SKE_BUDGET_WHOLE;
}

/* Undo the views' \xNN. */
static bool parse_text(struct span word, char *text, size_t size)
{
	size_t used = 0;

	memset(text, 0, size);
	while (word.at < word.end) {
		int c = (unsigned char)*word.at;

		if (c != '\\') {
			word.at++;
		} else if (skip(&word, "\\x") && word.end - word.at >= 2 &&
			   hex_digit(word.at[0]) >= 0 && hex_digit(word.at[1]) >= 0) {
			c = hex_digit(word.at[0]) * 16 + hex_digit(word.at[1]);
			word.at += 2;
		} else {
			return false;
		}
		if (!c || used + 1 == size)
			return false;
		text[used++] = (char)c;
	}
	return true;
}

static const char *parse_word(struct span word, struct ske_command *command)
{
	if (is(word, "start")) {
		command->given |= SKE_SET_START;
	} else if (is(word, "stop")) {
		command->given |= SKE_SET_STOP;
	} else if (is(word, "reset")) {
		command->given |= SKE_SET_RESET;
	} else if (skip(&word, "pid=")) {
		command->given |= SKE_SET_PID;
		if (read_digits(&word, MAX_PID, &command->pid) < 0 || word.at != word.end)
			return "pid takes a number from 0 to 4194304";
	} else if (skip(&word, "budget=")) {
		command->given |= SKE_SET_BUDGET;
		if (!parse_percent(word, &command->budget))
			return "budget takes a percentage from 0.01 to 100, or 0";
	} else if (skip(&word, "mode=")) {
		command->given |= SKE_SET_MODE;
		command->sched_only = is(word, "sched");
		if (!command->sched_only && !is(word, "full") && !is(word, ""))
			return "mode takes full or sched";
	} else if (skip(&word, "comm=")) {
		command->given |= SKE_SET_COMM;
		if (!parse_text(word, command->comm, sizeof(command->comm)))
			return "comm takes up to 15 bytes, and a backslash only as \\xNN";
	} else if (skip(&word, "cgroup=")) {
		command->given |= SKE_SET_CGROUP;
		if (!parse_text(word, command->cgroup, sizeof(command->cgroup)) ||
		    (command->cgroup[0] && command->cgroup[0] != '/'))
			return "cgroup takes a path from /, and a backslash only as \\xNN";
	} else {
		return "the words are start, stop, reset, pid=, cgroup=, comm=, budget= and mode=";
	}
	return NULL;
}

/* Returns NULL, or what is wrong with @text. */
const char *ske_control_parse(const char *text, size_t length, struct ske_command *command)
{
	const char *end = text + length, *error;
	struct span word;

	memset(command, 0, sizeof(*command));
	if (length > SKE_CONTROL_MAX)
		return "a write is at most 1023 bytes";
	for (word.at = text; word.at < end; word.at = word.end) {
		for (word.end = word.at; word.end < end && !is_blank(*word.end); word.end++)
			;
		if (word.end == word.at) {
			word.end++;
			continue;
		}
		error = parse_word(word, command);
		if (error)
			return error;
	}
	if ((command->given & SKE_SET_START) && (command->given & SKE_SET_STOP))
		return "start and stop contradict each other";
	return command->given ? NULL : "the line is empty";
}
