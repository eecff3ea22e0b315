// SPDX-License-Identifier: GPL-2.0
/* The input is a text trace, which goes through the parser and the replay into a capture. */
#include "import/import.h"
#include "import_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
	struct check check;
	struct sink sink;
	struct error error;

	if (!file)
		return 0;
	sink = check_begin(&check);
	check_end(&check, import_text(file, "input", NULL, sink, &check.summary, &error), &error);
	fclose(file);
	return 0;
}
