// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts how often each instruction of any module runs, in an x86-64 guest
 * with one CPU. Whenever the guest runs mark.c, it appends "ADDRESS COUNT" lines and a line
 * "mark" to the file that its argument out= names, and counts from zero again.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "qemu.h"

int qemu_plugin_version = 4;

/* Where modules are under nokaslr. */
#define MODULES_START	0xffffffffc0000000ULL
#define MODULES_BYTES	(32 << 20)

static const char mark_bytes[] = "\x0f\x1f\x80MARK";
static uint32_t counts[MODULES_BYTES];
static FILE *out;

static void count(unsigned int cpu, void *counter)
{
	++*(uint32_t *)counter;
}

static void write_counts(unsigned int cpu, void *unused)
{
	for (size_t i = 0; i < MODULES_BYTES; i++) {
		if (!counts[i])
			continue;
		fprintf(out, "%zu %u\n", i, counts[i]);
		counts[i] = 0;
	}
	fputs("mark\n", out);
	fflush(out);
}

static void translated(uint64_t id, struct block *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct instruction *instruction = qemu_plugin_tb_get_insn(block, i);
		uint64_t offset = qemu_plugin_insn_vaddr(instruction) - MODULES_START;
		char bytes[sizeof(mark_bytes)] = {};

		qemu_plugin_insn_data(instruction, bytes, sizeof(bytes) - 1);
		if (offset < MODULES_BYTES)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, count, 0, &counts[offset]);
		else if (!memcmp(bytes, mark_bytes, sizeof(bytes)))
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, write_counts, 0, NULL);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4))
		return 1;
	out = fopen(argv[0] + 4, "w");
	if (!out)
		return 1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}
