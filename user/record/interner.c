// SPDX-License-Identifier: GPL-2.0
/* Numbers names and stacks while recording, and writes each into the capture once. */
#include <string.h>

#include "capture/facts.h"
#include "lib/map.h"
#include "lib/util.h"
#include "record/stacks.h"

struct name {
	struct key key;
	__u32 number;
	char bytes[];		/* as in the chunk */
};

struct node {
	struct key key;		/* its caller and name */
	__u32 number;
};

__u32 intern_name(struct interner *interner, enum symbol_kind kind, const char *text)
{
	size_t length = strnlen(text, SYMBOL_MAX_LEN - 1);
	struct key key = text_key(text);
	struct name *name;

	key.c = key.c << 8 | kind;
	name = map_get_within(&interner->names, key, sizeof(*name) + length + 2,
			      SYMBOLS_MAX_NAMES - 1);
	if (!name)
		return 0;
	if (!name->number) {
		name->number = interner->names.count;
		name->bytes[0] = kind;
		memcpy(name->bytes + 1, text, length);
	}
	return name->number;
}

__u32 intern_stack(struct interner *interner, const __u32 *names, unsigned int count)
{
	__u32 stack = NO_STACK;

	while (count--) {
		struct key key = { stack, names[count], 0 };
		struct node *node = map_get_within(&interner->nodes, key, sizeof(*node),
						   SYMBOLS_MAX_NODES - 1);

		if (!node) {
			interner->header.folded++;
			break;
		}
		node->number = node->number ?: interner->nodes.count;
		stack = node->number;
	}
	return stack;
}

static bool put_bytes(struct chunk *chunk, const void *data, size_t size)
{
	if (size > CHUNK_MAX_DATA - chunk->size)
		return false;
	memcpy(chunk->data + chunk->size, data, size);
	chunk->size += size;
	return true;
}

static size_t size_of(const struct name *name)
{
	return strlen(name->bytes + 1) + 2;
}

/* Nodes go only with, or after, the last of the names. */
static void fill(struct interner *interner, struct chunk *chunk)
{
	struct symbols_header header = interner->header;
	size_t used = sizeof(header);

	for (size_t i = interner->written_names; i < interner->names.count && used < CHUNK_MAX_DATA;
	     i++)
		used += size_of(interner->names.entries[i]);
	header.nr_nodes = min(interner->nodes.count - interner->written_nodes,
			      span(used, CHUNK_MAX_DATA) / sizeof(struct stack_node));
	chunk->type = CHUNK_SYMBOLS;
	chunk->size = 0;
	put_bytes(chunk, &header, sizeof(header));
	for (size_t i = 0; i < header.nr_nodes; i++) {
		const struct node *node = interner->nodes.entries[interner->written_nodes++];

		put_bytes(chunk, &(struct stack_node){ node->key.a, node->key.b },
			  sizeof(struct stack_node));
	}
	for (; interner->written_names < interner->names.count; interner->written_names++) {
		const struct name *name = interner->names.entries[interner->written_names];

		if (!put_bytes(chunk, name->bytes, size_of(name)))
			break;
	}
}

static bool has_unwritten(const struct interner *interner)
{
	return !interner->began || interner->written_names < interner->names.count ||
	       interner->written_nodes < interner->nodes.count ||
	       memcmp(&interner->written, &interner->header, sizeof(interner->header));
}

int interner_flush(struct interner *interner, struct sink sink, struct chunk *chunk,
		   struct error *error)
{
	while (has_unwritten(interner)) {
		fill(interner, chunk);
		interner->began = true;
		interner->written = interner->header;
		if (sink.put(sink.target, chunk, error))
			return -1;
	}
	return 0;
}

void interner_free(struct interner *interner)
{
	map_free(&interner->names);
	map_free(&interner->nodes);
}
