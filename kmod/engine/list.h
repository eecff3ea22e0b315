/* SPDX-License-Identifier: GPL-2.0 */
/* A minimal circular list. The engine also builds in user space, which lacks <linux/list.h>. */
#ifndef SKE_ENGINE_LIST_H
#define SKE_ENGINE_LIST_H

#include "shim.h"

struct ske_list {
	struct ske_list *next, *prev;
};

static inline void ske_list_init(struct ske_list *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool ske_list_empty(const struct ske_list *head)
{
	return head->next == head;
}

static inline void ske_list_append(struct ske_list *head, struct ske_list *node)
{
	node->next = head;
	node->prev = head->prev;
	head->prev->next = node;
	head->prev = node;
}

static inline void ske_list_remove(struct ske_list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

#endif
