/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The truth: what the clients and the services logged. A line is "service=NAME id=ID", and from a
 * client or a back end also "tid=N from_ns=N until_ns=N". The client numbers its requests. The
 * front logs that number, and each call adds a part to its caller's id: 17.2 made the call 17.2.1.
 */
#ifndef REAL_LOGS_H
#define REAL_LOGS_H

#include "lib/error.h"
#include "lib/hashmap.h"

/* One service's part in one request. */
struct call {
	struct call_key {
		char id[32];
		bool is_client;	/* a client and its front log the same id */
	} __packed key;
	char service[32];
	__u32 tid;		/* 0 if it does not log when it had the request */
	__u64 from_ns, until_ns;
	struct call *caller;	/* NULL for the client's */
	struct call *request;	/* the client's */
};

DEFINE_HASHMAP(calls, struct call);

/* Fills @calls, a zeroed map. Fails unless every call has a caller and every request a front. */
int logs_read(const char *path, union calls *calls, struct error *error);

#endif
