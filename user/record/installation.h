/* SPDX-License-Identifier: GPL-2.0 */
/* How the module is installed on this machine, for telling why it cannot be used. */
#ifndef SKETCH_RECORD_INSTALLATION_H
#define SKETCH_RECORD_INSTALLATION_H

#include <stdbool.h>
#include <stdio.h>

#define VERSION_LEN	32

/* A version is empty if there is no such module. */
struct installation {
	char release[72];		/* of the running kernel */
	char loaded[VERSION_LEN];
	char built[VERSION_LEN];	/* what modprobe would load */
	const char *certificate;	/* of the key that DKMS signs with */
	bool is_signed;
	bool needs_signature;		/* by Secure Boot, lockdown or sig_enforce */
	bool registered;		/* with DKMS */
	bool has_headers;
};

const char *signing_certificate(const char *os_release);

/* Cheap. */
void read_loaded_version(char version[VERSION_LEN]);

/* This runs modinfo. */
void installation_read(struct installation *installation);

/* The obstacles, and the commands that remove them. Nothing if the right module is loaded. */
void print_advice(FILE *out, const struct installation *installation);

#endif
