// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/import.h"
#include "import/numbers.h"
#include "import/readers.h"
#include "import/replay.h"

static int end_replay(struct replay *replay, int result, struct error *error)
{
	result = result ?: replay_finish(replay, error);
	replay_free(replay);
	return result;
}

int import_text(FILE *file, const char *path, const char *arch, struct sink sink,
		struct import_summary *summary, struct error *error)
{
	struct replay *replay = replay_new(sink, summary, arch, path);

	summary->format = "text";
	summary->unit = "line";
	return end_replay(replay, read_text(file, path, (struct feed){ replay_put, replay }, error),
			  error);
}

static int import_isolated(int (*read)(const char *path, struct feed feed, struct error *error),
			   const char *path, const char *arch, struct sink sink,
			   struct import_summary *summary, struct error *error)
{
	struct replay *replay = replay_new(sink, summary, arch, path);
	struct feed feed = { replay_put, replay };

	return end_replay(replay, read_isolated(read, path, summary->unit, feed, error), error);
}

static bool has_metadata(const char *folder, const char *below, char found[PATH_MAX])
{
	char metadata[PATH_MAX + 16];

	snprintf(found, PATH_MAX, "%s%s", folder, below);
	snprintf(metadata, sizeof(metadata), "%s/metadata", found);
	return !access(metadata, F_OK);
}

static int import_folder(const char *path, const char *arch, struct sink sink,
			 struct import_summary *summary, struct error *error)
{
	char folder[PATH_MAX];

	/* A session keeps its kernel's trace beside those of programs. */
	if (!has_metadata(path, "", folder) && !has_metadata(path, "/kernel", folder))
		return fail(error, STATUS_INPUT,
			    "%s is no CTF trace: neither it nor a 'kernel' folder in it has a 'metadata' file",
			    path);
	summary->format = "ctf";
	summary->unit = "event";
	return import_isolated(read_ctf, folder, arch, sink, summary, error);
}

int import_path(const char *path, const char *arch, struct sink sink,
		struct import_summary *summary, struct error *error)
{
	char start[sizeof(DAT_MAGIC)] = "";
	struct stat status;
	FILE *file;
	int result;

	if (arch && numbers_check_arch(arch, error))
		return -1;
	file = fopen(path, "re");
	if (!file)
		return fail_errno(error, "open", path);
	if (!fstat(fileno(file), &status) && S_ISDIR(status.st_mode)) {
		result = import_folder(path, arch, sink, summary, error);
	} else if (pread(fileno(file), start, sizeof(start) - 1, 0) > 0 && !strcmp(start, DAT_MAGIC)) {
		summary->format = "trace.dat";
		summary->unit = "offset";
		result = import_isolated(read_dat, path, arch, sink, summary, error);
	} else {
		result = import_text(file, path, arch, sink, summary, error);
	}
	fclose(file);
	return result;
}
