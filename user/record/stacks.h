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
#include "lib/hashmap.h"

/*
 * interner.c numbers names and stacks, and writes each into the capture once. Starts zeroed. The
 * caller keeps the header's flags and lost_mappings.
 */
struct interner {
	struct symbols_header header;
	DECLARE_HASHMAP(struct interned_name) names;
	DECLARE_HASHMAP(struct interned_node) nodes;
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
struct cfi_rule {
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
struct cfi_rule elf_rule(const struct elf *elf, __u64 offset);

/* images.c: a file that processes run code from. */
struct image;

/* Code in a process. */
struct mapping {
	__u64 start, end, offset;
	__u64 since_ns;
	struct image *image;
};

/* What the kernel says was mapped. */
struct mapped_file {
	__u64 device, inode;	/* 0 for memory that is no file's */
	const char *path;	/* as the process sees it */
};

/* A process that has the mapping, and its parent, which may share its root and outlive it. */
struct pids {
	__u32 pid, parent;
};

/* One instruction of an image. */
struct location {
	__u64 key;		/* its offset in the file; 0 if that could not be loaded */
	__u32 name;
	struct cfi_rule rule;
	bool in_runtime;	/* in the C or C++ library */
	bool is_entry;		/* known by its name to be where threads begin */
};

/* Starts zeroed. */
struct images {
	DECLARE_HASHMAP(struct image_of_inode) by_inode;	/* the latest of each file */
	DECLARE_HASHMAP(struct image_of_path) by_path;	/* for memory with no file */
	struct image **all, **pinned;
	size_t count, nr_pinned, bytes;
};

/* Set @mapping->image. The file of a new mapping is pinned open at once, before it can vanish. */
void images_attach(struct images *images, struct mapping *mapping, const struct mapped_file *file,
		   struct pids pids);

/*
 * Close the files that were pinned before @ns and never used, so that they can be unmounted. A file
 * that only its own process can reach is loaded first.
 */
void images_release(struct images *images, __u64 ns);
void images_free(struct images *images);

const struct location *images_locate(struct images *images, struct interner *interner,
				     const struct mapping *mapping, struct pids pids,
				     __u64 address);

#define SPACE_BUCKETS	4096

/* maps.c: one process, from a fork or an exec until the next exec or its end. */
struct address_space {
	struct address_space *next;	/* in its bucket, which has the newest first */
	struct pids pids;
	__u64 since_ns, until_ns;	/* until_ns is 0 while it lasts */
	__u64 read_ns;		/* when /proc was last read */
	struct mapping *mappings;	/* the oldest first */
	size_t count;
};

/* Starts zeroed. */
struct maps {
	struct address_space *buckets[SPACE_BUCKETS];
	struct images images;
};

/* Read every process from /proc. */
void maps_scan_proc(struct maps *maps);

/* The space of a thread that was running code at @ip. An unknown @ip rereads /proc. */
const struct address_space *maps_find(struct maps *maps, __u32 pid, __u32 tid, __u64 ip,
				      __u64 ns);

/* NULL if there was no code there. */
const struct mapping *space_mapping(const struct address_space *space, __u64 address, __u64 ns);

/* Drop those that ended before @ns. */
void maps_expire(struct maps *maps, __u64 ns);
void maps_free(struct maps *maps);

/*
 * perf's side-band records of every fork, exec, exit and mmap of code. They describe a process that
 * has gone before its stacks are read.
 */
struct sideband;

/* NULL if the kernel has no perf events, or refuses them. */
struct sideband *sideband_open(void);
void sideband_close(struct sideband *sideband);

/* Until there is something to drain; false if @stop is readable. Another thread may drain. */
bool sideband_wait(struct sideband *sideband, int stop, int timeout_ms);

/* Apply all that has happened. Returns how many records have been lost so far. */
__u64 sideband_drain(struct sideband *sideband, struct maps *maps);

/* Open a ring on each CPU that has come online. */
void sideband_renew(struct sideband *sideband);

/* symbolizer.c */
struct symbolizer;

/* Make it before the module starts to take stacks. @folder is the module's. */
struct symbolizer *symbolizer_new(const char *folder, struct error *error);
void symbolizer_free(struct symbolizer *symbolizer);

/* Give it every chunk. Names go to @next before whatever refers to them. */
int symbolizer_put(struct symbolizer *symbolizer, const struct chunk *chunk, struct sink next,
		   struct error *error);

#endif
