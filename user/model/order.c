// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "model/order.h"

#define HELD	65536

struct place {
	__u64 ns;
	union off_cpu *record;
};

struct order {
	void (*pass)(void *data, const union off_cpu *record);
	void *data;
	size_t count, used;
	struct place places[HELD];	/* those from @count to @used have a free record each */
	union off_cpu records[HELD];
};

struct order *order_new(void (*pass)(void *data, const union off_cpu *record), void *data)
{
	struct order *order = must_alloc(sizeof(*order));

	order->pass = pass;
	order->data = data;
	order->count = 0;
	order->used = 0;
	return order;
}

static int by_time(const void *a, const void *b)
{
	return compare(((const struct place *)a)->ns, ((const struct place *)b)->ns);
}

static void pass_oldest(struct order *order, size_t count)
{
	array_sort(order->places, order->count, sizeof(*order->places), by_time);
	for (size_t i = 0; i < count; i++)
		order->pass(order->data, order->places[i].record);
	order->count -= count;
	for (size_t i = 0; i < order->count; i++) {
		struct place spent = order->places[i];

		order->places[i] = order->places[count + i];
		order->places[count + i] = spent;
	}
}

union off_cpu *order_add(struct order *order, __u64 ns)
{
	if (order->count == HELD)
		pass_oldest(order, HELD / 2);
	if (order->count == order->used)
		order->places[order->count].record = &order->records[order->used++];
	order->places[order->count].ns = ns;
	return order->places[order->count++].record;
}

void order_flush(struct order *order)
{
	pass_oldest(order, order->count);
}
