// SPDX-License-Identifier: GPL-2.0
#include "common.h"

struct chunk chunk;
struct capture *capture;
struct model *model;
struct show *show;
struct error error;

int start_test(void **state)
{
	chunk.size = 0;
	add_names(&chunk);
	capture = capture_new();
	error = (struct error){};
	return 0;
}

static void forget_model(void)
{
	if (show)
		show_free(show);
	if (model)
		model_free(model);
	show = NULL;
	model = NULL;
}

struct model *observe(struct focus focus)
{
	forget_model();
	model = model_new(capture, focus);
	return model;
}

int end_test(void **state)
{
	forget_model();
	capture_free(capture);
	return 0;
}

void load(void)
{
	assert_int_equal(capture_put(capture, &chunk, &error), 0);
	chunk.size = 0;
}

void put_chunk(enum chunk_type type, __u64 now_ns)
{
	chunk.type = type;
	chunk.now_ns = now_ns;
	assert_int_equal(capture_put(capture, &chunk, &error), 0);
	chunk.size = 0;
}

void put_text(enum chunk_type type, const char *text)
{
	chunk.size = strlen(text);
	memcpy(chunk.data, text, chunk.size);
	put_chunk(type, T0);
}

void ask(enum subject subject, __u64 id)
{
	load();
	assert_int_not_equal(capture->state, CAPTURE_DAMAGED);
	show = show_new(observe((struct focus){}), (struct query){
		.slowest = subject == SUBJECT_SLOWEST, .by_id = subject == SUBJECT_SKETCH,
		.sketch = id, .shape = subject != SUBJECT_SKETCH && id ? id : ANY_SHAPE, .limit = 10,
	});
	capture->visitor = NULL;
	assert_int_equal(model_replay(model, &error), 0);
	assert_int_equal(show_finish(show, &error), 0);
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' is not in: %s", part, text);
}
