// SPDX-License-Identifier: GPL-2.0
/*
 * A flame graph as pprof's profile.proto. Its fields are all numbers or byte strings, and may come
 * in any order, so each string and function is added when a sample first needs it.
 */
#include <stdlib.h>
#include <string.h>

#include "capture/hosts.h"
#include "export/output.h"
#include "flame/flame.h"

/* The schema's field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION,
	PROFILE_FUNCTION, PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE,
	PROFILE_COMMENT = 13,
};

enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* It tells pprof that the functions have their names, so that it looks for no binary. */
#define ONLY_MAPPING	1

struct message {
	unsigned char *bytes;
	size_t size;
};

struct pprof_string {
	const char *key;
	__u64 index;
};

struct pprof_function {
	struct function_key { __u64 name, file; } __packed key;
	__u64 id;	/* also of its one location */
};

struct pprof_name {
	const char *key;
	unsigned int frames;	/* a bit for each enum flame_frame that has it */
};

struct pprof {
	struct message profile;
	DECLARE_HASHMAP(struct pprof_name) names;
	DECLARE_HASHMAP(struct pprof_string) strings;
	DECLARE_HASHMAP(struct pprof_function) functions;
};

static void encode_varint(struct message *message, __u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*array_add(message->bytes, message->size) = value | 0x80;
	*array_add(message->bytes, message->size) = value;
}

static void encode_number(struct message *message, unsigned int field, __u64 value)
{
	encode_varint(message, field << 3 | WIRE_VARINT);
	encode_varint(message, value);
}

static void encode_bytes(struct message *message, unsigned int field, const void *bytes,
			 size_t size)
{
	encode_varint(message, field << 3 | WIRE_BYTES);
	encode_varint(message, size);
	for (size_t i = 0; i < size; i++)
		*array_add(message->bytes, message->size) = ((const unsigned char *)bytes)[i];
}

/* Frees @inner. */
static void encode_message(struct message *message, unsigned int field, struct message inner)
{
	encode_bytes(message, field, inner.bytes, inner.size);
	free(inner.bytes);
}

/* Every text of the profile passes through here. */
static __u64 string_index(struct pprof *pprof, const char *escaped)
{
	size_t known = pprof->strings.count;
	struct pprof_string *string = hashmap_get(&pprof->strings, escaped);

	if (pprof->strings.count > known) {
		char *text = make_readable(must_have(strdup(escaped)));

		string->index = known;
		encode_bytes(&pprof->profile, PROFILE_STRING, text, strlen(text));
		free(text);
	}
	return string->index;
}

/* pprof adds up all frames of one name, but the kernel's memset is not the program's. */
static __u64 name_index(struct pprof *pprof, const struct flame_node *node)
{
	if ((node->frame != FLAME_KERNEL && node->frame != FLAME_TIER) ||
	    hashmap_get(&pprof->names, node->name)->frames == 1U << node->frame)
		return string_index(pprof, node->name);
	return string_index(pprof, strf("%s (%s)", node->name, flame_frame_name(node->frame)).text);
}

/* A function has no system name, for pprof would then shorten its name as if it were C++. */
static __u64 location_of(struct pprof *pprof, const struct flame_node *node)
{
	struct message function = {}, location = {}, line = {};
	struct function_key key = { .name = name_index(pprof, node) };
	struct pprof_function *entry;

	key.file = string_index(pprof, node->frame == FLAME_KERNEL ? "[kernel]" : "");
	entry = hashmap_get(&pprof->functions, key);
	if (entry->id)
		return entry->id;
	entry->id = pprof->functions.count;
	encode_number(&function, FUNCTION_ID, entry->id);
	encode_number(&function, FUNCTION_NAME, key.name);
	encode_number(&function, FUNCTION_FILE, key.file);
	encode_message(&pprof->profile, PROFILE_FUNCTION, function);

	encode_number(&line, LINE_FUNCTION, entry->id);
	encode_number(&location, LOCATION_ID, entry->id);
	encode_number(&location, LOCATION_MAPPING, ONLY_MAPPING);
	encode_message(&location, LOCATION_LINE, line);
	encode_message(&pprof->profile, PROFILE_LOCATION, location);
	return entry->id;
}

static void encode_sample(struct pprof *pprof, const struct flame *flame,
			  const struct flame_node *leaf)
{
	struct message sample = {}, locations = {}, label = {};
	const struct flame_node *tier = leaf;

	for (const struct flame_node *at = leaf; at->depth; at = &flame->nodes[at->parent]) {
		encode_varint(&locations, location_of(pprof, at));
		tier = at;
	}
	encode_message(&sample, SAMPLE_LOCATION, locations);
	if (flame->query.base)
		encode_number(&sample, SAMPLE_VALUE,
			      leaf->base_self_ns / max(flame->base_sketches, 1));
	encode_number(&sample, SAMPLE_VALUE,
		      leaf->self_ns / (flame->query.base ? max(flame->sketches, 1) : 1));
	encode_number(&label, LABEL_KEY, string_index(pprof, "tier"));
	encode_number(&label, LABEL_TEXT, string_index(pprof, tier->name));
	encode_message(&sample, SAMPLE_LABEL, label);
	encode_message(&pprof->profile, PROFILE_SAMPLE, sample);
}

static void encode_type(struct pprof *pprof, unsigned int field, const char *name)
{
	struct message type = {};

	encode_number(&type, TYPE_NAME, string_index(pprof, name));
	encode_number(&type, TYPE_UNIT, string_index(pprof, "nanoseconds"));
	encode_message(&pprof->profile, field, type);
}

static void encode_comment(struct pprof *pprof, const char *text)
{
	encode_number(&pprof->profile, PROFILE_COMMENT, string_index(pprof, text));
}

static void encode_header(struct pprof *pprof, const struct flame_view *view)
{
	const struct capture *capture = view->capture;
	const struct flame *flame = view->flame;
	/* Profile stores know time on a CPU by this name. */
	const char *kind = flame->query.kind == FLAME_ON_CPU ? "cpu" :
							       flame_kind_name(flame->query.kind);
	struct message mapping = {};

	/* The schema wants it first. */
	string_index(pprof, "");
	if (flame->query.base)
		encode_type(pprof, PROFILE_SAMPLE_TYPE, "fast");
	encode_type(pprof, PROFILE_SAMPLE_TYPE, flame->query.base ? "slow" : kind);
	encode_type(pprof, PROFILE_PERIOD_TYPE, kind);
	encode_number(&mapping, MAPPING_ID, ONLY_MAPPING);
	encode_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	encode_message(&pprof->profile, PROFILE_MAPPING, mapping);
	if (capture->facts.host.wall_ns)
		encode_number(&pprof->profile, PROFILE_TIME,
			      boot_wall_ns(&capture->facts.host) + capture->first_ns);
	encode_number(&pprof->profile, PROFILE_DURATION, span(capture->first_ns, capture->last_ns));
	encode_comment(pprof, flame_title(view).text);
	if (view->selection)
		encode_comment(pprof, flame_subject(view).text);
	for (size_t i = 0; i < flame->notes.count; i++)
		encode_comment(pprof, flame->notes.items[i]);
}

void print_pprof(FILE *out, const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	const struct flame_node *end = flame->nodes + flame->count;
	struct pprof pprof = {};

	encode_header(&pprof, view);
	for (const struct flame_node *node = flame->nodes + 1; node < end; node++)
		hashmap_get(&pprof.names, node->name)->frames |= 1U << node->frame;
	for (const struct flame_node *node = flame->nodes + 1; node < end; node++)
		if (node->self_ns || node->base_self_ns)
			encode_sample(&pprof, flame, node);
	fwrite(pprof.profile.bytes, 1, pprof.profile.size, out);
	free(pprof.profile.bytes);
	hashmap_free(&pprof.names);
	hashmap_free(&pprof.strings);
	hashmap_free(&pprof.functions);
}
