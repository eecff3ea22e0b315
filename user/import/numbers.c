// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "import/library.h"
#include "import/numbers.h"
#include "lib/util.h"

#define PURPOSE	"name system calls by their numbers"

#ifdef HAVE_SECCOMP

#include <seccomp.h>

static __u32 token_of(const char *arch)
{
	static const char *const spellings[][2] = {
		{ "arm64", "aarch64" }, { "armv", "arm" }, { "amd64", "x86_64" }, { "i386", "x86" },
		{ "i586", "x86" }, { "i686", "x86" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (after_prefix(arch, spellings[i][0]))
			return LIB(seccomp_arch_resolve_name)(spellings[i][1]);
	return LIB(seccomp_arch_resolve_name)(arch);
}

int numbers_check_arch(const char *arch, struct error *error)
{
	if (library_load("libseccomp.so.2", "seccomp_arch_resolve_name", PURPOSE, error))
		return -1;
	if (!token_of(arch))
		return fail(error, STATUS_INPUT,
			    "unknown architecture '%s'; give it as 'uname -m' does, like x86_64 or aarch64",
			    arch);
	return 0;
}

static char *look_up(const char *arch, int number)
{
	struct error ignored;

	if (numbers_check_arch(arch, &ignored))
		return NULL;
	return LIB(seccomp_syscall_resolve_num_arch)(token_of(arch), number);
}

#else

int numbers_check_arch(const char *arch, struct error *error)
{
	return library_left_out("libseccomp", PURPOSE, error);
}

static char *look_up(const char *arch, int number)
{
	return NULL;
}

#endif

void numbers_name(const char *arch, int number, char name[FOREIGN_NAME_LEN])
{
	char *found = look_up(arch, number);

	if (found)
		copy_name(name, FOREIGN_NAME_LEN, found, strlen(found));
	else
		snprintf(name, FOREIGN_NAME_LEN, "syscall_%d", number);
	free(found);
}
