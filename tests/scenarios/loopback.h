/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SCENARIOS_LOOPBACK_H
#define SCENARIOS_LOOPBACK_H

#include <netinet/in.h>

static inline struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
}

#endif
