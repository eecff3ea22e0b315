/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Symbolizing stacks while recording. The symbolizer unwinds and names each stack before it reaches
 * the sink, so a capture holds no addresses and no stack memory, and is read without the programs.
 */
#ifndef SKETCH_RECORD_STACKS_H
#define SKETCH_RECORD_STACKS_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "capture/format.h"
#include "capture/symbols.h"
#include "lib/map.h"

/*
 * interner.c numbers names and stacks, and writes each into the capture once. Starts zeroed. The
 * caller keeps the header's flags and lost_mappings.
 */
struct interner {
	struct symbols_header header;
	struct map names, nodes;
	struct symbols_header written;
	size_t written_names, written_nodes;
	bool began;
};

/* A longer text is cut at SYMBOL_MAX_LEN. Returns 0, "[unknown]", once the table is full. */
__u32 intern_name(struct interner *interner, enum symbol_kind kind, const char *text);

/* @names are the innermost first. A full table gives the known part, from the outermost on. */
__u32 intern_stack(struct interner *interner, const __u32 *names, unsigned int count);

/* Put what is new, using @chunk for room. */
int interner_flush(struct interner *interner, struct sink sink, struct chunk *chunk,
		   struct error *error);
void interner_free(struct interner *interner);

/* The call frame information at one instruction, where that is of the usual, simple kind. */
struct rule {
	enum { RULE_NONE, RULE_SP, RULE_FP, RULE_OUTERMOST } base;
	__s32 offset;		/* of the caller's stack pointer from the base */
	__s32 return_at, fp_at;	/* from that; 0 if still in its register */
};

/* elf.c: the functions and call frame information of one ELF file. */
struct elf;

bool elf_is_supported(void);

/* Reads what it needs, and keeps no hold on the file. NULL if that is no ELF file. */
struct elf *elf_load(int fd);
void elf_free(struct elf *elf);

/* Roughly, the memory that it takes. */
size_t elf_bytes(const struct elf *elf);

/* Both take an offset in the file. NULL if no symbol covers it. */
const char *elf_function(const struct elf *elf, __u64 offset);
struct rule elf_rule(const struct elf *elf, __u64 offset);

/* images.c: a file that processes run code from. */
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

#define SPACE_BUCKETS	4096

/* maps.c: one process, from a fork or an exec until the next exec or its end. */
struct space {
	struct space *next;	/* in its bucket, which has the newest first */
	struct owners owners;
	__u64 since_ns, until_ns;	/* until_ns is 0 while it lasts */
	__u64 read_ns;		/* when /proc was last asked */
	struct mapping *mappings;	/* the oldest first */
	size_t count;
};

/* Starts zeroed. */
struct spaces {
	struct space *buckets[SPACE_BUCKETS];
	struct images images;
};

/* Read every process from /proc. */
void spaces_survey(struct spaces *spaces);

/* The space of a thread that was running code at @ip. If that is news, /proc is asked again. */
const struct space *spaces_find(struct spaces *spaces, __u32 pid, __u32 tid, __u64 ip, __u64 ns);

/* NULL if there was no code there. */
const struct mapping *space_mapping(const struct space *space, __u64 address, __u64 ns);

/* Drop those that ended before @ns. */
void spaces_forget(struct spaces *spaces, __u64 ns);
void spaces_free(struct spaces *spaces);

/*
 * perf's side-band records of every fork, exec, exit and mmap of code. They describe a process that
 * has gone before its stacks are read.
 */
struct sideband;

/* NULL if the kernel has no perf events, or refuses them. */
struct sideband *sideband_open(void);
void sideband_close(struct sideband *sideband);

/* Until there is something to drain; false if @stop is readable. Another thread may drain. */
bool sideband_wait(struct sideband *sideband, int stop, int patience_ms);

/* Apply all that has happened. Returns how many records have been lost so far. */
__u64 sideband_drain(struct sideband *sideband, struct spaces *spaces);

/* Follow the CPUs that have come online. */
void sideband_renew(struct sideband *sideband);

/* symbolizer.c */
struct namer;

/* Make it before the module starts to take stacks. @folder is the module's. */
struct namer *namer_new(const char *folder, struct error *error);
void namer_free(struct namer *namer);

/* Give it every chunk. Names go to @next before whatever refers to them. */
int namer_put(struct namer *namer, const struct chunk *chunk, struct sink next, struct error *error);

#endif
