/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks of a capture, as names. They form one tree, and a stack is its innermost node. */
#ifndef SKETCH_CAPTURE_SYMBOLS_H
#define SKETCH_CAPTURE_SYMBOLS_H

#include "capture/event.h"
#include "capture/format.h"
#include "lib/hashmap.h"
#include "uapi/stacks.h"

#define SYMBOLS_MAX_NAMES	(1U << 18)
#define SYMBOLS_MAX_NODES	(1U << 21)
#define SYMBOL_MAX_LEN		512
#define STACK_MAX_DEPTH		200
#define NO_STACK		0	/* the tree's root, and a name that is never used */

/* These are part of the capture format. */
enum symbol_kind {
	SYMBOL_USER,
	SYMBOL_RUNTIME,		/* of the C or C++ library */
	SYMBOL_KERNEL,
	SYMBOL_UNNAMED,		/* a frame with no symbol: "[file]" */
	SYMBOL_UNNAMED_RUNTIME,
	SYMBOL_GAP,		/* frames that could not be unwound */
	SYMBOL_KINDS
};

#define SYMBOLS_NO_LIBDW	0x1
#define SYMBOLS_NO_SIDEBAND	0x2	/* mappings were known only from /proc */
#define SYMBOLS_FOREIGN_PIDS	0x4	/* the recorder was in a pid namespace of its own */
#define SYMBOLS_MAP_REFUSED	0x8	/* a perf map was not its process's own */
#define SYMBOLS_TOO_LARGE	0x10	/* symbols were left unread at a limit of size */

/* Code made at run time that no perf map names: by the JVM, by Node, and by anything else. */
#define UNNAMED_JAVA		"[java-jit]"
#define UNNAMED_NODE		"[node-jit]"
#define UNNAMED_JIT		"[anonymous]"
#define PYTHON_PREFIX		"py::"	/* of the functions in Python's perf maps */

/* Begins a CHUNK_SYMBOLS. Nodes follow; then names, each a kind's byte, the text and a NUL. */
struct symbols_header {
	__u32 flags;
	__u32 nr_nodes;
	__u64 lost_mappings;	/* these two are of the recording so far */
	__u64 folded;		/* stacks cut short by a full table */
};

/* Nodes and names are numbered from 1, and come before whatever refers to them. */
struct stack_node {
	__u32 caller, name;
};

/* A CHUNK_RENAMES is an array of these. Wherever @from is used, earlier too, it stands for @to. */
struct rename {
	__u32 from, to;
};

/* Equal symbols have their text at one address. */
struct symbol {
	const char *text;	/* escaped, but for a function's ' ', '=' and '>' */
	enum symbol_kind kind;
};

/* Starts zeroed. */
struct symbols {
	struct symbols_header header;	/* the latest */
	struct symbol *names;
	struct stack_node *nodes;
	__u8 *depths;			/* as nodes[] */
	size_t nr_names, nr_nodes;
	DECLARE_HASHMAP(struct { const char *key; }) texts;	/* each after its kind's digit */
	bool has_python;		/* some of Python's own functions are named */
};

static inline bool has_stacks(const struct symbols *symbols)
{
	return symbols->nr_nodes;
}

/* False if it is malformed. */
bool symbols_add(struct symbols *symbols, const struct chunk *chunk);
bool symbols_rename(struct symbols *symbols, const struct chunk *chunk);
void symbols_free(struct symbols *symbols);

/* That of a SKETCH_EV_STACK, or NO_STACK. */
__u32 stack_of_event(const struct symbols *symbols, const struct event *event);

/* Lists the numbers of its names, the innermost first, and returns how many. */
unsigned int stack_names(const struct symbols *symbols, __u32 stack, __u32 names[STACK_MAX_DEPTH]);

/* For a frame that stands for a runtime's unnamed code, a sentence on how to name it; else NULL. */
const char *naming_advice(const struct symbols *symbols, const char *name);

#endif
