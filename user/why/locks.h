/* SPDX-License-Identifier: GPL-2.0 */
/* Where in a program a lock is waited for, and where it is released. */
#ifndef SKETCH_WHY_LOCKS_H
#define SKETCH_WHY_LOCKS_H

#include "flame/flame.h"

/* A futex, or else the kernel's locks that one tier waits for. */
struct lock_query {
	struct focus focus;
	__u64 futex;
	__u32 space;		/* its process, if it is private */
	__u16 tier;
	__u8 kind, reason;
};

/* The names are escaped, and the capture's. */
struct lock_site {
	const char *function;	/* the program's, or the file it is in; NULL if there was none */
	const char *caller;	/* may be NULL */
	const char *in_kernel;	/* for a kernel lock, what took or released it; may be NULL */
	__u64 ns;		/* of the waits that began, or ended, there */
};

/* The sites with the most time. */
struct lock_sites {
	struct lock_site waits, releases;
	__u64 ns;
};

/* The profile must have been finished. */
struct lock_sites lock_sites_of(const struct profile *profile, const struct lock_query *query);

#endif
