/* SPDX-License-Identifier: GPL-2.0 */
/* What the reader's tests share. */
#ifndef READER_COMMON_H
#define READER_COMMON_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "model/output.h"
#include "show/show.h"
#include "fixture.h"

/* The reader's fail() has the name of a cmocka macro, which must come after it. */
#include <cmocka.h>

#define TEST(name)	cmocka_unit_test_setup_teardown(name, start_test, end_test)

/* Each test starts with names in the chunk, and an empty capture. */
extern struct chunk chunk;
extern struct capture *capture;
extern struct model *model;	/* NULL until observe() or ask() */
extern struct show *show;
extern struct error error;

int start_test(void **state);
int end_test(void **state);

/* Move the chunk's records into the capture. */
void load(void);

/* The same for a chunk of any type and time; and for text, at T0. */
void put_chunk(enum chunk_type type, __u64 now_ns);
void put_text(enum chunk_type type, const char *text);

/* From now on, the capture's records go to a new model. */
struct model *observe(struct focus focus);

enum subject { SUBJECT_SHAPES, SUBJECT_SKETCH, SUBJECT_SLOWEST };

/* load(), then answer from the records that the capture holds. @id is a sketch, or else a shape. */
void ask(enum subject subject, __u64 id);

void assert_contains(const char *text, const char *part);

#endif
