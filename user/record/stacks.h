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
#include <sys/stat.h>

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
	struct rename *renames;		/* not yet written */
	size_t nr_renames;
	struct symbols_header written;
	size_t written_names, written_nodes;
	bool began;
};

/* A longer text is cut at SYMBOL_MAX_LEN. Returns 0, "[unknown]", once the table is full. */
__u32 intern_name(struct interner *interner, enum symbol_kind kind, const char *text);

/*
 * A SYMBOL_UNNAMED with a number of its own, which intern_rename() can later give another name.
 * Returns 0 once the tables are half full.
 */
__u32 intern_provisional(struct interner *interner, const char *text);
void intern_rename(struct interner *interner, __u32 provisional, __u32 name);

/* @names are the innermost first. A full table gives the known part, from the outermost on. */
__u32 intern_stack(struct interner *interner, const __u32 *names, unsigned int count);

/* Put what is new, using @chunk for room. */
int interner_flush(struct interner *interner, struct sink sink, struct chunk *chunk,
		   struct error *error);
void interner_free(struct interner *interner);

/* roots.c. Each returns a descriptor, or -1; and takes -1 for what was not found. */
int root_of(__u32 pid);
/* With O_PATH. No link and no ".." leads out of @root. */
int find_in_root(int root, const char *path);
/* For reading, if it is a plain file. @found stays open. */
int open_found(int found, struct stat *status);

/* demangle.c. Any other symbol is copied as it is. */
void demangle(const char *symbol, char text[SYMBOL_MAX_LEN]);

/* One instruction. */
struct location {
	__u64 key;		/* its offset in the file; 0 if that could not be loaded */
	__u32 name;
	struct sketch_rule rule;
	bool in_runtime;	/* in the C or C++ library */
	bool returns_from_signal;
	bool is_jit;		/* made at run time, so only a perf map can name it */
	bool hides_callers;	/* its frame pointer may lead past some of them */
};

/* elf.c: the functions and call frame information of one ELF file. */
struct elf;

/*
 * Reads what it needs, and keeps no hold on the file. NULL if that is no ELF file. Its debug file
 * is looked for in @root, where it is itself at @path.
 */
struct elf *elf_load(int fd, int root, const char *path);
void elf_free(struct elf *elf);

/* Roughly, the memory that it takes. */
size_t elf_bytes(const struct elf *elf);

/* Both take an offset in the file. False if no symbol covers it. */
bool elf_function(const struct elf *elf, __u64 offset, char name[SYMBOL_MAX_LEN]);
void elf_find_rule(const struct elf *elf, __u64 offset, struct location *location);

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

/* Starts zeroed. */
struct images {
	DECLARE_HASHMAP(struct image_of_inode) by_inode;	/* the latest of each file */
	DECLARE_HASHMAP(struct image_of_path) by_path;	/* for memory with no file */
	struct image **all, **pinned;
	size_t count, nr_pinned, bytes;
	__u32 flags;		/* for struct symbols_header */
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

/* Could it be a JIT compiler's memory? */
bool image_may_be_jit(const struct image *image);

/* What to call the unnamed code of a process that has this image, or NULL if that tells nothing. */
const char *image_jit_label(const struct image *image);

/* perf_map.c: the names that one process gives to the code that it makes. */
struct perf_map;

/* What all of them share. Starts zeroed. */
struct perf_maps {
	__u64 round;		/* a file is read at most once until the caller changes this */
	size_t held, bytes;
	__u32 flags;		/* for struct symbols_header */
};

struct perf_map *perf_map_new(struct perf_maps *all, __u32 pid, bool is_alive);
void perf_map_free(struct perf_map *map);

/* Set the name, and any rule. Until the map names the code, it is called @label. */
void perf_map_locate(struct perf_map *map, struct interner *interner, __u64 address,
		     const char *label, struct location *location);

/* Read the file again, for the sake of the provisional names. */
void perf_map_finish(struct perf_map *map, struct interner *interner);

#define SPACE_BUCKETS	4096

/* maps.c: one process, from a fork or an exec until the next exec or its end. */
struct address_space {
	struct address_space *next;	/* in its bucket, which has the newest first */
	struct pids pids;
	__u64 since_ns, until_ns;	/* until_ns is 0 while it lasts */
	__u64 read_ns;		/* when /proc was last read */
	struct mapping *mappings;	/* the oldest first */
	size_t count;
	struct perf_map *perf_map;	/* NULL until it is known to make code */
	const char *jit_label;		/* NULL until it has run such code */
};

/* Starts zeroed. */
struct maps {
	struct address_space *buckets[SPACE_BUCKETS];
	struct images images;
	struct perf_maps perf_maps;
};

/* Read every process from /proc. */
void maps_scan_proc(struct maps *maps);

/* The space of a thread that was running code at @ip. An unknown @ip rereads /proc. */
struct address_space *maps_find(struct maps *maps, __u32 pid, __u32 tid, __u64 ip, __u64 ns);

/* How many of its mappings had been made by then. */
size_t space_mappings_at(const struct address_space *space, __u64 ns);

/* False if there was no code there. */
bool maps_locate(struct maps *maps, struct interner *interner, struct address_space *space,
		 __u64 address, __u64 ns, struct location *location);

/* Drop those that ended before @ns, after a last look at their perf maps. */
void maps_expire(struct maps *maps, struct interner *interner, __u64 ns);
/* At the end of a recording, take that look for all the rest. */
void maps_finish(struct maps *maps, struct interner *interner);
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
