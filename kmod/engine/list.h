/* SPDX-License-Identifier: GPL-2.0 */
/* A circular list that builds on both sides of the shim. */
#ifndef SK_ENGINE_LIST_H
#define SK_ENGINE_LIST_H

#include "shim.h"

struct sk_list {
	struct sk_list *next, *prev;
};

static inline void sk_list_init(struct sk_list *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool sk_list_empty(const struct sk_list *head)
{
	return head->next == head;
}

static inline void sk_list_append(struct sk_list *head, struct sk_list *node)
{
	node->next = head;
	node->prev = head->prev;
	head->prev->next = node;
	head->prev = node;
}

static inline void sk_list_remove(struct sk_list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

#endif
