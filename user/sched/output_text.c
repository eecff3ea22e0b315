// SPDX-License-Identifier: GPL-2.0
/* The head of the report, its worst delays, and the notes. */
#include <string.h>

#include "lib/util.h"
#include "model/text.h"
#include "sched/output.h"

#define TEXT_DELAYS	5
#define RUNNERS_WIDTH	52	/* leaves room for "others" and the rest */
#define NAME_WIDTH	16

static void print_head(FILE *out, const struct capture *capture)
{
	struct str command = escape(capture->facts.command);
	struct str line = capture_str(capture);
	char *space;

	fprintf(out, "%s\n", str_fit(line, SCHED_COLUMNS).text);
	/* Every backslash begins an escape, so this finds only spaces. */
	while ((space = strstr(command.text, "\\x20"))) {
		*space = ' ';
		memmove(space + 1, space + 4, strlen(space + 4) + 1);
	}
	if (command.text[0])
		fprintf(out, "$ %s\n", str_fit(command, SCHED_COLUMNS - 2).text);
}

static void print_notes(FILE *out, const struct sched *sched)
{
	static const char *const tables[SCHED_TABLES] = { "tiers", "cgroups", "CPUs", "threads" };

	print_losses(out, &sched->losses);
	for (unsigned int table = 0; table < SCHED_TABLES; table++)
		if (sched->folded[table])
			fprintf(out, "NOTE only %d %s are told apart; %llu records are of others\n",
				SCHED_MAX_ROWS, tables[table], sched->folded[table]);
	if (sched->folded_preemptions)
		fprintf(out, "NOTE %llu preemptions are between more pairs of tiers than are listed\n",
			sched->folded_preemptions);
	if (sched->unplaced)
		fprintf(out, "NOTE %llu records came too late, or past a cap, to be put into runs\n",
			sched->unplaced);
}

static void print_spreads(FILE *out, const struct figures *total)
{
	static const char *const titles[SPREADS] = { "wake-up latency", "preemption delay", "run length" };

	fprintf(out, "\n%-18s %10s", "", "count");
	for (unsigned int i = 0; i < QUANTILES; i++)
		fprintf(out, " %9s", quantiles[i].name);
	for (unsigned int id = 0; id < SPREADS; id++) {
		const struct histogram *spread = &total->spreads[id];

		fprintf(out, "\n%-18s %10llu", titles[id], spread->count);
		for (unsigned int i = 0; i < QUANTILES; i++)
			fprintf(out, " %9s", quantile_str(spread, quantiles[i].permille).text);
	}
	fputs("\n\n", out);
}

static void print_sums(FILE *out, const struct sched *sched)
{
	const __u64 *sums = sched->total.sums;

	fprintf(out, "time        %s running, %s queued", time_str(sums[SUM_RUN_NS]).text,
		time_str(sums[SUM_QUEUED_NS]).text);
	if (sched->has_evidence)
		fprintf(out, ": %s beside an idle allowed CPU, %s throttled",
			time_str(sums[SUM_BESIDE_IDLE_NS]).text, time_str(sums[SUM_THROTTLED_NS]).text);
	fprintf(out, "\nwake-ups    %llu on a busy CPU", sums[SUM_BUSY_WAKEUPS]);
	if (sched->has_evidence)
		fprintf(out, ", %llu misplaced (queued while an allowed CPU idled)", sums[SUM_MISPLACED]);
	fprintf(out, "\nmigrations  %llu", sums[SUM_MIGRATIONS]);
	if (sched->has_topology)
		fprintf(out, ": %llu within a core, %llu within a cache, %llu within a node, %llu further",
			sums[SUM_MIGRATIONS_SMT], sums[SUM_MIGRATIONS_CACHE], sums[SUM_MIGRATIONS_NODE],
			sums[SUM_MIGRATIONS_REMOTE]);
	fputc('\n', out);
}

static void print_runners(FILE *out, const struct capture *capture, const struct delay *delay)
{
	__u64 others_ns = delay->others_ns, rest_ns = delay_rest_ns(delay);
	const char *rest = delay->forgotten ? "forgotten" : "idle or unseen";
	struct str line = {};
	unsigned int named = 0;

	for (unsigned int i = 0; i < delay->nr_runners; i++) {
		const struct runner *runner = &delay->runners[i];
		struct str more = strf("%s, %s %s", line.text,
				       str_fit(tier_str(capture, runner->tier), NAME_WIDTH).text,
				       time_str(runner->ns).text);

		if (i == named && strlen(more.text) <= RUNNERS_WIDTH) {
			line = more;
			named++;
		} else {
			others_ns += runner->ns;
		}
	}
	if (others_ns)
		line = strf("%s, others %s", line.text, time_str(others_ns).text);
	if (rest_ns || !line.text[0])
		line = strf("%s, %s %s", line.text, rest, time_str(rest_ns).text);
	fprintf(out, "%s\n", line.text + 2);
}

static void print_worst(FILE *out, const struct sched *sched)
{
	static const char *const kinds[] = { "after waking", "after preemption", "and still queued" };
	const struct capture *capture = sched->capture;

	if (sched->worst.count)
		fputs("\nWORST DELAYS, and what had the CPU meanwhile\n", out);
	for (unsigned int i = 0; i < sched->worst.count && i < TEXT_DELAYS; i++) {
		const struct delay *delay = &sched->worst.delays[i];

		fprintf(out, "%7s %s: %s %u on CPU %u, from %llu.%06llu\n%8s", time_str(delay->ns).text,
			kinds[delay->kind], str_fit(tier_str(capture, delay->tier), NAME_WIDTH).text,
			delay->tid, delay->cpu, delay->from_ns / SEC, delay->from_ns % SEC / 1000, "");
		print_runners(out, capture, delay);
	}
}

void print_sched_text(FILE *out, const struct sched *sched)
{
	print_head(out, sched->capture);
	print_notes(out, sched);
	print_spreads(out, &sched->total);
	print_sums(out, sched);
	print_worst(out, sched);
	print_sched_tables(out, sched);
}
