// SPDX-License-Identifier: GPL-2.0
/* Each obstacle gets its own remedy, and no other. tests/system/install.sh meets real ones. */
#include "common.h"
#include "record/installation.h"
#include "uapi/version.h"

static const char *const remedies[] = {
	"linux-headers-6.1.0-9", "dkms autoinstall", "make install", "openssl", "mokutil --import",
	"rmmod", "modprobe",
};

/* @wanted has a letter for each remedy: y or n. */
static void check(struct installation installation, const char *wanted)
{
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	strcpy(installation.release, "6.1.0-9");
	installation.certificate = "key";
	print_advice(out, &installation);
	fclose(out);
	for (size_t i = 0; i < strlen(wanted); i++)
		if (!strstr(text, remedies[i]) != (wanted[i] == 'n'))
			fail_msg("'%s' is wrong about %s", text, remedies[i]);
}

#define CHECK(wanted, ...)	check((struct installation){ __VA_ARGS__ }, wanted)

static void missing(void **state)
{
	CHECK("ynynnny", .registered = false);
	CHECK("yynnnny", .registered = true);
	CHECK("nynnnny", .registered = true, .has_headers = true);
	CHECK("nnnnnny", .registered = true, .built = SKETCH_VERSION);
}

static const char *certificate_on(const char *os_release)
{
	FILE *file = tmpfile();
	const char *path;

	fputs(os_release, file);
	fflush(file);
	path = signing_certificate(strf("/proc/self/fd/%d", fileno(file)).text);
	fclose(file);
	return path;
}

static void ubuntu_signs_with_another_key(void **state)
{
	assert_contains(certificate_on("NAME=\"Ubuntu\"\nID=ubuntu\n"), "shim-signed/mok/MOK.der");
	assert_contains(certificate_on("ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n"), "MOK.der");
	assert_contains(certificate_on("ID=debian\n"), "dkms/mok.pub");
}

static void secure_boot(void **state)
{
	CHECK("nnnyyny", .built = SKETCH_VERSION, .needs_signature = true);
	CHECK("nnnnyny", .built = SKETCH_VERSION, .needs_signature = true, .is_signed = true);
	CHECK("ynynyny", .needs_signature = true);
}

static void versions(void **state)
{
	CHECK("nnnnnnn", .loaded = SKETCH_VERSION, .built = "0.0.1", .needs_signature = true);
	CHECK("nnnnnyy", .loaded = "0.0.1", .built = SKETCH_VERSION);
	CHECK("nnynnyy", .loaded = "0.0.1", .built = "0.0.1", .registered = true, .has_headers = true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(missing),
		cmocka_unit_test(secure_boot),
		cmocka_unit_test(ubuntu_signs_with_another_key),
		cmocka_unit_test(versions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
