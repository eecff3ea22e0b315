// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <limits.h>

#include "kmod/export/text.h"
#include "lib/file.h"
#include "record/devices.h"

/* @slave is a folder of sysfs. The module and the meters know a partition only by its disk. */
static void write_layer(unsigned int major, unsigned int minor, const char *slave, FILE *out)
{
	unsigned int lower_major, lower_minor;
	char text[32];

	first_line(lines_open("%s/partition", slave), text, sizeof(text));
	first_line(lines_open("%s/%sdev", slave, text[0] ? "../" : ""), text, sizeof(text));
	if (sscanf(text, "%u:%u", &lower_major, &lower_minor) == 2)
		fprintf(out, "layer major=%u minor=%u lower_major=%u lower_minor=%u\n", major, minor,
			lower_major, lower_minor);
}

static void write_layers(unsigned int major, unsigned int minor, FILE *out)
{
	char pattern[PATH_MAX];
	glob_t slaves;

	snprintf(pattern, sizeof(pattern), "/sys/dev/block/%u:%u/slaves/*", major, minor);
	if (glob(pattern, 0, NULL, &slaves))
		return;
	for (size_t i = 0; i < slaves.gl_pathc; i++)
		write_layer(major, minor, slaves.gl_pathv[i], out);
	globfree(&slaves);
}

void devices_write(FILE *out)
{
	char raw[32], name[SKE_ESCAPED(sizeof(raw))];
	unsigned int major, minor;

	for (struct lines devices = lines_open("/proc/diskstats"); lines_next(&devices);) {
		if (sscanf(devices.text, "%u %u %31s", &major, &minor, raw) != 3)
			continue;
		ske_escape(name, sizeof(name), raw);
		fprintf(out, "device major=%u minor=%u name=%s\n", major, minor, name);
		write_layers(major, minor, out);
	}
}
