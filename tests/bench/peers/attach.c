// SPDX-License-Identifier: GPL-2.0
/* attach OBJECT: attach a BPF object's programs, print "ready", and keep them until killed. */
#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct bpf_program *program = NULL;
	struct bpf_object *object;

	if (argc != 2)
		errx(2, "usage: attach OBJECT");
	object = bpf_object__open_file(argv[1], NULL);
	if (!object || bpf_object__load(object))
		err(1, "cannot load %s", argv[1]);
	while ((program = bpf_object__next_program(object, program)))
		if (!bpf_program__attach(program))
			err(1, "cannot attach %s", bpf_program__name(program));
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
