// SPDX-License-Identifier: GPL-2.0
/* Metrics in Prometheus's text format. */
#include <stdlib.h>
#include <string.h>

#include "export/metrics.h"
#include "export/output.h"

#define LATENCY	"latency_seconds"

#define PATH_LABELS(row) "path", label_name((row)->key).text, "where", label_where((row)->key)

static void print_type(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP sketch_%s %s\n# TYPE sketch_%s %s\n", name, help, name, type);
}

void print_metric_help(FILE *out, const char *name, const char *help)
{
	print_type(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
}

/* Exact, and with no zeros at the end. */
static struct str billionths_str(__u64 value)
{
	struct str str = strf("%llu.%09llu", value / SEC, value % SEC);
	char *last = str.text + strlen(str.text) - 1;

	while (*last == '0')
		last--;
	last[*last != '.'] = '\0';
	return str;
}

/* Values are escaped names already, so they hold no line break. An empty one is no label. */
static void print_labels(FILE *out, const char *const *labels)
{
	for (size_t i = 0; labels[i]; i += 2) {
		if (i && !labels[i + 1][0])
			continue;
		fprintf(out, "%c%s=\"", i ? ',' : '{', labels[i]);
		for (const char *c = labels[i + 1]; *c; c++) {
			if (*c == '"' || *c == '\\')
				fputc('\\', out);
			fputc(*c, out);
		}
		fputc('"', out);
	}
	fputc('}', out);
}

static void print_line(FILE *out, const char *name, const char *const *labels, __u64 value,
		       bool in_billionths)
{
	fprintf(out, "sketch_%s", name);
	if (labels)
		print_labels(out, labels);
	if (in_billionths)
		fprintf(out, " %s\n", billionths_str(value).text);
	else
		fprintf(out, " %llu\n", value);
}

void print_metric_sample(FILE *out, const char *name, const char *const *labels, __u64 value)
{
	print_line(out, name, labels, value, strstr(name, "_seconds") || strstr(name, "_ratio"));
}

void print_metric(FILE *out, const char *name, const char *help, __u64 value)
{
	print_metric_help(out, name, help);
	print_metric_sample(out, name, NULL, value);
}

/* Cuts @text up. Parts that it lacks are empty. Returns how many it has. */
static size_t split(char *text, const char *mark, const char **parts, size_t most)
{
	size_t count = 0;

	for (size_t i = 0; i < most; i++) {
		count += text != NULL;
		parts[i] = strsep(&text, mark) ?: "";
	}
	return count;
}

static void print_histogram(FILE *out, const char *name, const struct series *path)
{
	__u64 count = 0;

	for (unsigned int i = 0; i <= METRICS_BOUNDS; i++) {
		struct str bound = i < METRICS_BOUNDS ? billionths_str(metrics_bounds_ns[i]) :
							strf("+Inf");

		count += path->values[i];
		print_line(out, LATENCY "_bucket", LABELS(PATH_LABELS(path), "le", bound.text),
			   count, false);
	}
	print_line(out, LATENCY "_sum", LABELS(PATH_LABELS(path)), path->values[PATH_TOTAL_NS],
		   true);
	print_line(out, LATENCY "_count", LABELS(PATH_LABELS(path)), count, false);
}

static void print_partial(FILE *out, const char *name, const struct series *path)
{
	print_metric_sample(out, name, LABELS(PATH_LABELS(path)), path->values[PATH_PARTIAL]);
}

static void print_uncertain(FILE *out, const char *name, const struct series *path)
{
	print_metric_sample(out, name, LABELS(PATH_LABELS(path)), path->values[PATH_UNCERTAIN]);
}

/* Tiers of one name and place share a label. So do all those of the row for the rest. */
static void print_true_latency(FILE *out, const char *name, const struct series *path)
{
	struct str label = label_name(path->key), where = strf("%s", label_where(path->key));
	const char *tiers[SKETCH_MAX_TIERS], *places[SKETCH_MAX_TIERS];
	size_t count = split(label.text, ">", tiers, SKETCH_MAX_TIERS);
	__u64 true_ns[SKETCH_MAX_TIERS] = {};
	bool is_first[SKETCH_MAX_TIERS] = {}, has_namesake[SKETCH_MAX_TIERS] = {};

	split(where.text, ">", places, SKETCH_MAX_TIERS);
	for (size_t i = 0; i < SKETCH_MAX_TIERS; i++) {
		size_t first = 0;

		while (i < count &&
		       (strcmp(tiers[first], tiers[i]) || strcmp(places[first], places[i])))
			first++;
		for (size_t other = 0; other < count; other++)
			has_namesake[i] |= !strcmp(tiers[other], tiers[i]) &&
					   strcmp(places[other], places[i]);
		is_first[first] = true;
		true_ns[first] += path->values[PATH_TRUE_NS + i];
	}
	for (size_t i = 0; i < count; i++)
		if (is_first[i])
			print_metric_sample(out, name,
					    LABELS(PATH_LABELS(path), "tier", tiers[i],
						   "tier_where", has_namesake[i] ? places[i] : ""),
					    true_ns[i]);
}

static void print_queued(FILE *out, const char *name, const struct series *tier)
{
	for (unsigned int i = 0; i < SKETCH_QUEUE_REASONS; i++)
		print_metric_sample(out, name,
				    LABELS("tier", label_name(tier->key).text,
					   "where", label_where(tier->key),
					   "reason", ske_queue_reason_name(i)),
				    tier->values[i]);
}

static void print_finding(FILE *out, const char *name, const struct series *finding,
			  enum finding_value value)
{
	struct str label = strf("%s", finding->key);
	const char *parts[3];

	split(label.text, "\t", parts, ARRAY_SIZE(parts));
	print_metric_sample(out, name,
			    LABELS("cause", parts[0], "culprit", parts[2], "victim", parts[1]),
			    finding->values[value]);
}

static void print_times_found(FILE *out, const char *name, const struct series *finding)
{
	print_finding(out, name, finding, FINDING_TIMES);
}

static void print_time_lost(FILE *out, const char *name, const struct series *finding)
{
	print_finding(out, name, finding, FINDING_LOST_NS);
}

static void print_loss(FILE *out, const char *name, const struct series *loss)
{
	if (strcmp(loss->key, METRICS_REST))
		print_metric_sample(out, name, LABELS("counter", loss->key), loss->values[0]);
}

static void print_rows(FILE *out, const char *name, const struct series_set *set,
		       void (*print)(FILE *out, const char *name, const struct series *row),
		       const char *help)
{
	const struct series **rows = series_list(set);

	if (print == print_histogram)
		print_type(out, name, "histogram", help);
	else
		print_metric_help(out, name, help);
	for (size_t i = 0; rows[i]; i++)
		print(out, name, rows[i]);
	free(rows);
}

static void print_folded(FILE *out, const struct metrics *metrics)
{
	const char *name = "labels_folded_total";

	print_metric_help(out, name, "Times that a label with no place was counted as [other].");
	print_metric_sample(out, name, LABELS("label", "path"), metrics->paths.folded);
	print_metric_sample(out, name, LABELS("label", "tier"), metrics->queues.folded);
	print_metric_sample(out, name, LABELS("label", "cause"), metrics->findings.folded);
}

static void print_module_times(FILE *out, const struct metrics *metrics)
{
	static const char *const texts[MODULE_TIMES][2] = {
		{ "traced_seconds_total", "Time for which the module traced." },
		{ "paused_seconds_total", "Time for which the budget kept it paused." },
		{ "module_cpu_seconds_total", "The module's estimate of its own CPU time." },
		{ "machine_busy_seconds_total", "Busy time of all CPUs, traced or paused." },
	};

	for (unsigned int i = 0; i < MODULE_TIMES; i++)
		if (metrics->known_times >> i & 1)
			print_metric(out, texts[i][0], texts[i][1], metrics->time_ns[i]);
	if (metrics->coverage >= 0)
		print_metric(out, "coverage_ratio",
			     "Share of the latest interval that was traced. Counts are of that alone.",
			     metrics->coverage * SEC);
}

void print_prometheus(FILE *out, const struct metrics *metrics)
{
	print_rows(out, LATENCY, &metrics->paths, print_histogram,
		   "Latency of requests and jobs, by the tiers that they passed.");
	print_rows(out, "partial_sketches_total", &metrics->paths, print_partial,
		   "Sketches that gave no latency sample.");
	print_rows(out, "uncertain_sketches_total", &metrics->paths, print_uncertain,
		   "Latency samples with a guessed link, whose time is no tier's.");
	print_rows(out, "true_latency_seconds_total", &metrics->paths, print_true_latency,
		   "Each tier's own part of its path's latency.");
	if (!metrics->lacks_queues)
		print_rows(out, "queued_seconds_total", &metrics->queues, print_queued,
			   "Time runnable but off the CPU, in waits of 100 us or more, over all threads.");
	print_rows(out, "findings_total", &metrics->findings, print_times_found,
		   "Diagnoses that had this finding.");
	print_rows(out, "finding_lost_seconds_total", &metrics->findings, print_time_lost,
		   "Time that they say was lost, over all threads.");
	print_rows(out, "losses_total", &metrics->losses, print_loss,
		   "Detail that was lost, folded or capped, by its key in the stats view.");
	print_folded(out, metrics);
	print_module_times(out, metrics);
}
