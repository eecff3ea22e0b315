// SPDX-License-Identifier: GPL-2.0
/* Which word of a command line names a process, and that no other does. */
#include "engine/cmdline.h"
#include "machine.h"

/* @line has '|' between its words. The result must not depend on how it is cut into pieces. */
static void assert_script(const char *program, const char *line, const char *expected)
{
	static const size_t pieces[] = { 1, 7, SKE_CMDLINE_MAX };
	size_t size = strlen(line) + 1;
	char *bytes = strdup(line), script[SKE_SCRIPT_LEN];
	struct ske_cmdline cmdline;

	for (char *at = bytes; (at = strchr(at, '|'));)
		*at++ = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		bool goes_on = ske_cmdline_begin(&cmdline, program, script);

		for (size_t at = 0; goes_on && at < size; at += pieces[i])
			goes_on = ske_cmdline_feed(&cmdline, bytes + at, min(pieces[i], size - at));
		assert_string_equal(script, expected);
	}
	free(bytes);
}

static void a_script_has_its_base_name(void **state)
{
	assert_script("python3.11", "python3|/srv/shop/app.py|--key|SECRET", "app.py");
	assert_script("python3.13t", "/venv/bin/python|-uBO|-W|error|-Xdev|my app.py", "my app.py");
	assert_script("python3.11", "/usr/bin/python3|/usr/bin/gunicorn|wsgi:app", "gunicorn");
	assert_script("python3.11", "python3|/srv/-c/app.py|SECRET", "app.py");
	assert_script("python3.11", "python3|-um|http.server|80", "http.server");
	assert_script("python3.11", "python3|-mcelery|worker", "celery");
	assert_script("platform-python", "/usr/libexec/platform-python|-Es|/sbin/tuned", "tuned");
	assert_script("node", "node|--max-old-space-size=400|-r|./trace.js|dist/main", "main");
	assert_script("node", "nodejs|--enable-source-maps|/app/server.mjs|SECRET", "server.mjs");
	assert_script("node", "node|/app/node_modules/@angular/cli/bin/ng|serve", "ng");
	assert_script("node", "node|a-name-that-is-longer-than-the-room-for-it.js",
		      "a-name-that-is-longer-than-the-");
}

static void java_has_its_jar_or_its_class(void **state)
{
	static char line[20000] = "java|-cp|";

	assert_script("java", "/usr/bin/java|-Dpassword=SECRET|-jar|/opt/shop-1.2.jar|x",
		      "shop-1.2.jar");
	assert_script("java", "java|--add-opens|java.base/java.io=ALL|org.shop.Main|x", "Main");
	assert_script("java", "java|-p|mods|-m|shop/org.shop.Main|SECRET", "Main");
	assert_script("java", "java|--module=shop/org.shop.Main|SECRET", "Main");
	assert_script("java", "java|@options|-jar|shop.jar", "shop.jar");
	assert_script("java", "java|--source|17|Shop.java|SECRET", "Shop.java");
	while (strlen(line) < sizeof(line) - 100)
		strcat(line, "/opt/kafka/libs/library.jar:");
	assert_script("java", strcat(line, "|kafka.Kafka|server.properties"), "Kafka");
}

static void no_other_word_is_taken(void **state)
{
	assert_script("python3.11", "python3|-c|connect('SECRET')|SECRET", "");
	assert_script("python3.11", "python3|-Ic|SECRET", "");
	assert_script("python3.11", "python3|-cpass|SECRET", "");
	assert_script("python3.11", "python3|-|SECRET", "");
	assert_script("python3.11", "python3||SECRET", "");
	assert_script("python3.11", "python3", "");
	assert_script("node", "node|-e|SECRET|SECRET.js", "");
	assert_script("node", "node|--eval=1|SECRET", "");
	assert_script("node", "node|--a-new-option|SECRET|app.js", "");
	assert_script("node", "node|--inspect|server|SECRET", "");
	assert_script("node", "node|.|SECRET", "");
	assert_script("java", "java|@options|SECRET", "");
	assert_script("java", "java|@/etc/shop/options|SECRET", "");
	/* What is left of a line after its process has set a title. */
	assert_script("python3.11", "worker: idle|CRET", "");
	assert_script("mysql", "mysql|SECRET", "");
	assert_script("node_exporter", "node_exporter|SECRET", "");
	assert_script("python3-config", "python3-config|SECRET", "");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_script_has_its_base_name),
		cmocka_unit_test(java_has_its_jar_or_its_class),
		cmocka_unit_test(no_other_word_is_taken),
	};

	return cmocka_run_group_tests_name("cmdline", tests, NULL, NULL);
}
