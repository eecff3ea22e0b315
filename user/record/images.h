/* SPDX-License-Identifier: GPL-2.0 */
/* The files that processes run code from, found from outside those processes. */
#ifndef SKETCH_RECORD_IMAGES_H
#define SKETCH_RECORD_IMAGES_H

#include "lib/map.h"
#include "record/elf.h"
#include "record/interner.h"

struct image;

/* Code in a process. */
struct mapping {
	__u64 start, end, offset;
	__u64 since_ns;
	struct image *image;
};

/* What the kernel says was mapped. */
struct origin {
	__u64 device, inode;	/* 0 for memory that is no file's */
	const char *path;	/* as the process sees it */
};

/* A process that has the mapping, and one whose root may be the same and last longer. */
struct owners {
	__u32 pid, parent;
};

/* One instruction of an image. */
struct site {
	struct key key;
	__u32 name;
	struct rule rule;
	bool in_runtime;	/* in the C or C++ library */
	bool is_first;		/* known by its name to be where threads begin */
};

/* Starts zeroed. */
struct images {
	struct map latest;	/* of each file */
	struct image **all, **held;
	size_t count, nr_held, bytes;
};

/* Set @mapping->image. One that was only just made is opened at once, lest it vanish. */
void images_attach(struct images *images, struct mapping *mapping, const struct origin *origin,
		   struct owners owners);

/*
 * Close what was opened before @ns and has not been needed, so that it can be unmounted. What
 * could not be found again once its process has gone is read first.
 */
void images_release(struct images *images, __u64 ns);
void images_free(struct images *images);

const struct site *images_site(struct images *images, struct interner *interner,
			       const struct mapping *mapping, struct owners owners, __u64 address);

#endif
