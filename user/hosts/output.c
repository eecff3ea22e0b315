// SPDX-License-Identifier: GPL-2.0
/* The hosts of a joined capture, their clocks, their links, and the outcomes of their calls. */
#include <math.h>
#include <string.h>

#include "capture/hosts.h"
#include "hosts/hosts.h"
#include "lib/table.h"
#include "lib/util.h"
#include "model/losses.h"
#include "model/names.h"

#define TEXT_ROWS	16

static const struct {
	const char *key, *why;
} outcomes[CALL_OUTCOMES] = {
	   [CALL_JOINED] = { "joined" },
	   [CALL_UNRECORDED] = { "unrecorded",
				 "were not over TCP to another host, or have no record" },
	   [CALL_UNMATCHED] = { "unmatched",
				"went to a host or time not recorded, or were translated (NAT)" },
	   [CALL_AMBIGUOUS] = { "ambiguous", "fit several requests, or not the reply" },
	   [CALL_INCOMPLETE] = { "incomplete", "are only partly recorded at one end" },
	   [CALL_TOO_LARGE] = { "too_large", "would make a sketch of over 8 stages or 256 slices" },
};

static const char *const sources[] = {
	[CLOCK_REFERENCE] = "reference", [CLOCK_BY_MESSAGES] = "messages",
	[CLOCK_BY_WALL] = "wall",	 [CLOCK_BY_START] = "start",
};

/* How far its wall clock is ahead of the first host's, if that is known. */
static bool wall_offset(const struct hosts *hosts, const struct host *host, __s64 *ns)
{
	const struct host_facts *own = &host->capture->facts.host;
	const struct host_facts *first = &hosts->hosts->capture->facts.host;

	*ns = boot_wall_ns(own) + host->skew.offset_ns - boot_wall_ns(first);
	return host->source == CLOCK_BY_MESSAGES && own->wall_ns && first->wall_ns;
}

static struct str offset_str(__s64 ns)
{
	return strf("%.6f s %s", fabs((double)ns) / SEC, ns < 0 ? "behind" : "ahead");
}

static struct str clock_str(const struct hosts *hosts, const struct host *host)
{
	const struct skew *skew = &host->skew;
	struct str text;
	__s64 wall_ns;

	if (host->source == CLOCK_REFERENCE)
		return strf("the reference");
	if (host->source != CLOCK_BY_MESSAGES)
		return strf("unknown: no call links it to %s, so it is placed by its %s",
			    hosts->hosts->label,
			    host->source == CLOCK_BY_WALL ? "wall clock" : "start");
	text = strf("%s +/- %s", offset_str(skew->offset_ns).text,
		    time_str(skew->uncertainty_ns).text);
	if (skew->drift)
		text = strf("%s, drift %+.1f ppm", text.text, 1e6 * skew->drift);
	if (wall_offset(hosts, host, &wall_ns))
		text = strf("%s; wall clock %s", text.text, offset_str(wall_ns).text);
	return text;
}

static void put_clock(json_t *clock, const struct hosts *hosts, const struct host *host)
{
	__s64 wall_ns;

	put_string(clock, "source", sources[host->source]);
	put(clock, "offset_ns", json_integer(host->skew.offset_ns - hosts->shift_ns));
	put_number(clock, "at_ns", host->skew.at_ns + hosts->shift_ns);
	put(clock, "drift_ppm", json_real(1e6 * host->skew.drift));
	if (host->source <= CLOCK_BY_MESSAGES)
		put_number(clock, "uncertainty_ns", host->skew.uncertainty_ns);
	if (wall_offset(hosts, host, &wall_ns))
		put(clock, "wall_offset_ns", json_integer(wall_ns));
}

static void name_column(struct table *table, const char *title, int width, const char *name)
{
	column(table, "name", title, -width - 2,
	       shown_as(cell_text(name), strf("  %s", name).text));
}

static void end_table(struct table *table)
{
	table_flush(table);
	if (table->out && table->count > TEXT_ROWS)
		fprintf(table->out, "  and %zu more; --json lists all\n", table->count - TEXT_ROWS);
}

static void host_table(struct table table, const struct hosts *hosts, int width)
{
	for (const struct host *host = hosts->hosts; host < hosts->hosts + hosts->count; host++) {
		const struct capture *own = host->capture;
		struct losses losses;

		if (!table_row(&table))
			continue;
		name_column(&table, "HOSTS", width, host->label);
		column(&table, "file", NULL, 0, cell_text(escape(host->file).text));
		column(&table, "release", NULL, 0, cell_text(escape(own->hello.release).text));
		column(&table, "cpus", NULL, 0, cell_count(own->hello.cpus));
		column(&table, "duration_ns", "recorded", 8,
		       cell_time(span(own->first_ns, own->last_ns)));
		if (table.row)
			put(table.row, "complete", json_boolean(own->state == CAPTURE_WHOLE));
		/* The joined coverage is a mean, which would hide a host that saw little. */
		losses_of(own, &losses);
		column(&table, "coverage", "coverage", 8,
		       shown_as(cell_real(losses.coverage),
				strf("%.4g%%", coverage_percent(losses.coverage)).text));
		column(&table, NULL, " monotonic clock", 0,
		       cell_printf(" %s", clock_str(hosts, host).text));
		if (table.row)
			put_clock(put_child(table.row, "clock", json_object()), hosts, host);
	}
	end_table(&table);
}

static void link_table(struct table table, const struct capture *capture, int width)
{
	const struct hosts *hosts = capture->hosts;
	const struct host_link *link;

	hashmap_for_each(link, &hosts->links) {
		if (!table_row(&table))
			continue;
		name_column(&table, "LINKS", width, tier_str(capture, link->tier).text);
		column(&table, "from", NULL, 0, cell_text(hosts->hosts[link->key.from].label));
		column(&table, "to", NULL, 0, cell_text(hosts->hosts[link->key.to].label));
		column(&table, "calls", "calls", 8, cell_count(link->calls));
		column(&table, "rough", NULL, 0, cell_count(link->rough));
		column(&table, "total_ns", NULL, 0, cell_time(link->total_ns));
		column(&table, "min_ns", "min", 8, cell_time(link->min_ns));
		column(&table, "p50_ns", "p50", 8, cell_time(link->p50_ns));
		column(&table, "p99_ns", "p99", 8, cell_time(link->p99_ns));
		column(&table, "max_ns", "max", 8, cell_time(link->max_ns));
		column(&table, NULL, " in the network, there and back", 0,
		       link->rough ? cell_printf(" %llu may be two ticks low", link->rough) :
				     cell_text(""));
	}
	end_table(&table);
}

static __u64 all_calls(const struct hosts *hosts)
{
	__u64 all = 0;

	for (enum call_outcome outcome = 0; outcome < CALL_OUTCOMES; outcome++)
		all += hosts->calls[outcome];
	return all;
}

static struct str unjoined_str(const struct hosts *hosts)
{
	return strf("%llu requests from other machines were joined to no call.",
		    hosts->unjoined_requests);
}

static void print_calls(FILE *out, const struct hosts *hosts)
{
	fprintf(out, "Joined %llu of %llu calls to [remote].%s\n", hosts->calls[CALL_JOINED],
		all_calls(hosts), hosts->calls[CALL_JOINED] ?
			" The network's time there cannot be told from its time back." : "");
	for (enum call_outcome outcome = CALL_JOINED + 1; outcome < CALL_OUTCOMES; outcome++)
		if (hosts->calls[outcome])
			fprintf(out, "  %llu %s\n", hosts->calls[outcome], outcomes[outcome].why);
	if (hosts->unjoined_requests)
		fprintf(out, "%s\n", unjoined_str(hosts).text);
}

void list_unjoined(struct texts *notes, const struct hosts *hosts)
{
	for (enum call_outcome outcome = CALL_JOINED + 1; outcome < CALL_OUTCOMES; outcome++)
		if (hosts->calls[outcome])
			texts_add(notes, "%llu of %llu calls to [remote] are not joined: they %s.",
				  hosts->calls[outcome], all_calls(hosts), outcomes[outcome].why);
	if (hosts->unjoined_requests)
		texts_add(notes, "%s", unjoined_str(hosts).text);
	for (const struct host *host = hosts->hosts; host < hosts->hosts + hosts->count; host++)
		if (host->source > CLOCK_BY_MESSAGES)
			texts_add(notes, "The clock of %s is %s.", host->label,
				  clock_str(hosts, host).text);
}

void print_hosts(FILE *out, const struct capture *capture)
{
	const struct hosts *hosts = capture->hosts;
	const struct host_link *link;
	size_t width = SKETCH_NAME_LEN - 1;

	if (!hosts)
		return;
	for (size_t i = 0; i < hosts->count; i++)
		width = max(width, strlen(hosts->hosts[i].label));
	host_table((struct table){ .out = out, .most = TEXT_ROWS }, hosts, width);
	hashmap_for_each(link, &hosts->links)
		width = max(width, strlen(tier_str(capture, link->tier).text));
	link_table((struct table){ .out = out, .most = TEXT_ROWS, .no_gap = true }, capture, width);
	print_calls(out, hosts);
}

void put_hosts(json_t *root, const struct capture *capture)
{
	const struct hosts *hosts = capture->hosts;
	json_t *part;

	if (!hosts)
		return;
	host_table(json_table(root, "hosts"), hosts, 0);
	link_table(json_table(root, "links"), capture, 0);
	part = put_child(root, "calls", json_object());
	for (enum call_outcome outcome = 0; outcome < CALL_OUTCOMES; outcome++)
		put_number(part, outcomes[outcome].key, hosts->calls[outcome]);
	put_number(root, "unjoined_requests", hosts->unjoined_requests);
}
