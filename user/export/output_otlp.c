// SPDX-License-Identifier: GPL-2.0
/*
 * Sketches as OTLP/JSON traces. Each slice is a span, with the parent that "show" gives it. No
 * slice lasts as long as its request, and a sketch may have several with no parent, so a span for
 * the whole request is the root.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "capture/hosts.h"
#include "export/output.h"
#include "kmod/export/labels.h"
#include "model/output.h"

/* A collector's file receiver splits a line of over 1 MiB. */
#define MAX_LINE_BYTES	1000000

enum { SPAN_KIND_INTERNAL = 1, SPAN_KIND_SERVER };

struct tier_spans {
	__u16 key;
	json_t *spans;
};

struct otlp_trace {
	const struct otlp *otlp;
	const struct sketch_sketch *head;
	struct tree tree;
	XXH128_hash_t id;
	json_t *resources;
	DECLARE_HASHMAP(struct tier_spans) tiers;
};

/* Every name that a viewer shows passes through here. */
static json_t *name_json(const char *escaped)
{
	return json_string(readable(escaped).text);
}

static json_t *any_value(const char *type, json_t *value)
{
	json_t *any = json_object();

	put(any, type, value);
	return any;
}

static json_t *text_value(const char *escaped)
{
	return any_value("stringValue", name_json(escaped));
}

static json_t *number_value(__u64 number)
{
	return any_value("intValue", json_sprintf("%llu", min(number, LLONG_MAX)));
}

static json_t *bool_value(bool truth)
{
	return any_value("boolValue", json_boolean(truth));
}

static void add_attribute(json_t *attributes, const char *key, json_t *value)
{
	json_t *pair = add_object(attributes);

	put_string(pair, "key", key);
	put(pair, "value", value);
}

static void add_if_named(json_t *attributes, const char *key, const char *escaped)
{
	if (*escaped)
		add_attribute(attributes, key, text_value(escaped));
}

/* Returns the list of its values. */
static json_t *add_list(json_t *attributes, const char *key)
{
	json_t *values = json_array();

	add_attribute(attributes, key, any_value("arrayValue", any_value("values", values)));
	return values;
}

/* A tier's service is its process. @capture is of one host, so it has one name on all. */
static void describe_service(json_t *attributes, const struct capture *capture, __u16 tier)
{
	const struct sketch_tier *record = &capture->tiers[tier];
	struct str name = record->program[0] ? escape(ske_tier_process(record)) :
					       tier_str(capture, tier);
	struct ske_place place;

	ske_tier_place(record, &place);
	add_attribute(attributes, "service.name",
		      text_value(*name.text ? name.text : "[nameless]"));
	add_if_named(attributes, "process.executable.name", escape(record->program).text);
	add_if_named(attributes, "process.linux.cgroup", tier_cgroup_str(record).text);
	add_if_named(attributes, "sketch.unit", escape(place.unit).text);
	add_if_named(attributes, "sketch.pod", escape(place.pod).text);
	add_if_named(attributes, "sketch.container", escape(place.container).text);
}

static void describe_resource(json_t *attributes, const struct otlp *otlp, __u16 tier)
{
	const struct host *host = host_of_tier(otlp->capture, tier);
	const struct capture *own = host ? host->capture : otlp->capture;

	describe_service(attributes, own,
			 host ? tier - host->first_tier + SKETCH_FIXED_TIERS : tier);
	if (is_remote_tier(otlp->capture, tier))
		add_attribute(attributes, "sketch.untraced", bool_value(true));
	else
		add_if_named(attributes, "host.name",
			     escape(otlp->host ?: own->facts.host.name).text);
	if (host && host->source == CLOCK_BY_MESSAGES)
		add_attribute(attributes, "sketch.clock_uncertainty_ns",
			      number_value(host->skew.uncertainty_ns));
}

static json_t *spans_of(struct otlp_trace *trace, __u16 tier)
{
	struct tier_spans *entry = hashmap_get(&trace->tiers, tier);
	json_t *group, *scope;

	if (entry->spans)
		return entry->spans;
	group = add_object(trace->resources);
	describe_resource(put_child(put_child(group, "resource", json_object()), "attributes",
				    json_array()), trace->otlp, tier);
	scope = add_object(put_child(group, "scopeSpans", json_array()));
	put_string(put_child(scope, "scope", json_object()), "name", "sketch");
	entry->spans = put_child(scope, "spans", json_array());
	return entry->spans;
}

/* @node is an index of the tree, or -1 for the root. No id may be 0. */
static json_t *span_id(const struct otlp_trace *trace, int node)
{
	return json_sprintf("%016llx", ((__u64)trace->id.low64 << 20) + node + 2);
}

static json_t *begin_span(struct otlp_trace *trace, int node, __u16 tier, __u64 start_ns, __u64 ns)
{
	json_t *object = add_object(spans_of(trace, tier));

	put(object, "traceId",
	    json_sprintf("%016llx%016llx", (__u64)trace->id.high64, (__u64)trace->id.low64));
	put(object, "spanId", span_id(trace, node));
	put_id(object, "startTimeUnixNano", trace->otlp->wall_offset_ns + start_ns);
	put_id(object, "endTimeUnixNano", trace->otlp->wall_offset_ns + start_ns + ns);
	return object;
}

/* The first release's module marked no link, however doubtful, and had no such counter. */
static bool has_link_quality(const struct capture *capture, __u16 tier)
{
	const struct host *host = host_of_tier(capture, tier);

	return has_counter(host ? host->capture : capture, "links_seen");
}

/* NULL for a slice that begins its sketch, and so has no link. */
static const char *link_quality(const struct capture *capture, const struct tree_node *node)
{
	const struct sketch_slice *slice = node->slice;
	__u16 flags = slice->header.flags;

	if (flags & SKETCH_SLICE_GUESSED)
		return "guessed";
	if (node->parent < 0 && slice->parent)
		return "unknown";
	if (flags & SKETCH_SLICE_INFERRED)
		return "inferred";
	if (node->parent < 0)
		return NULL;
	if (flags & (SKETCH_SLICE_FOLDED | SKETCH_SLICE_UNDECIDED))
		return "unknown";
	return flags & SKETCH_SLICE_NETWORK || has_link_quality(capture, slice->tier) ? "seen" :
											"unknown";
}

/* Viewers list and count spans by name, so it has a server's port but no address or inode. */
static struct str slice_name(const struct sketch_slice *slice)
{
	__u16 flags = slice->header.flags;
	const char *role = flags & SKETCH_SLICE_ACCEPT ? "accept" :
			   flags & SKETCH_SLICE_REQUEST ? "request" :
			   flags & SKETCH_SLICE_REPLY ? "reply" :
			   flags & SKETCH_SLICE_RESPONSE ? "response" : "work";
	const char *doubt = flags & SKETCH_SLICE_GUESSED ? " [guessed]" : "";

	if (flags & SKETCH_SLICE_FOLDED)
		return strf("work [folded]%s", doubt);
	if (slice->kind == SKETCH_KIND_OTHER)
		return strf("%s%s", role, doubt);
	return strf("%s %s%s", role,
		    slice->kind == SKETCH_KIND_TCP ? carrier_str(slice->kind, slice->object).text :
						     ske_kind_name(slice->kind), doubt);
}

static void add_slice_span(struct otlp_trace *trace, int index)
{
	const struct capture *capture = trace->otlp->capture;
	const struct tree_node *node = &trace->tree.nodes[index];
	const struct sketch_slice *slice = node->slice;
	json_t *object = begin_span(trace, index, slice->tier, slice->start_ns,
				    span(slice->start_ns, slice->end_ns));
	json_t *attributes, *flags = NULL;

	put(object, "parentSpanId", span_id(trace, node->parent));
	put(object, "name", name_json(slice_name(slice).text));
	put_number(object, "kind", SPAN_KIND_INTERNAL);
	attributes = put_child(object, "attributes", json_array());
	add_attribute(attributes, "sketch.slice", number_value(slice->id));
	add_attribute(attributes, "sketch.tier", text_value(tier_str(capture, slice->tier).text));
	add_if_named(attributes, "sketch.link_quality", link_quality(capture, node) ?: "");
	if (slice->tid)
		add_attribute(attributes, "thread.id", number_value(own_tid(capture, slice->tid)));
	for (unsigned int bit = 0; slice_flag_name(bit); bit++) {
		if (!(slice->header.flags & 1U << bit))
			continue;
		flags = flags ?: add_list(attributes, "sketch.flags");
		json_array_append_new(flags, text_value(slice_flag_name(bit)));
	}
	if (slice->header.flags & SKETCH_SLICE_FOLDED)
		add_attribute(attributes, "sketch.calls", number_value(slice->object));
	else if (slice->sent_ns && slice->sent_ns < slice->start_ns)
		add_attribute(attributes, "sketch.unread_ns",
			      number_value(slice->start_ns - slice->sent_ns));
	for (unsigned int time = 0; slice->tid && time < SKETCH_TIMES; time++)
		if (slice->time_ns[time])
			add_attribute(attributes, strf("sketch.%s_ns", time_name(time)).text,
				      number_value(slice->time_ns[time]));
}

static void add_true_latencies(json_t *attributes, const struct otlp_trace *trace)
{
	json_t *tiers = add_list(attributes, "sketch.tiers");
	json_t *times = add_list(attributes, "sketch.true_ns");
	const struct sketch_sketch *head = trace->head;

	for (const struct sketch_stage *s = head->stages; s < head->stages + head->nr_stages; s++) {
		json_array_append_new(tiers,
				      text_value(tier_str(trace->otlp->capture, s->tier).text));
		json_array_append_new(times, number_value(s->true_ns));
	}
}

/* A mark is in the name too: a list of traces shows nothing else, and it keeps latencies apart. */
static void add_mark(json_t *attributes, struct str *name, const char *mark, bool is_set)
{
	add_attribute(attributes, strf("sketch.%s", mark).text, bool_value(is_set));
	if (is_set)
		*name = strf("%s [%s]", name->text, mark);
}

static void add_root_span(struct otlp_trace *trace)
{
	const struct sketch_sketch *head = trace->head;
	const struct otlp *otlp = trace->otlp;
	__u16 tier = head->nr_stages ? head->stages[0].tier : SKETCH_TIER_OTHER, flags = 0;
	json_t *object = begin_span(trace, -1, tier, head->start_ns, head->latency_ns);
	json_t *attributes = put_child(object, "attributes", json_array()), *notes = NULL;
	bool serves = trace->tree.count &&
		      trace->tree.nodes[0].slice->header.flags & SKETCH_SLICE_REQUEST;
	struct str name = path_str(otlp->capture, head);

	for (unsigned int i = 0; i < trace->tree.count; i++)
		flags |= trace->tree.nodes[i].slice->header.flags;
	add_attribute(attributes, "sketch.id", text_value(strf("%llu", head->id).text));
	add_attribute(attributes, "sketch.shape", number_value(head->shape));
	add_mark(attributes, &name, "partial", head->header.flags & SKETCH_PARTIAL);
	add_mark(attributes, &name, "unfinished", head->header.flags & SKETCH_UNFINISHED);
	add_mark(attributes, &name, "uncertain", is_uncertain(head));
	add_mark(attributes, &name, "folded", flags & SKETCH_SLICE_FOLDED);
	if (is_sample(head) && !is_uncertain(head))
		add_true_latencies(attributes, trace);
	for (size_t i = 0; i < otlp->notes.count; i++) {
		notes = notes ?: add_list(attributes, "sketch.notes");
		json_array_append_new(notes, text_value(otlp->notes.items[i]));
	}
	put(object, "name", name_json(name.text));
	put_number(object, "kind", serves ? SPAN_KIND_SERVER : SPAN_KIND_INTERNAL);
}

/* A sketch that was cut comes in pieces with one id, and each piece is a trace. */
static XXH128_hash_t trace_id(const struct otlp *otlp, const struct sketch_sketch *head,
			      const struct tree *tree)
{
	__u64 facts[] = {
		head->id, head->start_ns, head->latency_ns, head->header.flags & SKETCH_NO_SAMPLE,
		tree->count, tree->count ? tree->nodes[0].slice->id : 0,
	};

	return XXH3_128bits_withSeed(facts, sizeof(facts), otlp->seed);
}

static void end_line(struct otlp *otlp)
{
	if (otlp->line_bytes)
		fputs("]}\n", otlp->out);
	otlp->line_bytes = 0;
}

static void write_resources(struct otlp *otlp, json_t *resources)
{
	char *text = must_have(json_dumps(resources, JSON_COMPACT | JSON_EMBED));
	size_t size = strlen(text) + 1;

	if (otlp->line_bytes + size > MAX_LINE_BYTES)
		end_line(otlp);
	otlp->lines += !otlp->line_bytes;
	fputs(otlp->line_bytes ? "," : "{\"resourceSpans\":[", otlp->out);
	fputs(text, otlp->out);
	otlp->line_bytes += size;
	free(text);
	json_decref(resources);
}

void otlp_write(struct otlp *otlp, const struct sketch *sketch, const struct sketch_slice *slices)
{
	struct otlp_trace trace = {
		.otlp = otlp, .head = &sketch->head, .tree = tree_of(sketch, slices),
		.resources = json_array(),
	};

	trace.id = trace_id(otlp, trace.head, &trace.tree);
	add_root_span(&trace);
	for (unsigned int i = 0; i < trace.tree.count; i++)
		add_slice_span(&trace, i);
	write_resources(otlp, trace.resources);
	otlp->traces++;
	hashmap_free(&trace.tiers);
	free(trace.tree.nodes);
}

/* Two captures of one boot give a request one id. Without a boot id, they cannot be matched. */
static void mix_host(struct otlp *otlp, const struct capture *own)
{
	const struct host_facts *host = &own->facts.host;
	struct str text = strf("%s %s %llu", host->name, host->boot,
			       *host->boot ? 0 : own->hello.now_ns);

	otlp->seed = XXH3_64bits_withSeed(text.text, strlen(text.text), otlp->seed);
}

/* A viewer would never find traces of 1970, so a capture with no wall clock gets its file's. */
static __u64 wall_offset(struct otlp *otlp, const struct capture *own, const char *file)
{
	struct stat status;

	if (own->facts.host.wall_ns)
		return boot_wall_ns(&own->facts.host);
	texts_add(&otlp->notes, "the time of day is a guess, from when the file was written");
	return (stat(file, &status) ? time(NULL) : status.st_mtime) * SEC - own->last_ns;
}

struct otlp otlp_begin(FILE *out, const struct model *model, const char *file, const char *name)
{
	const struct hosts *hosts = model->capture->hosts;
	struct otlp otlp = {
		.out = out, .capture = model->capture, .host = name,
		.notes = loss_notes(&model->losses),
	};

	if (!hosts) {
		mix_host(&otlp, model->capture);
		otlp.wall_offset_ns = wall_offset(&otlp, model->capture, file);
		return otlp;
	}
	for (const struct host *host = hosts->hosts; host < hosts->hosts + hosts->count; host++) {
		mix_host(&otlp, host->capture);
		if (host->source == CLOCK_BY_START)
			texts_add(&otlp.notes, "the time of day on %s is a guess", host->label);
	}
	otlp.wall_offset_ns = wall_offset(&otlp, hosts->hosts->capture, hosts->hosts->file) -
			      hosts->shift_ns;
	return otlp;
}

void otlp_end(struct otlp *otlp)
{
	end_line(otlp);
	texts_free(&otlp->notes);
}
