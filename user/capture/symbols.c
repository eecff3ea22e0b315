// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "capture/symbols.h"
#include "kmod/export/text.h"
#include "lib/text.h"
#include "lib/util.h"

static void add_name(struct symbols *symbols, enum symbol_kind kind, const char *raw)
{
	char key[1 + SKE_ESCAPED(SYMBOL_MAX_LEN)] = { '0' + kind };

	ske_escape(key + 1, sizeof(key) - 1, raw);
	/* Only the module's views need these escaped, and C++ and Java names are full of them. */
	if (kind == SYMBOL_USER || kind == SYMBOL_RUNTIME)
		unescape(key + 1, " =>");
	symbols->has_python |= !!after_prefix(raw, PYTHON_PREFIX);
	*array_add(symbols->names, symbols->nr_names) =
		(struct symbol){ hashmap_get(&symbols->texts, key)->key + 1, kind };
}

static void add_node(struct symbols *symbols, struct stack_node node, __u8 depth)
{
	symbols->depths = array_grow(symbols->depths, symbols->nr_nodes, sizeof(*symbols->depths));
	symbols->depths[symbols->nr_nodes] = depth;
	*array_add(symbols->nodes, symbols->nr_nodes) = node;
}

static bool add_names(struct symbols *symbols, const unsigned char *at, const unsigned char *end)
{
	while (at < end) {
		const unsigned char *last = memchr(at + 1, '\0', end - at - 1);

		if (!last || last == at + 1 || last - at > SYMBOL_MAX_LEN ||
		    symbols->nr_names == SYMBOLS_MAX_NAMES)
			return false;
		add_name(symbols, *at < SYMBOL_KINDS ? *at : SYMBOL_USER, (const char *)at + 1);
		at = last + 1;
	}
	return true;
}

static bool add_nodes(struct symbols *symbols, const unsigned char *at, size_t count)
{
	struct stack_node node;

	for (; count; count--, at += sizeof(node)) {
		memcpy(&node, at, sizeof(node));
		if (node.caller >= symbols->nr_nodes || node.name >= symbols->nr_names ||
		    symbols->depths[node.caller] == STACK_MAX_DEPTH ||
		    symbols->nr_nodes == SYMBOLS_MAX_NODES)
			return false;
		add_node(symbols, node, symbols->depths[node.caller] + 1);
	}
	return true;
}

bool symbols_add(struct symbols *symbols, const struct chunk *chunk)
{
	const unsigned char *nodes = chunk->data + sizeof(struct symbols_header);
	struct symbols_header header;

	if (chunk->size < sizeof(header))
		return false;
	memcpy(&header, chunk->data, sizeof(header));
	if (header.nr_nodes > (chunk->size - sizeof(header)) / sizeof(struct stack_node))
		return false;
	if (!has_stacks(symbols)) {
		add_name(symbols, SYMBOL_UNNAMED, "[unknown]");
		add_node(symbols, (struct stack_node){}, 0);
	}
	symbols->header = header;
	return add_names(symbols, nodes + header.nr_nodes * sizeof(struct stack_node),
			 chunk->data + chunk->size) &&
	       add_nodes(symbols, nodes, header.nr_nodes);
}

bool symbols_rename(struct symbols *symbols, const struct chunk *chunk)
{
	struct rename rename;

	for (size_t at = 0; at + sizeof(rename) <= chunk->size; at += sizeof(rename)) {
		memcpy(&rename, chunk->data + at, sizeof(rename));
		if (!rename.from || max(rename.from, rename.to) >= symbols->nr_names)
			return false;
		symbols->names[rename.from] = symbols->names[rename.to];
	}
	return chunk->size % sizeof(rename) == 0;
}

void symbols_free(struct symbols *symbols)
{
	hashmap_free(&symbols->texts);
	free(symbols->names);
	free(symbols->nodes);
	free(symbols->depths);
}

__u32 stack_of_event(const struct symbols *symbols, const struct event *event)
{
	__u32 stack = NO_STACK;

	if (event->size == sizeof(stack))
		memcpy(&stack, event->data, sizeof(stack));
	return stack < symbols->nr_nodes ? stack : NO_STACK;
}

unsigned int stack_names(const struct symbols *symbols, __u32 stack, __u32 names[STACK_MAX_DEPTH])
{
	unsigned int count = 0;

	for (; stack != NO_STACK; stack = symbols->nodes[stack].caller)
		names[count++] = symbols->nodes[stack].name;
	return count;
}

const char *naming_advice(const struct symbols *symbols, const char *name)
{
	if (!strcmp(name, UNNAMED_NODE))
		return "To name " UNNAMED_NODE
		       ", run node with --perf-basic-prof --interpreted-frames-native-stack.";
	if (!strcmp(name, UNNAMED_JAVA))
		return "To name " UNNAMED_JAVA ", run java with -XX:+PreserveFramePointer, and 'jcmd PID Compiler.perfmap' before the recording ends.";
	if (!strcmp(name, UNNAMED_JIT))
		return UNNAMED_JIT " is code made at run time. To name it, have its runtime write /tmp/perf-PID.map.";
	if (!strcmp(name, "_PyEval_EvalFrameDefault") && !symbols->has_python)
		return "To name Python's functions, run Python 3.12 or later with -X perf.";
	return NULL;
}
