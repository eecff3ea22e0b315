// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/text.h"
#include "record/advice.h"
#include "uapi/version.h"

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
