// SPDX-License-Identifier: GPL-2.0
/* Finds out how the module is installed, and advises on one that is missing, refused or stale. */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/text.h"
#include "record/installation.h"
#include "uapi/version.h"

static void run_modinfo(char *field, char *value, size_t size)
{
	char program[] = "/sbin/modinfo", *words[] = { program, "-F", field, "sketch", NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pid;

	value[0] = '\0';
	if (pipe2(ends, O_CLOEXEC))
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawn(&pid, words[0], &actions, NULL, words, environ))
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	first_line((struct lines){ .file = fdopen(ends[0], "r") }, value, size);
	if (pid)
		waitpid(pid, NULL, 0);
}

static bool needs_signature(void)
{
	char line[80];

	first_line(lines_open("/sys/module/module/parameters/sig_enforce"), line, sizeof(line));
	if (line[0] == 'Y')
		return true;
	first_line(lines_open("/sys/kernel/security/lockdown"), line, sizeof(line));
	return line[0] && !strstr(line, "[none]");
}

/* On Ubuntu, and what is derived from it, DKMS signs with the key of shim-signed. */
const char *signing_certificate(const char *os_release)
{
	bool is_ubuntu = false;

	for (struct lines lines = lines_open("%s", os_release); lines_next(&lines);)
		is_ubuntu |= after_prefix(lines.text, "ID") && strstr(lines.text, "ubuntu");
	return is_ubuntu ? "/var/lib/shim-signed/mok/MOK.der" : "/var/lib/dkms/mok.pub";
}

void read_loaded_version(char version[VERSION_LEN])
{
	first_line(lines_open("/sys/module/sketch/version"), version, VERSION_LEN);
}

void installation_read(struct installation *installation)
{
	struct utsname names = {};
	char text[PATH_MAX];

	uname(&names);
	snprintf(installation->release, sizeof(installation->release), "%s", names.release);
	read_loaded_version(installation->loaded);
	run_modinfo("version", installation->built, sizeof(installation->built));
	run_modinfo("sig_id", text, sizeof(text));
	installation->is_signed = text[0];
	installation->certificate = signing_certificate("/etc/os-release");
	installation->needs_signature = needs_signature();
	installation->registered = !access("/var/lib/dkms/sketch", F_OK);
	snprintf(text, sizeof(text), "/lib/modules/%s/build/Makefile", names.release);
	installation->has_headers = !access(text, F_OK);
}

static void advise_building(FILE *out, const struct installation *installation)
{
	struct str release = escape(installation->release);

	if (installation->built[0])
		fprintf(out, "The installed module is version %s, and this tool %s.\n",
			escape(installation->built).text, SKETCH_VERSION);
	else if (installation->registered)
		fprintf(out, "DKMS has not built the module for the running kernel, %s.\n",
			release.text);
	else
		fputs("The module is not installed.\n", out);
	if (!installation->has_headers)
		fprintf(out, "    sudo apt install linux-headers-%s    # or kernel-devel\n",
			release.text);
	if (installation->registered && !installation->built[0])
		fputs("    sudo dkms autoinstall\n", out);
	else
		fprintf(out, "    sudo apt install ./sketch-dkms_%s_all.deb    # or, in the source: %s\n",
			SKETCH_VERSION, "sudo make install");
}

static void advise_signing(FILE *out, const struct installation *installation)
{
	if (installation->built[0] && !installation->is_signed)
		fprintf(out, "This kernel loads only signed modules (Secure Boot), and ours is unsigned.\n"
			"    sudo apt install openssl mokutil    # DKMS signs once it has these\n"
			"    sudo dkms remove sketch/%s --all && sudo dkms install sketch/%s\n"
			"Then enrol DKMS's key:\n", SKETCH_VERSION, SKETCH_VERSION);
	else
		fputs("This kernel loads only signed modules (Secure Boot). Enrol DKMS's key, once:\n",
		      out);
	fprintf(out, "    sudo mokutil --import %s\n"
		"    sudo reboot    # and choose 'Enroll MOK' at the console\n",
		installation->certificate);
}

void print_advice(FILE *out, const struct installation *installation)
{
	if (!strcmp(installation->loaded, SKETCH_VERSION))
		return;
	if (strcmp(installation->built, SKETCH_VERSION))
		advise_building(out, installation);
	if (installation->loaded[0]) {
		fputs("Replace the loaded module, which forgets its figures:\n"
		      "    sudo systemctl stop sketch    # if the service runs\n"
		      "    sudo rmmod sketch && sudo modprobe sketch\n", out);
		return;
	}
	if (installation->needs_signature)
		advise_signing(out, installation);
	fputs("Load it:\n    sudo modprobe sketch\n", out);
}
