// SPDX-License-Identifier: GPL-2.0
/* Maps kernel addresses to ids, so that no address leaks. /proc/sketch/symbols names the ids. */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "export/export.h"
#include "stacks.h"

#define MAX_TRIES	32

/* Protects the lifetime of these tables and of the hints. An address is set once, by cmpxchg. */
static DEFINE_MUTEX(names_lock);
static unsigned int users;
static unsigned long *addresses;
static u64 salt, factor;	/* so that an id tells nothing of its address */
u32 *ske_kernel_steps;		/* by id, for stacks_orc.c */

static void free_tables(void)
{
	vfree(addresses);
	vfree(ske_kernel_steps);
	vfree(ske_hints);
}

static int make_tables(void)
{
	const gfp_t flags = GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN;

	addresses = __vmalloc(SKETCH_SYMBOL_IDS * sizeof(*addresses), flags);
	ske_kernel_steps = __vmalloc(SKETCH_SYMBOL_IDS * sizeof(*ske_kernel_steps), flags);
	ske_hints = __vmalloc(SKETCH_HINTS * sizeof(*ske_hints), flags);
	salt = get_random_u64();
	factor = get_random_u64() | 1;
	if (addresses && ske_kernel_steps && ske_hints)
		return 0;
	free_tables();
	return -ENOMEM;
}

int ske_symbols_get(void)
{
	int error;

	mutex_lock(&names_lock);
	error = users ? 0 : make_tables();
	if (!error)
		users++;
	mutex_unlock(&names_lock);
	return error;
}

void ske_symbols_put(void)
{
	mutex_lock(&names_lock);
	if (!--users)
		free_tables();
	mutex_unlock(&names_lock);
}

/* In any context, between a get and a put. Returns 0 if there is no room. */
u16 ske_symbol_id(unsigned long address)
{
	u64 hashed = (address + salt) * factor;
	u32 home = hash_64(hashed ^ hashed >> 32, ilog2(SKETCH_SYMBOL_IDS)), i;

	for (i = 0; i < MAX_TRIES; i++) {
		u16 id = (home + i) % SKETCH_SYMBOL_IDS ?: 1;
		unsigned long found = READ_ONCE(addresses[id]);

		if (!found)
			found = cmpxchg(&addresses[id], 0, address) ?: address;
		if (found == address)
			return id;
	}
	return 0;
}

static ssize_t symbols_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	loff_t within = *position % SKETCH_SYMBOL_LEN;
	unsigned long address;
	char *name;
	ssize_t got;

	if (*position < 0 || *position >= SKETCH_SYMBOL_IDS * SKETCH_SYMBOL_LEN)
		return 0;
	name = kzalloc(KSYM_SYMBOL_LEN + SKETCH_SYMBOL_LEN, GFP_KERNEL | __GFP_NOWARN);
	if (!name)
		return -ENOMEM;
	address = READ_ONCE(addresses[*position / SKETCH_SYMBOL_LEN]);
	if (address)
		sprint_symbol_no_offset(name, address);
	/* Without a symbol, sprint_symbol_no_offset() prints the address, which must not leak. */
	if (!strncmp(name, "0x", 2))
		memset(name, 0, SKETCH_SYMBOL_LEN);
	name[SKETCH_SYMBOL_LEN - 1] = '\0';
	got = simple_read_from_buffer(to, size, &within, name, SKETCH_SYMBOL_LEN);
	if (got > 0)
		*position += got;
	kfree(name);
	return got;
}

static int symbols_open(struct inode *inode, struct file *file)
{
	int error = file->f_mode & FMODE_WRITE ? -EACCES : ske_module_get();

	if (error)
		return error;
	error = ske_symbols_get();
	if (error)
		module_put(THIS_MODULE);
	return error;
}

static int symbols_release(struct inode *inode, struct file *file)
{
	ske_symbols_put();
	module_put(THIS_MODULE);
	return 0;
}

const struct proc_ops ske_symbols_ops = {
	.proc_open = symbols_open,
	.proc_read = symbols_read,
	.proc_ioctl = ske_hints_ioctl,
	.proc_lseek = default_llseek,
	.proc_release = symbols_release,
};
