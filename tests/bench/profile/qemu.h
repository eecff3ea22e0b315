/* SPDX-License-Identifier: GPL-2.0 */
/* What plugin.c uses of QEMU's plugin interface, version 4. Debian ships no header for it. */
#ifndef BENCH_PROFILE_QEMU_H
#define BENCH_PROFILE_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define READS_AND_WRITES	3

struct block;
struct instruction;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_insn_exec_cb(struct instruction *instruction,
					    void (*call)(unsigned int, void *), int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct instruction *instruction,
				      void (*call)(unsigned int, uint32_t, uint64_t, void *),
				      int flags, int accesses, void *data);
unsigned int qemu_plugin_mem_size_shift(uint32_t info);
bool qemu_plugin_mem_is_store(uint32_t info);
size_t qemu_plugin_tb_n_insns(const struct block *block);
struct instruction *qemu_plugin_tb_get_insn(const struct block *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct instruction *instruction);
size_t qemu_plugin_insn_data(const struct instruction *instruction, void *to, size_t size);

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

#endif
