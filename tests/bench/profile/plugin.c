// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that watches one module, in an x86-64 guest with one CPU. The guest
 * runs mark.c before and after a workload. Both files are in the folder that dir= names:
 *
 * "plan" is read at the first mark. Its lines begin with a number: the operations, the address and
 * the size of the module's code, and the address of each probe. "counts" gains these lines at the
 * second mark, all for one operation:
 *
 *   at OFFSET EXECUTED LOCKED
 *   side NAME INSTRUCTIONS LOCKED CLOCK-READS LINES WRITTEN TAKEN
 *   mark
 *
 * Instructions are the module's own. The rest includes the kernel's functions that it calls.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lines.h"
#include "qemu.h"

int qemu_plugin_version = 4;

#define KERNEL_START	0xffff800000000000ULL
/* Where modules are under nokaslr. */
#define MODULES_START	0xffffffffc0000000ULL
#define MODULES_BYTES	(32 << 20)
/* A kernel stack is aligned to its size. */
#define STACK_BYTES	16384
#define STACKS		65521
#define NO_SIDE		SIDES
#define PREFIXES	"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"

enum kind { PLAIN, CALL, RETURN, LOCKED, CLOCK_READ, MARK };

/* One for each address of any module. Only those from @text to @text_end are counted. */
static struct site {
	uint32_t executed, locked;
	bool is_probe;
} sites[MODULES_BYTES], *text, *text_end, *last_site;

/* For each stack and side: where the return address of the call into the module lies, or 0. */
static uint64_t entries[STACKS][SIDES];
/* The stack pointer, as of the last call or return. */
static uint64_t stack_pointer;
static enum side side = NO_SIDE;

static struct totals {
	uint64_t instructions, locked, clock_reads;
} totals[SIDES];

/* 0 outside a workload. */
static unsigned long operations;
static char *folder;

static uint64_t *current_entries(void)
{
	return entries[stack_pointer / STACK_BYTES % STACKS];
}

static void move_stack(uint64_t pointer)
{
	uint64_t *entry;

	stack_pointer = pointer;
	entry = current_entries();
	for (int i = 0; i < SIDES; i++)
		if (entry[i] < pointer)
			entry[i] = 0;
	side = entry[PROBES] ? PROBES : entry[STITCHER] ? STITCHER : NO_SIDE;
}

static void on_module_code(unsigned int cpu, void *data)
{
	struct site *site = data;

	if (site < text || site >= text_end)
		return;
	last_site = site;
	if (side == NO_SIDE || (site->is_probe && side != PROBES)) {
		side = site->is_probe ? PROBES : STITCHER;
		current_entries()[side] = stack_pointer;
	}
	site->executed++;
	totals[side].instructions++;
}

static void on_access(unsigned int cpu, uint32_t info, uint64_t address, void *unused)
{
	if (side != NO_SIDE && operations && address / STACK_BYTES != stack_pointer / STACK_BYTES)
		lines_log(side, address, 1U << qemu_plugin_mem_size_shift(info),
			  qemu_plugin_mem_is_store(info));
}

static void on_call(unsigned int cpu, uint32_t info, uint64_t address, void *unused)
{
	if (qemu_plugin_mem_is_store(info))
		move_stack(address);
	else
		on_access(cpu, info, address, NULL);
}

static void on_return(unsigned int cpu, uint32_t info, uint64_t address, void *unused)
{
	move_stack(address + 8);
}

static void on_locked(unsigned int cpu, void *unused)
{
	if (side == NO_SIDE)
		return;
	last_site->locked++;
	totals[side].locked++;
}

static void on_clock_read(unsigned int cpu, void *unused)
{
	if (side != NO_SIDE)
		totals[side].clock_reads++;
}

static FILE *open_file(const char *name, const char *mode)
{
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, mode);
	if (!file)
		err(1, "profile: %s", path);
	return file;
}

/* Returns 0 at the end. */
static uint64_t next_number(FILE *plan)
{
	char line[256];

	return fgets(line, sizeof(line), plan) ? strtoull(line, NULL, 0) : 0;
}

static struct site *site_at(uint64_t address)
{
	if (address - MODULES_START >= MODULES_BYTES)
		errx(1, "profile: the module is not where nokaslr puts it");
	return &sites[address - MODULES_START];
}

static void begin_workload(void)
{
	FILE *plan = open_file("plan", "r");
	uint64_t address;

	memset(sites, 0, sizeof(sites));
	memset(totals, 0, sizeof(totals));
	operations = next_number(plan);
	address = next_number(plan);
	text = site_at(address);
	text_end = site_at(address + next_number(plan));
	while ((address = next_number(plan)))
		site_at(address)->is_probe = true;
	fclose(plan);
}

static double each(uint64_t total)
{
	return (double)total / (double)operations;
}

static void end_workload(void)
{
	FILE *out = open_file("counts", "a");
	struct lines lines[SIDES] = {};

	for (struct site *site = text; site < text_end; site++)
		if (site->executed)
			fprintf(out, "at %td %f %f\n", site - text, each(site->executed),
				each(site->locked));
	lines_count(operations, lines);
	for (int i = 0; i < SIDES; i++)
		fprintf(out, "side %s %f %f %f %f %f %f\n", i == PROBES ? "probes" : "stitcher",
			each(totals[i].instructions), each(totals[i].locked),
			each(totals[i].clock_reads), each(lines[i].touched), each(lines[i].written),
			each(lines[i].taken));
	fputs("mark\n", out);
	fclose(out);
	operations = 0;
}

static void on_mark(unsigned int cpu, void *unused)
{
	if (operations)
		end_workload();
	else
		begin_workload();
}

/* @code ends with zeros. */
static enum kind kind_of(const unsigned char *code)
{
	size_t prefixes = strspn((const char *)code, PREFIXES);

	if (!memcmp(code, "\x0f\x1f\x80MARK", 7))
		return MARK;
	if (memchr(code, 0xf0, prefixes))
		return LOCKED;
	code += prefixes;
	/* A REX prefix. */
	code += *code >> 4 == 4;
	if (*code == 0xe8 || (*code == 0xff && (code[1] >> 3 & 7) == 2))
		return CALL;
	if (*code == 0xc3)
		return RETURN;
	/* xchg with memory, and mfence. */
	if (((*code | 1) == 0x87 && code[1] < 0xc0) || !memcmp(code, "\x0f\xae\xf0", 3))
		return LOCKED;
	/* rdtsc and rdtscp. */
	if (!memcmp(code, "\x0f\x31", 2) || !memcmp(code, "\x0f\x01\xf9", 3))
		return CLOCK_READ;
	return PLAIN;
}

static void instrument(struct instruction *instruction)
{
	uint64_t address = qemu_plugin_insn_vaddr(instruction);
	unsigned char code[24] = {};
	enum kind kind;

	qemu_plugin_insn_data(instruction, code, 15);
	kind = kind_of(code);
	if (kind == MARK)
		qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_mark, 0, NULL);
	if (address < KERNEL_START)
		return;
	if (address - MODULES_START < MODULES_BYTES)
		qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_module_code, 0,
						       site_at(address));
	if (kind == LOCKED || kind == CLOCK_READ)
		qemu_plugin_register_vcpu_insn_exec_cb(instruction,
						       kind == LOCKED ? on_locked : on_clock_read,
						       0, NULL);
	qemu_plugin_register_vcpu_mem_cb(instruction,
					 kind == CALL ? on_call :
					 kind == RETURN ? on_return : on_access,
					 0, READS_AND_WRITES, NULL);
}

static void translated(uint64_t id, struct block *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
		instrument(qemu_plugin_tb_get_insn(block, i));
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "dir=", 4))
		return 1;
	folder = strdup(argv[0] + 4);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return !folder;
}
