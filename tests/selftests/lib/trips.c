// SPDX-License-Identifier: GPL-2.0
#include "futex.h"
#include "trips.h"

static void send_from(struct trips *trips, int side)
{
	struct trips_side *peer = &trips->sides[!side];
	uint64_t start = now_ns();

	if (trips->by_futex)
		flag_raise(&peer->flag);
	else
		MUST(write(peer->pipe[1], "x", 1));
	trips->sides[side].call_ns += now_ns() - start;
}

static void receive_at(struct trips *trips, int side)
{
	struct trips_side *self = &trips->sides[side];
	uint64_t start = now_ns();
	char byte;

	if (trips->by_futex)
		flag_take(&self->flag);
	else
		MUST(read(self->pipe[0], &byte, 1));
	self->call_ns += now_ns() - start;
}

static void make_trips(struct trips *trips, int side)
{
	struct trips_side *self = &trips->sides[side];
	uint64_t start;
	long switches;

	pin_to_cpu(trips->cpu + (side == SERVER && trips->across_cpus));
	if (!trips->across_cpus)
		run_unpreempted();
	switches = voluntary_switches();
	start = now_ns();
	self->ready = 1;
	for (int i = 0; i < trips->count; i++) {
		if (side == CLIENT)
			send_from(trips, CLIENT);
		receive_at(trips, side);
		if (side == SERVER) {
			if (trips->serve)
				trips->serve();
			send_from(trips, SERVER);
		}
	}
	self->work_ns = now_ns() - start;
	self->sleeps = voluntary_switches() - switches;
}

static void client(void *trips)
{
	make_trips(trips, CLIENT);
}

static void server(void *trips)
{
	make_trips(trips, SERVER);
}

void trips_create(struct trips *trips)
{
	for (int side = 0; side < SIDES; side++) {
		trips->sides[side] = (struct trips_side){};
		MUST(pipe(trips->sides[side].pipe));
	}
	trips->sides[CLIENT].task = task_thread(trips->names[CLIENT] ?: "client", client, trips);
	trips->sides[SERVER].task = task_thread(trips->names[SERVER] ?: "server", server, trips);
}

void trips_release(struct trips *trips)
{
	struct trips_side *listener = &trips->sides[SERVER];

	task_release(listener->task);
	await_count(&listener->ready, 1);
	await_asleep(listener->task->tid);
	task_release(trips->sides[CLIENT].task);
}

void trips_await(struct trips *trips)
{
	for (int side = 0; side < SIDES; side++)
		task_await(trips->sides[side].task);
}

void trips_join(struct trips *trips)
{
	trips_await(trips);
	for (int side = 0; side < SIDES; side++) {
		task_join(trips->sides[side].task);
		close(trips->sides[side].pipe[0]);
		close(trips->sides[side].pipe[1]);
	}
}

void trips_run(struct trips *trips)
{
	trips_create(trips);
	trips_release(trips);
	trips_join(trips);
}
