// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "capture/hosts.h"
#include "hosts/hosts.h"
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

static void print_clock(FILE *out, const struct hosts *hosts, const struct host *host)
{
	__s64 wall_ns;

	if (host->source == CLOCK_REFERENCE) {
		fputs("the reference", out);
	} else if (host->source != CLOCK_BY_MESSAGES) {
		fprintf(out, "unknown: no call links it to %s, so it is placed by its %s",
			hosts->hosts->label,
			host->source == CLOCK_BY_WALL ? "wall clock" : "start");
	} else {
		fprintf(out, "%s +/- %s", offset_str(host->skew.offset_ns).text,
			time_str(host->skew.uncertainty_ns).text);
		if (host->skew.drift)
			fprintf(out, ", drift %+.1f ppm", 1e6 * host->skew.drift);
		if (wall_offset(hosts, host, &wall_ns))
			fprintf(out, "; wall clock %s", offset_str(wall_ns).text);
	}
	fputc('\n', out);
}

/* The joined capture's coverage is a mean, which would hide a host that saw little. */
static double coverage_of(const struct host *host)
{
	struct losses losses;

	losses_of(host->capture, &losses);
	return losses.coverage;
}

static void print_rest(FILE *out, size_t count)
{
	if (count > TEXT_ROWS)
		fprintf(out, "  and %zu more; --json lists all\n", count - TEXT_ROWS);
}

static void print_links(FILE *out, const struct capture *capture, int width)
{
	const typeof(capture->hosts->links) *links = &capture->hosts->links;

	fprintf(out, "%-*s %8s %8s %8s %8s %8s  in the network, there and back\n", width + 2,
		"LINKS", "calls", "min", "p50", "p99", "max");
	for (size_t i = 0; i < min(links->count, TEXT_ROWS); i++) {
		const struct host_link *link = links->entries[i];

		fprintf(out, "  %-*s %8llu %8s %8s %8s %8s", width,
			tier_str(capture, link->tier).text, link->calls,
			time_str(link->min_ns).text, time_str(link->p50_ns).text,
			time_str(link->p99_ns).text, time_str(link->max_ns).text);
		if (link->rough)
			fprintf(out, "  %llu may be two ticks low", link->rough);
		fputc('\n', out);
	}
	print_rest(out, links->count);
}

static void print_calls(FILE *out, const struct hosts *hosts)
{
	__u64 all = 0;

	for (enum call_outcome outcome = 0; outcome < CALL_OUTCOMES; outcome++)
		all += hosts->calls[outcome];
	fprintf(out, "Joined %llu of %llu calls to [remote].%s\n", hosts->calls[CALL_JOINED], all,
		hosts->calls[CALL_JOINED] ?
			" The network's time there cannot be told from its time back." : "");
	for (enum call_outcome outcome = CALL_JOINED + 1; outcome < CALL_OUTCOMES; outcome++)
		if (hosts->calls[outcome])
			fprintf(out, "  %llu %s\n", hosts->calls[outcome], outcomes[outcome].why);
	if (hosts->unjoined_requests)
		fprintf(out, "%llu requests from other machines were joined to no call.\n",
			hosts->unjoined_requests);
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
	fprintf(out, "\n%-*s %8s coverage  monotonic clock\n", (int)width + 2, "HOSTS", "recorded");
	for (const struct host *host = hosts->hosts;
	     host < hosts->hosts + min(hosts->count, TEXT_ROWS); host++) {
		fprintf(out, "  %-*s %8s %7.4g%%  ", (int)width, host->label,
			time_str(span(host->capture->first_ns, host->capture->last_ns)).text,
			coverage_percent(coverage_of(host)));
		print_clock(out, hosts, host);
	}
	print_rest(out, hosts->count);
	hashmap_for_each(link, &hosts->links)
		width = max(width, strlen(tier_str(capture, link->tier).text));
	if (hosts->links.count)
		print_links(out, capture, width);
	print_calls(out, hosts);
}

static void put_host(json_t *object, const struct hosts *hosts, const struct host *host)
{
	const struct capture *own = host->capture;
	json_t *clock;
	__s64 wall_ns;

	put_string(object, "name", host->label);
	put_string(object, "file", escape(host->file).text);
	put_string(object, "release", escape(own->hello.release).text);
	put_number(object, "cpus", own->hello.cpus);
	put_number(object, "duration_ns", span(own->first_ns, own->last_ns));
	put(object, "complete", json_boolean(own->state == CAPTURE_WHOLE));
	put(object, "coverage", json_real(coverage_of(host)));
	clock = put_child(object, "clock", json_object());
	put_string(clock, "source", sources[host->source]);
	put(clock, "offset_ns", json_integer(host->skew.offset_ns - hosts->shift_ns));
	put_number(clock, "at_ns", host->skew.at_ns + hosts->shift_ns);
	put(clock, "drift_ppm", json_real(1e6 * host->skew.drift));
	if (host->source <= CLOCK_BY_MESSAGES)
		put_number(clock, "uncertainty_ns", host->skew.uncertainty_ns);
	if (wall_offset(hosts, host, &wall_ns))
		put(clock, "wall_offset_ns", json_integer(wall_ns));
}

static void put_link(json_t *object, const struct capture *capture, const struct host_link *link)
{
	put_string(object, "name", tier_str(capture, link->tier).text);
	put_string(object, "from", capture->hosts->hosts[link->key.from].label);
	put_string(object, "to", capture->hosts->hosts[link->key.to].label);
	put_number(object, "calls", link->calls);
	put_number(object, "rough", link->rough);
	put_number(object, "total_ns", link->total_ns);
	put_number(object, "min_ns", link->min_ns);
	put_number(object, "p50_ns", link->p50_ns);
	put_number(object, "p99_ns", link->p99_ns);
	put_number(object, "max_ns", link->max_ns);
}

void put_hosts(json_t *root, const struct capture *capture)
{
	const struct hosts *hosts = capture->hosts;
	const struct host_link *link;
	json_t *part;

	if (!hosts)
		return;
	part = put_child(root, "hosts", json_array());
	for (size_t i = 0; i < hosts->count; i++)
		put_host(add_object(part), hosts, &hosts->hosts[i]);
	part = put_child(root, "links", json_array());
	hashmap_for_each(link, &hosts->links)
		put_link(add_object(part), capture, link);
	part = put_child(root, "calls", json_object());
	for (enum call_outcome outcome = 0; outcome < CALL_OUTCOMES; outcome++)
		put_number(part, outcomes[outcome].key, hosts->calls[outcome]);
	put_number(root, "unjoined_requests", hosts->unjoined_requests);
}
