/* SPDX-License-Identifier: GPL-2.0 */
/* From a capture's records, as they are read, to ranked findings. */
#ifndef SKETCH_WHY_WHY_H
#define SKETCH_WHY_WHY_H

#include "lib/json.h"
#include "model/input.h"
#include "why/detector.h"

struct diagnosis {
	struct evidence evidence;
	struct findings findings;
	char *time_spent;	/* one line */
	struct texts caveats;	/* what could change the answer */
	const char *no_data;	/* NULL, or why there was nothing to diagnose */
	bool saw_focus;		/* some thread was in focus */

	struct reorder *by_wakeup;
	void **states;		/* of each detector */
};

/* Observes the model. Finish it after that. */
struct diagnosis *diagnosis_new(struct model *model);
void diagnosis_finish(struct diagnosis *diagnosis);
void diagnosis_free(struct diagnosis *diagnosis);

/* For one of several hosts. It judges only threads, by the @services of them all. */
struct diagnosis *diagnosis_of_host(struct model *model, struct services *services,
				    const struct host *host);
/* The first and the last step of diagnosis_finish(), between which the hosts are added. */
void diagnosis_sum_up(struct diagnosis *diagnosis);
void diagnosis_judge_requests(struct diagnosis *diagnosis);

/* Finish @own, of one host's capture, and its model, and take what it found. */
void diagnosis_add_host(struct diagnosis *whole, const struct host *host, struct diagnosis *own);

/* Read the input, of one host or of several, and finish both the model and the diagnosis. */
int diagnose_input(struct diagnosis *diagnosis, const struct input *input, struct error *error);

void print_why_text(FILE *out, const struct diagnosis *diagnosis);
json_t *why_json(const struct diagnosis *diagnosis);
/* Where the time of the busiest services went. */
void print_services(FILE *out, const struct diagnosis *diagnosis);
void put_services(json_t *root, const struct diagnosis *diagnosis);
/* "queued for a CPU", as print_services() has it. */
const char *doing_phrase(enum doing doing);
/* Wrapped, and indented past @label. */
void print_paragraph(FILE *out, const char *label, const char *text);

#endif
