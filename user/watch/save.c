// SPDX-License-Identifier: GPL-2.0
/* Writes the past, and its diagnosis, to the archive. A file has its name only once it is whole. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/writer.h"
#include "lib/file.h"
#include "watch/watch.h"

/* A capture is packed tighter than the past is; this is for what is added to it. */
#define EXTRA_BYTES	(64 << 10)
#define RETRIES_IN_GAP	10

struct saving {
	const struct watch *watch;
	struct archive_name name;
};

static int fill_capture(const struct saving *saving, struct target *target, struct error *error)
{
	const struct watch *watch = saving->watch;
	struct writer *writer = writer_new(target->fd, target->path, error);
	int result;

	if (!writer)
		return -1;
	result = past_replay(watch->past, 0, LIVE_FOREVER,
			     watch->tape.live && !watch->letting_go ? LIVE_FOLDER : NULL,
			     (struct sink){ writer_put, writer, true }, error);
	writer_free(writer);
	return result;
}

static int fill_diagnosis(const struct saving *saving, struct target *target, struct error *error)
{
	struct archive_path capture = archive_path(&saving->watch->archive, &saving->name,
						   ARCHIVE_CAPTURE);
	char *text = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));
	int result = explain_past(out, saving->watch, capture.text, error);

	fclose(out);
	if (!result && dprintf(target->fd, "%s", text) < 0)
		result = fail_errno(error, "write", target->path);
	free(text);
	return result;
}

static int write_file(const struct saving *saving, enum archive_file file, struct error *error)
{
	const struct archive *archive = &saving->watch->archive;
	struct archive_path path = archive_path(archive, &saving->name, file);
	struct target target;

	if (target_open(&target, archive_path(archive, &saving->name, ARCHIVE_PARTIAL).text, error))
		return -1;
	if ((file == ARCHIVE_CAPTURE ? fill_capture : fill_diagnosis)(saving, &target, error)) {
		target_abandon(&target, false);
		return -1;
	}
	if (target_commit(&target, error))
		return -1;
	return rename(target.path, path.text) ? fail_errno(error, "rename", target.path) : 0;
}

static int save(const struct watch *watch, struct error *error)
{
	enum trigger_kind kind = triggers_pending(&watch->triggers);
	const char *reason = watch->triggers.kinds[kind].reason.text;
	struct saving saving = { .watch = watch };
	struct archive_path path;
	struct error cause;
	int result = archive_add(&watch->archive, trigger_name(kind),
				 past_bytes(watch->past) + EXTRA_BYTES, &saving.name, &cause) ?:
		     write_file(&saving, ARCHIVE_CAPTURE, &cause);

	path = archive_path(&watch->archive, &saving.name, ARCHIVE_CAPTURE);
	if (!result && write_file(&saving, ARCHIVE_DIAGNOSIS, &cause))
		say("%s has no diagnosis: %s", path.text, cause.text);
	watch->results->archive_bytes = archive_tidy(&watch->archive);
	if (!result && access(path.text, F_OK))
		result = fail(&cause, STATUS_INPUT, "the capture alone is larger than --disk");
	if (result)
		return fail(error, cause.status, "not saved, as %s: %s", cause.text, reason);
	say("saved %s: %s", path.text, reason);
	return 0;
}

bool save_is_due(const struct watch *watch)
{
	return !watch->saver.pid && triggers_pending(&watch->triggers) != TRIGGER_KINDS;
}

static void count_save(struct watch *watch, bool done)
{
	__u64 retry_ns = monotonic_ns() + watch->settings->triggers.gap_ns / RETRIES_IN_GAP;

	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++) {
		if (!(watch->saving >> kind & 1))
			continue;
		watch->saved[kind] += done;
		if (!done)
			watch->triggers.kinds[kind].allowed_ns = retry_ns;
	}
}

void save_start(struct watch *watch)
{
	if (!save_is_due(watch))
		return;
	worker_start(watch, &watch->saver, "sketch-save", save);
	watch->saving = triggers_take(&watch->triggers,
				      monotonic_ns() + watch->settings->triggers.gap_ns);
	if (!watch->saver.pid)
		count_save(watch, false);
}

void save_reap(struct watch *watch, int options)
{
	__u64 cpu_ns;
	enum worker_state state = worker_reap(&watch->saver, options, &cpu_ns);

	if (state == WORKER_UNCHANGED)
		return;
	purse_pay_save(&watch->purse, cpu_ns);
	count_save(watch, state == WORKER_DONE);
}

void save_recall_gaps(struct watch *watch)
{
	__u64 now = monotonic_ns(), gap_ns = watch->settings->triggers.gap_ns;

	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++) {
		__u64 ago = span(archive_latest(&watch->archive, trigger_name(kind)), time(NULL));

		watch->triggers.kinds[kind].allowed_ns = ago * SEC < gap_ns ? now + gap_ns - ago * SEC : 0;
	}
}
