// SPDX-License-Identifier: GPL-2.0
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/names.h"
#include "lib/util.h"

#include "folder.h"

static char folder[32] = "/tmp/sketch-test-XXXXXX";

int enter_folder(void **state)
{
	return !mkdtemp(folder) || chdir(folder);
}

void put_file(const char *name, const char *contents)
{
	struct str path = strf("%s", name);
	FILE *file;

	for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path.text, 0700);
	}
	file = must_have(fopen(path.text, "w"));
	fputs(contents, file);
	fclose(file);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int remove_folder(void **state)
{
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}
