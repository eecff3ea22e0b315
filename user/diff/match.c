// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which shapes and tiers of different runs are the same. Each run reports them by their
 * names and by where they run, so two services that are both "nginx" stay apart. But the change
 * under test may itself move a service, or replace its script. So those of one name that are
 * missing from some runs are taken for one, unless two of them ever ran side by side.
 */
#include <stdlib.h>
#include <string.h>

#include "diff/diff.h"

struct diff_subject *runs_find(struct runs *runs, enum subject_kind kind,
			       struct subject_names plain, struct subject_names full)
{
	struct namesakes *namesakes = hashmap_get(&runs->found[kind], plain.key);
	struct found_subject *found = hashmap_get(&namesakes->all, full.key);

	namesakes->name = namesakes->name ?: must_have(strdup(plain.name));
	found->subject.name = found->subject.name ?: must_have(strdup(full.name));
	*array_add(found->runs, found->nr_runs) = runs->count[SIDE_A] + runs->count[SIDE_B] - 1;
	return &found->subject;
}

static bool take_turns(const struct namesakes *namesakes, size_t nr_runs)
{
	bool *is_taken = must_zalloc(nr_runs, sizeof(*is_taken)), overlap = false;
	const struct found_subject *found;

	hashmap_for_each(found, &namesakes->all) {
		for (size_t i = 0; found->nr_runs < nr_runs && i < found->nr_runs; i++) {
			overlap |= is_taken[found->runs[i]];
			is_taken[found->runs[i]] = true;
		}
	}
	free(is_taken);
	return !overlap;
}

static void add_values(struct diff_subject *to, const struct diff_subject *from)
{
	const struct figure_values *series;

	hashmap_for_each(series, &from->series)
		for (unsigned int side = 0; side < SIDES; side++)
			for (size_t i = 0; i < series->sides[side].count; i++)
				subject_add(to, side, series->key.metric, series->key.tier,
					    series->sides[side].values[i]);
}

static void match(struct runs *runs, enum subject_kind kind, const struct namesakes *namesakes)
{
	size_t nr_runs = runs->count[SIDE_A] + runs->count[SIDE_B];
	bool are_one = take_turns(namesakes, nr_runs);
	const struct found_subject *found;

	hashmap_for_each(found, &namesakes->all) {
		/* A tab is in no name, so this key is not that of a tier with no place. */
		if (namesakes->all.count == 1 || (are_one && found->nr_runs < nr_runs))
			add_values(runs_subject(runs, kind, strf("\t%s", namesakes->key).text,
						namesakes->name), &found->subject);
		else
			add_values(runs_subject(runs, kind, found->key, found->subject.name),
				   &found->subject);
	}
}

void runs_match(struct runs *runs)
{
	const struct namesakes *namesakes;

	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		hashmap_for_each(namesakes, &runs->found[kind])
			match(runs, kind, namesakes);
	runs_free_found(runs);
}

void runs_free_found(struct runs *runs)
{
	struct namesakes *namesakes;
	struct found_subject *found;

	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++) {
		hashmap_for_each(namesakes, &runs->found[kind]) {
			hashmap_for_each(found, &namesakes->all) {
				subject_free(&found->subject);
				free(found->runs);
			}
			hashmap_free(&namesakes->all);
			free(namesakes->name);
		}
		hashmap_free(&runs->found[kind]);
	}
}
