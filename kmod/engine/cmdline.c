// SPDX-License-Identifier: GPL-2.0
/*
 * Names what python, node or java runs. A command line can hold secrets, so the result is only
 * ever the base name of the interpreter's first operand. Where an option makes it unclear which
 * word that is, there is no result. The line comes in pieces, and is never stored.
 */
#include "cmdline.h"

enum state {
	AT_PROGRAM,
	AT_OPTION,	/* or at the operand */
	AT_VALUE,	/* of the option before */
	AFTER_VALUE,	/* which was in the option's own word */
	AT_MODULE,
	AT_END,
};

#define WORDS(...)	((const char * const []){ __VA_ARGS__, NULL })

/* A list is NULL if it is empty. */
struct ske_interpreter {
	const char * const *programs;		/* without their versions */
	const char * const *with_value;		/* options whose value may be the next word */
	const char * const *with_code;		/* options after which no script follows */
	const char * const *with_module;	/* options whose value is what runs */
	const char * const *suffixes;		/* of a script's name */
	bool joins_letters;		/* "-uc" is "-u -c" */
	bool has_unlisted_values;	/* other long options may take the next word too */
	bool has_classes;		/* and files of options, as in "@options" */
};

static const struct ske_interpreter interpreters[] = {
	{
		.programs = WORDS("python", "pypy", "platform-python"),
		.with_value = WORDS("-W", "-X", "-Q", "--check-hash-based-pycs", "--jit"),
		.with_code = WORDS("-", "-c"),
		.with_module = WORDS("-m"),
		.joins_letters = true,
	},
	{
		.programs = WORDS("node", "nodejs"),
		.with_value = WORDS("-r", "--require", "--import", "--loader", "-C", "--conditions",
				    "--experimental-loader", "--env-file", "--title"),
		.with_code = WORDS("-", "-e", "-p", "-pe", "--eval", "--print", "--run"),
		.suffixes = WORDS(".js", ".mjs", ".cjs", ".ts"),
		.has_unlisted_values = true,
	},
	{
		.programs = WORDS("java"),
		.with_value = WORDS("-cp", "-classpath", "--class-path", "-p", "--module-path",
				    "--upgrade-module-path", "--add-modules", "--add-opens",
				    "--add-exports", "--add-reads", "--patch-module", "--source",
				    "--limit-modules", "--enable-native-access"),
		.with_code = WORDS("-d", "--describe-module"),
		.with_module = WORDS("-m", "--module"),
		.suffixes = WORDS(".jar", ".war", ".java"),
		.has_classes = true,
	},
};

static bool is_listed(const char * const *list, const char *word, size_t length)
{
	for (; list && *list; list++)
		if (!strncmp(*list, word, length) && !(*list)[length])
			return true;
	return false;
}

static bool runs(const struct ske_interpreter *interpreter, const char *program)
{
	size_t length = strcspn(program, "0123456789");

	/* Such as "python3.13t". */
	return is_listed(interpreter->programs, program, length) &&
	       !program[length + strspn(program + length, "0123456789.dmt")];
}

/* Empty @script. Returns whether @program is an interpreter, whose command line is wanted. */
bool ske_cmdline_begin(struct ske_cmdline *c, const char *program, char script[SKE_SCRIPT_LEN])
{
	memset(script, 0, SKE_SCRIPT_LEN);
	for (c->interpreter = interpreters; !runs(c->interpreter, program);)
		if (++c->interpreter == interpreters + ARRAY_SIZE(interpreters))
			return false;
	c->script = script;
	c->state = AT_PROGRAM;
	c->length = 0;
	c->first = 0;
	c->in_doubt = false;
	return true;
}

static enum state take_name(struct ske_cmdline *c, const char *name)
{
	const char *dot = strrchr(name, '.');
	bool is_file = dot && is_listed(c->interpreter->suffixes, dot, strlen(dot));

	if (c->in_doubt && !is_file)
		return AT_END;
	if (c->interpreter->has_classes && dot && !is_file)
		name = dot + 1;
	if (name[strspn(name, ".")])
		memcpy(c->script, name, strnlen(name, SKE_SCRIPT_LEN - 1));
	return AT_END;
}

/* @value is the part of the word that follows the option, or NULL. */
static enum state take_option(struct ske_cmdline *c, const char *option, size_t length,
			      const char *value)
{
	const struct ske_interpreter *interpreter = c->interpreter;

	if (is_listed(interpreter->with_code, option, length))
		return AT_END;
	if (is_listed(interpreter->with_module, option, length))
		return value ? take_name(c, strrchr(value, '/') ? strrchr(value, '/') + 1 : value) :
			       AT_MODULE;
	if (is_listed(interpreter->with_value, option, length))
		return value ? AFTER_VALUE : AT_VALUE;
	c->in_doubt |= interpreter->has_unlisted_values && option[1] == '-' && length > 2 && !value;
	return AT_OPTION;
}

static enum state take_options(struct ske_cmdline *c, const char *word)
{
	size_t length = strcspn(word, "=");
	enum state next = AT_OPTION;

	if (!c->interpreter->joins_letters || word[1] == '-' || !word[1])
		next = take_option(c, word, length, word[length] ? word + length + 1 : NULL);
	else
		for (word++; *word && next == AT_OPTION; word++)
			next = take_option(c, (char[]){ '-', *word }, 2, word[1] ? word + 1 : NULL);
	return next == AFTER_VALUE ? AT_OPTION : next;
}

static enum state take_word(struct ske_cmdline *c, const char *word)
{
	switch (c->state) {
	case AT_PROGRAM:
		/* A process that has set its title has overwritten the rest, or part of it. */
		return runs(c->interpreter, word) ? AT_OPTION : AT_END;
	case AT_VALUE:
		return AT_OPTION;
	case AT_MODULE:
		return take_name(c, word);
	}
	if (c->first == '-')
		return take_options(c, word);
	if (c->first != '@' || !c->interpreter->has_classes)
		return take_name(c, word);
	/* The file may name the class, and then the next operand is the program's own. */
	c->in_doubt = true;
	return AT_OPTION;
}

/* Take the next piece of the line, whose words each end with a NUL. Returns whether to go on. */
bool ske_cmdline_feed(struct ske_cmdline *c, const char *bytes, size_t size)
{
	for (; size && c->state != AT_END; size--) {
		char byte = *bytes++;

		c->first = c->first ?: byte;
		if (!byte) {
			c->word[c->length] = '\0';
			c->state = take_word(c, c->word);
			c->length = 0;
			c->first = 0;
		} else if (byte == '/' && c->first != '-') {
			c->length = 0;
		} else if (c->length < sizeof(c->word) - 1) {
			c->word[c->length++] = byte;
		}
	}
	return c->state != AT_END;
}
