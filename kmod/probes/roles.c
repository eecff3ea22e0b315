// SPDX-License-Identifier: GPL-2.0
/* Keeps each thread's role while tracing is off. Of two ids that share a place, one is forgotten. */
#include "internal.h"

static struct kept_role {
	u32 tid : 29;
	u32 role : 3;
} *kept_roles;
static u32 nr_kept_roles;

static struct kept_role *kept_role_of(const struct sk_thread *t)
{
	return &kept_roles[t->tid & (nr_kept_roles - 1)];
}

/* Those of the threads that still have slots are kept again when the slots are cleared. */
int sk_roles_resize(u32 size)
{
	struct kept_role *roles = sk_zalloc(size, sizeof(*roles));

	if (!roles)
		return -ENOMEM;
	sk_zfree(kept_roles);
	kept_roles = roles;
	nr_kept_roles = size;
	return 0;
}

void sk_roles_exit(void)
{
	sk_zfree(kept_roles);
}

/* For this and the next, no probe may be running. */
void sk_roles_reset(void)
{
	memset(kept_roles, 0, nr_kept_roles * sizeof(*kept_roles));
}

void sk_role_keep(const struct sk_thread *t)
{
	struct kept_role *kept = kept_role_of(t);

	if (t->role != SK_NO_ROLE || kept->tid == t->tid)
		*kept = (struct kept_role){ t->tid, sk_thread_last_role(t) };
}

void sk_role_recall(struct sk_thread *t)
{
	if (kept_role_of(t)->tid == t->tid)
		t->role = kept_role_of(t)->role;
}
