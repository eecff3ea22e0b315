// SPDX-License-Identifier: GPL-2.0
/* The object table: how much it holds, and that a key never has two objects. */
#include <pthread.h>

#include "machine.h"

#define SHARED_KEYS	48
#define TURNS		100000

static u64 random_key(u64 *seed)
{
	return random_below(seed, ~0ULL) | 1;
}

/* Returns how often the object has been used since it was made. */
static u32 use(struct ske_cpu *cpu, u64 key)
{
	struct ske_object *object = ske_object_get(cpu, key);
	u32 uses = object->key == key ? ++object->channels[0].produced : 0;

	object->used_ns = machine.now;
	ske_object_put(object);
	return uses;
}

static void expect_kept(u64 first_seed, u32 count)
{
	for (u32 round = 1; round <= 2; round++) {
		u64 seed = first_seed;

		for (u32 i = 0; i < count; i++)
			assert_int_equal(use(machine.cpus, random_key(&seed)), round);
	}
}

static void ten_thousand_fit_into_the_next_power_of_two(void **state)
{
	boot((struct setup){ .objects = 16384 });
	expect_kept(0, 10000);
}

static void objects_long_unused_make_way_for_those_in_use(void **state)
{
	u64 seed = 1 << 20;

	boot((struct setup){ .objects = 4096 });
	for (u32 i = 0; i < 20000; i++)
		use(machine.cpus, random_key(&seed));
	elapse(60 * SKE_SECOND);
	expect_kept(0, 2000);
}

static void keys_with_one_set_and_one_tag_stay_apart(void **state)
{
	for (u32 round = 1; round <= 2; round++)
		for (u64 i = 1; i <= 3; i++) {
			assert_int_equal(use(machine.cpus, i << 60 | 5), round);
			assert_int_equal(use(machine.cpus, i << 60), round);
		}
}

static void a_full_set_gives_up_its_stalest(void **state)
{
	for (u64 i = 1; i <= SKE_OBJECT_WAYS + 1; i++) {
		elapse(US);
		use(machine.cpus, i);
	}
	for (u64 i = 2; i <= SKE_OBJECT_WAYS + 1; i++)
		assert_int_equal(use(machine.cpus, i), 2);
	assert_int_equal(use(machine.cpus, 1), 1);
}

static int holders[SHARED_KEYS], faults;

/* The keys crowd into four sets, so objects are made, evicted and removed all the time. */
static void *contend(void *data)
{
	struct ske_cpu *cpu = data;
	u64 seed = (u64)cpu->id << 32;

	for (u32 turn = 0; turn < TURNS; turn++) {
		u64 i = random_below(&seed, SHARED_KEYS), key = (i % 4) << 32 | (i + 1);
		struct ske_object *object = ske_object_get(cpu, key);

		if (__atomic_fetch_add(&holders[i], 1, __ATOMIC_SEQ_CST) || object->key != key)
			__atomic_fetch_add(&faults, 1, __ATOMIC_SEQ_CST);
		WRITE_ONCE(object->used_ns, turn);
		__atomic_fetch_sub(&holders[i], 1, __ATOMIC_SEQ_CST);
		if (turn % 3 == 0)
			ske_object_remove(cpu, object);
		ske_object_put(object);
	}
	return NULL;
}

static void cpus_that_race_never_hold_one_key_together(void **state)
{
	u32 listed = 0, taken = 0;
	pthread_t threads[2];

	boot((struct setup){ .objects = 64 });
	for (u32 i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, contend, &machine.cpus[i]), 0);
	for (u32 i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(faults, 0);
	for (u32 i = 0; i < machine.objects->size; i++) {
		taken += machine.objects->objects[i].key != 0;
		for (u32 way = 0; way < SKE_OBJECT_WAYS; way++)
			listed += machine.objects->sets[i].ways[way].tag != 0;
	}
	assert_int_equal(listed, taken);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ten_thousand_fit_into_the_next_power_of_two),
		TEST(objects_long_unused_make_way_for_those_in_use),
		TEST(keys_with_one_set_and_one_tag_stay_apart),
		TEST(a_full_set_gives_up_its_stalest),
		TEST(cpus_that_race_never_hold_one_key_together),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
