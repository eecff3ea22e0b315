// SPDX-License-Identifier: GPL-2.0
/* Where the time of each service went, for its typical requests and for its slowest. */
#include "lib/table.h"
#include "model/labels.h"
#include "why/why.h"

#define TEXT_SERVICES	3
#define JSON_SERVICES	50
#define TEXT_PARTS	6
#define TIER_WIDTH	34
/* A part is printed if it is this share of either column, and a service of the busiest one. */
#define LEAST_PART	25

static const char *const phrases[DOINGS] = {
	[DOING_RUN] = "running",
	[DOING_QUEUED] = "queued for a CPU",
	[DOING_SLEEP] = "sleeping",
	[DOING_LOCK] = "waiting for a lock",
	[DOING_IO] = "waiting for I/O",
	[DOING_MEMORY] = "waiting for memory",
	[DOING_FULL] = "waiting for room to write",
	[DOING_INPUT] = "waiting for input",
	[DOING_UNREAD] = "unread, behind other work",
	[DOING_PARKED] = "parked, with no call open",
	[DOING_GC] = "stopped by the collector",
	[DOING_TRANSIT] = "message on its way",
	[DOING_REMOTE] = "untraced, with the network",
	[DOING_NETWORK] = "between the hosts",
	[DOING_UNKNOWN] = "not known",
};

const char *doing_phrase(enum doing doing)
{
	return phrases[doing];
}

static struct str owner_str(const struct capture *capture, const struct part *part,
			    struct str (*name)(const struct capture *capture, __u16 tier))
{
	return part->key.tier ? name(capture, part->key.tier) : strf("[unknown]");
}

/* The sum of the parts' means, which are each rounded down. */
static __u64 mean_ns(const struct service *service, const struct band *band)
{
	__u64 ns = 0;

	for (size_t i = 0; i < service->nr_parts; i++)
		ns += part_ns(service->parts[i], band);
	return ns;
}

/* Times are of a typical request, and then of one in the tail. */
static void print_row(struct table *table, const char *tier, const char *doing, const __u64 ns[2],
		      const __u64 all_ns[2])
{
	static const char *const titles[] = { "typical", "tail" };

	table_row(table);
	column(table, NULL, "  TIER", -2 - TIER_WIDTH,
	       cell_printf("  %s", elide_middle(strf("%s", tier), TIER_WIDTH).text));
	column(table, NULL, "DOING", -26, cell_text(doing));
	for (unsigned int i = 0; i < 2; i++) {
		column(table, NULL, titles[i], 11, present_if(ns[i], cell_time(ns[i])));
		column(table, NULL, "", 4,
		       ns[i] ? cell_printf("%.0f%%", share_of(ns[i], all_ns[i])) : cell_text(""));
	}
}

static void print_service(FILE *out, const struct capture *capture, const struct service *service)
{
	const __u64 all_ns[] = { mean_ns(service, &service->typical),
				 mean_ns(service, &service->tail) };
	struct table table = { .out = out, .no_gap = true };
	__u64 rest_ns[] = { all_ns[0], all_ns[1] };

	fprintf(out, "%s: %s", path_label(capture, &service->example).text,
		count_str(service->count, "request").text);
	if (service->tail.count > service->count / 2)
		fputs(", most of them about as slow as the slowest\n", out);
	else
		fprintf(out, ", with the slowest %llu in the tail\n", service->tail.count);
	for (size_t i = 0; i < service->nr_parts && table.count < TEXT_PARTS; i++) {
		const struct part *part = service->parts[i];
		__u64 ns[] = { part_ns(part, &service->typical), part_ns(part, &service->tail) };

		if (ns[0] <= all_ns[0] / LEAST_PART && ns[1] <= all_ns[1] / LEAST_PART)
			continue;
		print_row(&table, owner_str(capture, part, tier_label).text,
			  phrases[part->key.doing], ns, all_ns);
		rest_ns[0] -= ns[0];
		rest_ns[1] -= ns[1];
	}
	if (rest_ns[0] || rest_ns[1])
		print_row(&table, "", "all smaller parts", rest_ns, all_ns);
	print_row(&table, "", "the whole request", all_ns, all_ns);
	table_end(&table);
}

void print_services(FILE *out, const struct diagnosis *diagnosis)
{
	const struct services *services = diagnosis->evidence.services;
	struct service *const *all = services->all.entries;
	size_t shown = 0;

	fputs("Where the time of a request went\n", out);
	for (; shown < min(services->all.count, TEXT_SERVICES) &&
	       all[shown]->ns >= all[0]->ns / LEAST_PART; shown++) {
		fputc('\n', out);
		print_service(out, diagnosis->evidence.capture, all[shown]);
	}
	print_more(out, shown, services->all.count, "with --json");
}

static void put_parts(json_t *list, const struct capture *capture, const struct service *service,
		      const struct band *band)
{
	for (size_t i = 0; i < service->nr_parts; i++) {
		const struct part *part = service->parts[i];
		__u64 ns = part_ns(part, band);
		size_t at = json_array_size(list);
		json_t *object;

		if (!ns)
			continue;
		object = json_object();
		put_string(object, "tier", owner_str(capture, part, tier_str).text);
		put_string(object, "doing", doing_name(part->key.doing));
		put_number(object, "ns", ns);
		while (at && (__u64)json_integer_value(
				     json_object_get(json_array_get(list, at - 1), "ns")) < ns)
			at--;
		json_array_insert_new(list, at, object);
	}
}

void put_services(json_t *root, const struct diagnosis *diagnosis)
{
	const struct services *services = diagnosis->evidence.services;
	const struct capture *capture = diagnosis->evidence.capture;
	json_t *list = put_child(root, "services", json_array());

	for (size_t i = 0; i < min(services->all.count, JSON_SERVICES); i++) {
		const struct service *service = services->all.entries[i];
		json_t *object = add_object(list);

		put_string(object, "path", path_str(capture, &service->example).text);
		put_number(object, "count", service->count);
		put_number(object, "uncertain", service->uncertain);
		put_number(object, "typical_count", service->typical.count);
		put_number(object, "typical_ns", mean_ns(service, &service->typical));
		put_parts(put_child(object, "parts", json_array()), capture, service,
			  &service->typical);
		put_number(object, "tail_count", service->tail.count);
		put_number(object, "tail_ns", mean_ns(service, &service->tail));
		put_parts(put_child(object, "tail_parts", json_array()), capture, service,
			  &service->tail);
	}
	put_number(root, "more_services", span(JSON_SERVICES, services->all.count));
}
