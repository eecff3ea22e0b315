// SPDX-License-Identifier: GPL-2.0
/* What a graph lacks, in words. */
#include "flame/flame.h"

static void note(struct flame *flame, bool applies, struct str str)
{
	if (applies)
		texts_add(&flame->notes, "%s", str.text);
}

static void note_share(struct flame *flame, __u64 ns, const char *text)
{
	double share = 100.0 * ns / max(flame->nodes[0].ns, 1);

	note(flame, ns, share < 0.1 ? strf("Under 0.1%% %s", text) :
				      strf("%.1f%% %s", share, text));
}

static void note_left_out(struct flame *flame, __u64 ns, const char *text)
{
	note(flame, ns, strf("Left out: %s of %s", time_str(ns).text, text));
}

static void note_recording(struct flame *flame, const struct profile *profile)
{
	const struct capture *capture = profile->capture;
	const struct symbols_header *header = &capture->symbols.header;
	__u64 records = capture->loss.lost + capture->loss.lost_ring;

	note(flame, capture->filter,
	     strf("Left out: the rest, as %s.", filter_str(capture->filter ?: "").text));
	note(flame, header->flags & SYMBOLS_NO_LIBDW,
	     strf("The recorder was built without libdw, so user frames show only their files."));
	note(flame, header->flags & SYMBOLS_FOREIGN_PIDS,
	     strf("The recorder ran in a pid namespace of its own, and named no user frame."));
	note(flame, header->flags & SYMBOLS_NO_SIDEBAND,
	     strf("The recorder was refused perf events, so short-lived programs are unnamed."));
	note(flame, header->lost_mappings,
	     strf("%llu records of what programs mapped were lost, so names may be wrong.",
		  header->lost_mappings));
	note(flame, header->folded,
	     strf("%llu stacks were cut short by a full table.", header->folded));
	note(flame, capture->trace.lost,
	     strf("%llu of %llu events were lost, so busy times are under-counted.",
		  capture->trace.lost, capture->trace.lost + capture->trace.kept));
	note(flame, records && (flame->query.kind != FLAME_ON_CPU || flame->query.only),
	     strf("%llu waits and sketches were lost, and are not drawn.", records));
	note(flame, profile->dropped,
	     strf("The last %llu records are past the limit of %u of a kind, and are not drawn.",
		  profile->dropped, PROFILE_MAX_RECORDS));
}

void flame_add_notes(struct flame *flame, const struct profile *profile)
{
	const struct flame_gaps *gaps = &flame->gaps;

	note_share(flame, gaps->stackless_ns, "has no stack.");
	note_share(flame, gaps->unnamed_ns, "has a frame with no symbol, shown as [its file].");
	note_share(flame, gaps->unnamed_runtime_ns,
		   "has a frame with no symbol in the C or C++ library.");
	note_share(flame, gaps->incomplete_ns,
		   "has frames missing, at [gap] or [incomplete]: see -fno-omit-frame-pointer.");
	note_share(flame, gaps->open_ns, "is in waits that had not ended when the recording did.");
	note_left_out(flame, gaps->outside_ns, "waits that began while no stacks were being taken.");
	note_left_out(flame, gaps->idle_ns, "waits for new work.");
	note_left_out(flame, gaps->background_ns, "waits by kernel threads and the recorder.");
	note_recording(flame, profile);
}
