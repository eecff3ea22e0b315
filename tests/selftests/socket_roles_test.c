// SPDX-License-Identifier: GPL-2.0
/*
 * The client and the server of a connection are known, however it was made and however
 * it is used.
 */
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "server_roles.h"

static struct link the_link;

static void greet(void)
{
	end_establish(&the_link.server);
	the_link.server.must_accept = false;
	MUST(write(the_link.server.fd, "!", 1));
}

static void hear_greeting(void)
{
	char greeting;

	end_establish(&the_link.client);
	the_link.client.must_connect = false;
	MUST(read(the_link.client.fd, &greeting, 1));
}

/* The server speaks first, so that only the socket can tell which it is. */
TEST(a_listener_with_no_backlog)
{
	struct role roles[] = {
		{ .name = "server", .in = &the_link.server, .on_start = greet },
		{ .name = "client", .out = &the_link.client, .on_start = hear_greeting },
		{}
	};

	the_link = link_open(&over_tcp, &by_read);
	MUST(listen(the_link.server.fd, 0));
	module_reset();
	roles_start(roles);
	roles_go();
	roles_finish(roles);
	EXPECT_EQ(REQUESTS, sketch_count("client>server"));
	EXPECT_EQ(0, sketch_count("server>client"));
}

/* These sends are seen only once they have ended, so their reader must not run before that. */
static void take_turns(void)
{
	pin_to_cpu(0);
	run_unpreempted();
}

static ssize_t send_with_syn(struct end *end, void *data, size_t size)
{
	int flags = end->addressed ? MSG_FASTOPEN : 0;

	end->addressed = false;
	return sendto(end->fd, data, size, flags, flags ? (void *)&end->peer : NULL,
		      flags ? end->peer_size : 0);
}

TEST(fast_open)
{
	const struct calls calls = { send_with_syn, by_read.receive };

	enter_new_namespace();
	shell("ip link set lo up");
	/* For clients and all listeners, with no cookie. */
	write_file("/proc/sys/net/ipv4/tcp_fastopen", "0x607");
	the_link = link_open(&over_tcp, &calls);
	the_link.client.must_connect = false;
	the_link.client.addressed = true;
	take_turns();
	module_reset();
	EXPECT_TRUE(link_is_followed(&the_link));
	shell("awk '/^TcpExt/ { for (i = 1; i <= NF; i++) if (n[i] == \"%s\") got = $i; else n[i] = $i } %s",
	      "TCPFastOpenPassive", "END { exit got != 1 }' /proc/net/netstat");
}

static int passage[2];

static void pass_descriptor(int *fd, bool sending)
{
	char space[CMSG_SPACE(sizeof(*fd))] __attribute__((aligned(8))) = {}, byte = 0;
	struct iovec data = { &byte, 1 };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = space,
		.msg_controllen = sizeof(space),
	};
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(*fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), fd, sizeof(*fd));
	MUST(sending ? sendmsg(passage[0], &message, 0) : recvmsg(passage[1], &message, 0));
	memcpy(fd, CMSG_DATA(rights), sizeof(*fd));
}

static void accept_and_pass(void *unused)
{
	for (int i = 0; i < REQUESTS; i++) {
		int fd = MUST(accept(the_link.server.fd, NULL, NULL));

		pass_descriptor(&fd, true);
		close(fd);
	}
}

static void take_and_answer(void *unused)
{
	for (int i = 0, fd = -1; i < REQUESTS; i++) {
		char byte;

		pass_descriptor(&fd, false);
		MUST(read(fd, &byte, 1));
		sleep_ns(5 * MSEC);
		MUST(write(fd, &byte, 1));
		close(fd);
	}
}

static void ask_on_new_connections(void *unused)
{
	for (int i = 0; i < REQUESTS; i++) {
		int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
		char byte = 0;

		MUST(connect(fd, (void *)&the_link.client.peer, the_link.client.peer_size));
		/* The request may come before the accept, or after the hand-over. */
		sleep_ns(i % 2 * 10 * MSEC);
		MUST(write(fd, &byte, 1));
		MUST(read(fd, &byte, 1));
		close(fd);
	}
}

TEST(a_connection_that_is_passed_on)
{
	struct task *tasks[3];

	the_link = link_open(&over_tcp, &by_read);
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, passage));
	tasks[0] = task_fork("master", accept_and_pass, NULL);
	tasks[1] = task_fork("worker", take_and_answer, NULL);
	tasks[2] = task_fork("client", ask_on_new_connections, NULL);
	tasks_run(tasks, 3);
	for (int i = 0; i < 3; i++)
		task_join(tasks[i]);
	EXPECT_EQ(REQUESTS, sketch_count("client>master>worker"))
		view_print(view_read("sketches"), "background!=1");
}

static ssize_t through_ring(int opcode, struct end *end, void *data, size_t size)
{
	static struct io_uring_params params;
	static struct io_uring_sqe *entry;
	static char *rings;
	static int ring;

	if (!rings) {
		ring = MUST(syscall(SYS_io_uring_setup, 1, &params));
		rings = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring,
			     IORING_OFF_SQ_RING);
		entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
			     IORING_OFF_SQES);
	}
	*entry = (struct io_uring_sqe){ .opcode = opcode, .fd = end->fd, .addr = (uintptr_t)data, .len = size };
	++*(atomic_uint *)(rings + params.sq_off.tail);
	MUST(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	return ((struct io_uring_cqe *)(rings + params.cq_off.cqes))
		[(*(atomic_uint *)(rings + params.cq_off.head))++ % params.cq_entries].res;
}

static ssize_t send_by_ring(struct end *end, void *data, size_t size)
{
	return through_ring(IORING_OP_SEND, end, data, size);
}

static ssize_t receive_by_ring(struct end *end, void *data, size_t size)
{
	return through_ring(IORING_OP_RECV, end, data, size);
}

TEST(io_uring_is_followed_or_said_to_be_unseen)
{
	const struct calls by_ring = { send_by_ring, receive_by_ring };
	struct role roles[] = {
		{ .name = "server", .in = &the_link.server },
		{ .name = "client", .out = &the_link.client },
		{}
	};

	/* This also tells the module to attach those probes. */
	module_reset();
	if (syscall(SYS_io_uring_enter, -1, 0, 0, 0, NULL, 0) < 0 && errno == ENOSYS)
		SKIP(return, "the kernel has no io_uring");
	the_link = link_open(&over_tcp, &by_read);
	the_link.server.calls = &by_ring;
	take_turns();
	module_reset();
	roles_start(roles);
	roles_go();
	roles_finish(roles);
	if (strstr(read_file(PROC_DIR "/stats", NULL), "feature_io_uring=on")) {
		EXPECT_EQ(REQUESTS, sketch_count("client>server"))
			view_print(view_read("sketches"), "background!=1");
		EXPECT_EQ(0, stats_number("unattributed"));
	} else {
		EXPECT_GE(stats_number("unattributed"), 2 * REQUESTS);
		EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "unattributed"));
	}
}

TEST(mptcp_is_said_to_be_unseen)
{
	struct transport over_mptcp = over_tcp;
	struct role roles[] = {
		{ .name = "server", .in = &the_link.server },
		{ .name = "client", .out = &the_link.client },
		{}
	};

	if (socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP) < 0)
		SKIP(return, "the kernel has no MPTCP");
	over_mptcp.protocol = IPPROTO_MPTCP;
	the_link = link_open(&over_mptcp, &by_read);
	module_reset();
	roles_start(roles);
	roles_go();
	roles_finish(roles);
	EXPECT_GE(stats_number("unattributed"), 4 * REQUESTS);
	EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "unattributed"));
}

MODULE_TEST_MAIN
