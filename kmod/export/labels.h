/* SPDX-License-Identifier: GPL-2.0 */
/* What people call a tier, in the summary and in the reader. Nothing here is escaped yet. */
#ifndef SKE_EXPORT_LABELS_H
#define SKE_EXPORT_LABELS_H

#include "engine/ports.h"

#define SKE_LABEL_LEN	256

/* The names in a cgroup's path. Each is empty if the path has none. */
struct ske_place {
	char pod[SKETCH_POD_LEN];	/* its name, or else the start of its UID */
	char container[64];		/* its short id, or its name */
	char unit[128];			/* systemd's, with any cgroups below it */
};

size_t ske_tier_text_length(const struct sketch_tier *tier);
const char *ske_tier_process(const struct sketch_tier *tier);
const char *ske_tier_short_name(const struct sketch_tier *tier);
void ske_tier_place(const struct sketch_tier *tier, struct ske_place *place);
void ske_label_add_names(char label[SKE_LABEL_LEN], const struct ske_place *place);
void ske_label_add_place(char label[SKE_LABEL_LEN], const struct sketch_tier *tier);
void ske_label_add_ports(char label[SKE_LABEL_LEN], const struct ske_ports *ports);
__printf(2, 3) void ske_label_add(char label[SKE_LABEL_LEN], const char *format, ...);

#endif
