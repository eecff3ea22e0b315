/* SPDX-License-Identifier: GPL-2.0 */
/* What the output of every command says about the capture itself. */
#ifndef SKETCH_MODEL_OUTPUT_H
#define SKETCH_MODEL_OUTPUT_H

#include "lib/table.h"
#include "model/model.h"
#include "model/labels.h"

#define TEXT_COLUMNS	100
#define LEGEND_TITLE	"WHERE THEY RUN"

/* "2 CPUs" */
struct str cpus_str(const struct capture *capture);
/* "3.0 s on 2 CPUs, Linux 6.12.1 x86_64" */
struct str capture_str(const struct capture *capture);

/* A sentence for each kind of detail that is missing. */
struct texts loss_notes(const struct losses *losses);
void print_losses(FILE *out, const struct losses *losses);
struct str legend_str(const struct legend *legend, size_t row, unsigned int columns);
/* Say where the tiers run that were mentioned since the last legend. False if none. */
bool print_places(FILE *out, const struct capture *capture, unsigned int columns);

/* The top level, with the keys that describe the capture. */
json_t *begin_json(const struct capture *capture, const struct losses *losses);

#endif
