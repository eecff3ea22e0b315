/* SPDX-License-Identifier: GPL-2.0 */
/* What another tracer's recording may lack. A capture keeps each as a counter, "lacks_" and its key. */
#ifndef SKETCH_IMPORT_LACKS_H
#define SKETCH_IMPORT_LACKS_H

#define LACK_PREFIX	"lacks_"

enum lack {
	LACK_SWITCHES,
	LACK_WAKEUPS,
	LACK_WAKING,
	LACK_CONTEXT,
	LACK_SYSCALLS,
	LACK_ARCH,
	LACK_DESCRIPTORS,
	LACK_PROCESSES,
	LACK_FORKS,
	LACK_INTERRUPTS,
	LACK_BLOCK,
	LACK_MEMORY,
	LACK_MASKS,
	LACK_CGROUPS,
	LACKS
};

struct lack_text {
	const char *key, *what, *effect;
};

extern const struct lack_text lack_texts[LACKS];

#endif
