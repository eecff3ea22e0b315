// SPDX-License-Identifier: GPL-2.0
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/words.h"
#include "base/util.h"

#include "folder.h"

void put_file(const char *root, const char *name, const char *contents)
{
	struct words path = words_of("%s/%s", root, name);
	FILE *file;

	for (char *slash = path.text + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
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

void remove_tree(const char *root)
{
	nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}
