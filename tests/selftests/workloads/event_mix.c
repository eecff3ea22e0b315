// SPDX-License-Identifier: GPL-2.0
/* Something of every class of event, for trace.sh. A task called "edge" brackets it on each CPU. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/task.h"

#define WRITES		150
#define SHARED_FD	77
#define SWAPPED_BYTES	(256 << 10)

static atomic_int *writers;
static atomic_flag *writing;

static pid_t start(const char *name, int cpu, void (*work)(const char *name))
{
	pid_t child = MUST(fork());

	if (child)
		return child;
	pin_to_cpu(cpu);
	name_thread("%s", name);
	work(name);
	_exit(3);
}

static void nap(const char *name)
{
	sleep_ns(20 * MSEC);
}

static void draw_edges(void)
{
	for (int cpu = 0; cpu < cpu_count(); cpu++)
		MUST(waitpid(start("edge", cpu, nap), NULL, 0));
}

/* Chance decides whose turn it is. Each line has a length of its own. */
static void write_lines(const char *name)
{
	char line[WRITES + 32];

	++*writers;
	await_count(writers, 2);
	srand(getpid());
	for (int i = 0; i < WRITES; i++) {
		int size = snprintf(line, sizeof(line), "%s %0*d\n", name, i + 1, 0);

		while (atomic_flag_test_and_set(writing))
			sleep_ns(50 * USEC);
		MUST(write(SHARED_FD, line, size));
		atomic_flag_clear(writing);
		if (rand() % 3 == 0)
			sleep_ns(200 * USEC);
	}
}

static void interleave(void)
{
	pid_t left, right;

	writers = shared_alloc(sizeof(*writers));
	writing = shared_alloc(sizeof(*writing));
	MUST(dup2(MUST(open("lines", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600)), SHARED_FD));
	left = start("left", 0, write_lines);
	right = start("right", 1, write_lines);
	MUST(waitpid(left, NULL, 0));
	MUST(waitpid(right, NULL, 0));
}

static void ignore(int signal)
{
}

static void make_calls(void)
{
	struct {
		long type;
		char text[33];
	} message = { .type = 1 };
	int queue = MUST(msgget(IPC_PRIVATE, 0600));

	MUST(msgsnd(queue, &message, sizeof(message.text), 0));
	MUST(msgctl(queue, IPC_RMID, NULL));
	signal(SIGUSR1, ignore);
	raise(SIGUSR1);
	syscall(SYS_read, 999, message.text, 12345);
	syscall(100000);
}

static int bound_socket(int type, struct sockaddr_in *address)
{
	int fd = MUST(socket(AF_INET, type, 0));
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	MUST(bind(fd, address, size));
	MUST(getsockname(fd, address, &size));
	return fd;
}

/* A datagram that nobody takes, and a SYN that a full queue makes the client repeat. */
static void lose_packets(void)
{
	struct sockaddr_in address;

	close(bound_socket(SOCK_DGRAM, &address));
	MUST(sendto(MUST(socket(AF_INET, SOCK_DGRAM, 0)), "x", 1, 0, &address, sizeof(address)));
	MUST(listen(bound_socket(SOCK_STREAM, &address), 0));
	printf("%d\n", ntohs(address.sin_port));
	for (int i = 0; i < 3; i++)
		(void)connect(MUST(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)), &address,
			      sizeof(address));
	sleep_ns(1300 * MSEC);
}

/* Memory stays charged to the cgroup in which it was first touched. */
static void swap(const char *cgroup)
{
	char *memory = mmap(NULL, SWAPPED_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(chdir(cgroup));
	write_file("cgroup.procs", "0");
	memset(memory, 1, SWAPPED_BYTES);
	sleep_ns(20 * MSEC);
	write_file("../cgroup.procs", "0");
	/* A page is only freed once its write is over. */
	for (int i = 0; i < 3; i++) {
		write_file("memory.high", "0");
		sleep_ns(100 * MSEC);
	}
	write_file("memory.high", "max");
	memset(memory, 2, SWAPPED_BYTES);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		die("usage: %s CGROUP", argv[0]);
	draw_edges();
	write_file("/proc/sketch/mark", "from here\n");
	interleave();
	make_calls();
	lose_packets();
	swap(argv[1]);
	if (system("exec true"))
		die("cannot run a program");
	draw_edges();
	return 0;
}
