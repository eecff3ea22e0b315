// SPDX-License-Identifier: GPL-2.0
/* Requests passed by System V message queues and semaphores. */
#include <sys/msg.h>
#include <sys/sem.h>

#include "lib/harness.h"
#include "server_roles.h"

#define MAX_BYTES 256

struct message {
	long type;
	char text[MAX_BYTES];
};

static ssize_t send_to_queue(struct end *end, void *data, size_t size)
{
	struct message message = { .type = end->send_key };

	memcpy(message.text, data, size);
	return msgsnd(end->fd, &message, size, 0) ?: (ssize_t)size;
}

static ssize_t receive_from_queue(struct end *end, void *data, size_t size)
{
	struct message message;

	size = MUST(msgrcv(end->fd, &message, size, end->receive_key, 0));
	memcpy(data, message.text, size);
	return size;
}

static const struct calls by_message = { send_to_queue, receive_from_queue };

/* What a semaphore announces lies in shared memory. */
static char *mailbox;

static void adjust(int set, int semaphore, int change)
{
	MUST(semop(set, &(struct sembuf){ .sem_num = semaphore, .sem_op = change }, 1));
}

static ssize_t post(struct end *end, void *data, size_t size)
{
	memcpy(mailbox, data, size);
	adjust(end->fd, end->send_key, 1);
	return size;
}

static ssize_t await_post(struct end *end, void *data, size_t size)
{
	adjust(end->fd, end->receive_key, -1);
	memcpy(data, mailbox, size);
	return size;
}

static const struct calls by_semaphore = { post, await_post };

/* Requests bear @key, and replies the next one. */
static struct link sysv_link(const struct calls *calls, int id, int key)
{
	return (struct link){
		.client = { .calls = calls, .fd = id, .send_key = key, .receive_key = key + 1 },
		.server = { .calls = calls, .fd = id, .send_key = key + 1, .receive_key = key },
	};
}

static uint64_t wake_ups(const char *kind, int id)
{
	struct view *edges = view_read("edges");
	uint64_t count = view_sum(edges, "count", "kind=sysv object=%s:%d", kind, id);

	view_free(edges);
	return count;
}

FIXTURE(sysv)
{
	int queue;
	int set;
};

FIXTURE_SETUP(sysv)
{
	self->queue = MUST(msgget(IPC_PRIVATE, 0600));
	self->set = MUST(semget(IPC_PRIVATE, 2, 0600));
	module_reset();
}

FIXTURE_TEARDOWN(sysv)
{
	MUST(msgctl(self->queue, IPC_RMID, NULL));
	MUST(semctl(self->set, 0, IPC_RMID));
}

TEST_F(sysv, messages)
{
	struct link link = sysv_link(&by_message, self->queue, 1);

	EXPECT_TRUE(link_is_followed(&link));
	EXPECT_GT(wake_ups("msg", self->queue), 0);
}

TEST_F(sysv, types_share_a_queue)
{
	EXPECT_TRUE(pairs_stay_apart(sysv_link(&by_message, self->queue, 1),
				     sysv_link(&by_message, self->queue, 3), linger));
}

TEST_F(sysv, semaphores)
{
	struct link link = sysv_link(&by_semaphore, self->set, 0);

	mailbox = shared_alloc(MAX_BYTES);
	EXPECT_TRUE(link_is_followed(&link));
	EXPECT_GT(wake_ups("sem", self->set), 0);
}

static int lock_set;

static void work_under_lock(uint32_t request)
{
	adjust(lock_set, 0, -1);
	linger(request);
	adjust(lock_set, 0, 1);
}

TEST_F(sysv, a_semaphore_used_as_a_lock_joins_nothing)
{
	lock_set = self->set;
	MUST(semctl(lock_set, 0, SETVAL, 1));
	EXPECT_TRUE(pairs_stay_apart(link_open(&over_tcp, &by_read), link_open(&over_tcp, &by_read),
				     work_under_lock));
	EXPECT_GT(wake_ups("sem", lock_set), 0);
}

MODULE_TEST_MAIN
