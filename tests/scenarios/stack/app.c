// SPDX-License-Identifier: GPL-2.0
/*
 * An HTTP application that asks redis and then PostgreSQL for each request.
 * A request for /app, /redis or /postgres is delayed by 20 ms in that tier.
 */
#include <err.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../crew.h"
#include "../wire.h"

/* Each keeps one of nginx's connections, so there must be more than it opens. */
#define THREADS 10

static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n";
static struct service service;

struct back_ends {
	redisContext *redis;
	PGconn *postgres;
};

static void ask_redis(redisContext *redis, const char *command)
{
	redisReply *answer = redisCommand(redis, command);

	if (!answer || answer->type == REDIS_REPLY_ERROR)
		errx(1, "redis: %s", answer ? answer->str : redis->errstr);
	freeReplyObject(answer);
}

static void ask_postgres(PGconn *postgres, const char *query)
{
	PGresult *result = PQexec(postgres, query);

	if (PQresultStatus(result) != PGRES_TUPLES_OK)
		errx(1, "PostgreSQL: %s", PQerrorMessage(postgres));
	PQclear(result);
}

static void work(const struct back_ends *back, const char *request)
{
	if (strstr(request, "GET /app "))
		usleep(20000);
	ask_redis(back->redis, strstr(request, "GET /redis ") ? "DEBUG SLEEP 0.02" : "INCR hits");
	ask_postgres(back->postgres, strstr(request, "GET /postgres ") ?
		     "SELECT pg_sleep(0.02)" : "SELECT pg_sleep(0.00)");
}

static void *serve(void *back)
{
	char request[4096];
	ssize_t got;

	for (;;) {
		int fd = wire_accept(&service);

		/* nginx sends so short a request in one piece. */
		while ((got = read(fd, request, sizeof(request) - 1)) > 0) {
			request[got] = '\0';
			work(back, request);
			if (write(fd, reply, strlen(reply)) < 0)
				break;
		}
		close(fd);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static struct back_ends backs[THREADS];

	if (argc != 4)
		errx(2, "usage: app PORT REDIS_PORT POSTGRESQL_CONNINFO");
	signal(SIGPIPE, SIG_IGN);
	for (struct back_ends *back = backs; back < backs + THREADS; back++) {
		back->redis = redisConnect("127.0.0.1", atoi(argv[2]));
		if (!back->redis || back->redis->err)
			errx(1, "cannot connect to redis");
		back->postgres = PQconnectdb(argv[3]);
		/* A back end's first query fills its caches, and is slow. */
		work(back, "");
	}
	service = wire_listen(atoi(argv[1]));
	for (int i = 1; i < THREADS; i++)
		crew_thread(serve, &backs[i]);
	serve(&backs[0]);
	return 0;
}
