// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/util.h"
#include "record/counters.h"
#include "record/live.h"
#include "record/meters.h"
#include "record/survey.h"

static void add_facts(struct capture *capture, struct survey *survey,
		      void (*gather)(struct survey *, FILE *))
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = must_have(open_memstream(&text, &size));

	gather(survey, out);
	fclose(out);
	facts_add(&capture->facts, (unsigned char *)text, size, monotonic_ns());
	free(text);
}

static void describe_machine(struct sketch_hello *hello)
{
	struct utsname names = {};

	uname(&names);
	snprintf(hello->arch, sizeof(hello->arch), "%.15s", names.machine);
	snprintf(hello->release, sizeof(hello->release), "%s", names.release);
	hello->cpus = sysconf(_SC_NPROCESSORS_ONLN);
}

struct survey *counters_begin(struct capture *capture)
{
	struct survey *survey = survey_new(LIVE_FOLDER, NULL);

	describe_machine(&capture->hello);
	survey_add_all_cgroups(survey);
	add_facts(capture, survey, survey_begin);
	capture->first_ns = monotonic_ns();
	return survey;
}

void counters_update(struct capture *capture, struct survey *survey)
{
	add_facts(capture, survey, survey_update);
}

void counters_end(struct capture *capture, struct survey *survey)
{
	capture->last_ns = monotonic_ns();
	add_facts(capture, survey, survey_end);
	capture->state = CAPTURE_WHOLE;
	survey_free(survey);
}

static void count_all_descriptors(struct survey *survey, FILE *out)
{
	meters_write_descriptors(SEC, out);
}

void counters_add_all_descriptors(struct capture *capture)
{
	add_facts(capture, NULL, count_all_descriptors);
}
