// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "capture/capture.h"
#include "lib/output_file.h"
#include "report/output.h"
#include "why/cmd_hosts.h"

struct job {
	const struct options *options;
	struct report_source source;
	__u64 at_ns;
};

static int report_diff(FILE *out, const struct job *job, struct error *error)
{
	struct runs runs = { 0 };
	int result = read_runs(&runs, job->options, error);
	struct diff diff;

	end_progress();
	if (!result) {
		diff_runs(&diff, &runs);
		print_diff_report(out, &job->source, &diff);
		diff_free(&diff);
	}
	runs_free(&runs);
	return result;
}

static int plan(const struct job *job, struct page *page, struct error *error)
{
	__u64 length_ns = span(page->first->first_ns, page->first->last_ns);

	if (job->at_ns != PAGE_ANY_TIME && job->at_ns > length_ns)
		return fail(error, STATUS_INPUT,
			    "--at is past the end of the capture, which lasts %s",
			    time_str(length_ns).text);
	if (page_plan(page, job->at_ns, error))
		return -1;
	if (focus_is_set(&job->source.focus) && !page->diagnosis->saw_focus)
		return fail_no_thread(job->options, error);
	return 0;
}

static void show_rereading(unsigned int percent)
{
	show_progress("reading again", percent);
}

static int read_twice(const struct job *job, struct page *page, struct error *error)
{
	const char *file = job->options->file;
	int result;

	if (read_input(page->first, job->options, error) || plan(job, page, error))
		return -1;
	page->second->progress = show_rereading;
	result = capture_load(page->second, file, error);
	end_progress();
	if (!result && !page_saw_one_capture(page))
		return fail(error, STATUS_INPUT, "%s changed while it was read", file);
	return result;
}

static int report_one_host(FILE *out, const struct job *job, struct error *error)
{
	struct capture *first = capture_new(), *second = capture_new();
	struct page *page = page_new(first, second, job->source.focus);
	int result = read_twice(job, page, error);

	if (!result) {
		page_finish(page);
		print_report(out, &job->source, page, page->diagnosis);
	}
	page_free(page);
	capture_free(first);
	capture_free(second);
	return result;
}

static int report_joined(FILE *out, const struct job *job, struct capture *joined,
			 const struct diagnosis *diagnosis, struct error *error)
{
	struct page *page = page_new(joined, joined, job->source.focus);
	int result;

	visitors_replay(&page->visitors, joined);
	result = plan(job, page, error);
	if (!result) {
		visitors_replay(&page->visitors, joined);
		page_finish(page);
		print_report(out, &job->source, page, diagnosis);
	}
	page_free(page);
	return result;
}

static int report_hosts(FILE *out, const struct job *job, struct error *error)
{
	struct capture *joined = capture_new();
	struct diagnosis *diagnosis = diagnose_hosts(joined, job->options, error);
	int result = -1;

	if (diagnosis) {
		result = report_joined(out, job, joined, diagnosis, error);
		diagnosis_free(diagnosis);
	}
	capture_free(joined);
	return result;
}

static int check_file(const struct options *options, const char *file, struct error *error)
{
	struct stat input;

	if (stat(file, &input))
		return fail_errno(error, "open", file);
	if (!options->has_vs && (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
		return fail(error, STATUS_INPUT,
			    "%s is a pipe, and report reads twice; save it first", file);
	return 0;
}

static int prepare(struct job *job, const struct options *options, struct error *error)
{
	const char *at = own_option(options, "--at");

	*job = (struct job){
		.options = options,
		.source.focus = options->focus,
		.at_ns = PAGE_ANY_TIME,
	};
	if (!options->sides[SIDE_A].count || !options->output)
		return fail(error, STATUS_INPUT,
			    "report needs FILE and -o; see 'sketch report --help'");
	if (options->has_vs && !options->sides[SIDE_B].count)
		return fail(error, STATUS_INPUT, "report needs captures before and after --vs");
	if (options->has_vs && (at || options->focus.pid))
		return fail(error, STATUS_INPUT,
			    "--at and --pid hold for one run; drop them, or --vs");
	for (unsigned int side = 0; side < SIDES; side++) {
		job->source.files[side] = options->sides[side].files;
		job->source.counts[side] = options->sides[side].count;
		for (unsigned int i = 0; i < options->sides[side].count; i++)
			if (check_file(options, options->sides[side].files[i], error))
				return -1;
	}
	return at ? parse_time_or_zero(at, &job->at_ns, error) : 0;
}

static int print_page(FILE *out, const void *data, struct error *error)
{
	const struct job *job = data;

	if (job->options->has_vs)
		return report_diff(out, job, error);
	return (has_many_hosts(job->options) ? report_hosts : report_one_host)(out, job, error);
}

static int run_report(const struct options *options, struct error *error)
{
	struct job job;

	return prepare(&job, options, error) ?: spare_inputs(options, "capture", error) ?:
	       write_output(options->output, print_page, &job, error);
}

const struct command report_command = {
	.name = "report",
	.accepts = "hoVPNG",
	.own = (const struct own_option[]){ { "--at", TAKES_VALUE }, {} },
	.many_files = true,
	.run = run_report,
	.help = "usage: sketch report FILE... -o PAGE [--at TIME]\n"
		"                     [--pid N] [--comm NAME] [--cgroup PATH]\n"
		"       sketch report A... --vs B... -o PAGE [--comm NAME] [--cgroup PATH]\n"
		"\n"
		"Write one HTML page, which needs no network, of the findings in FILE and the\n"
		"evidence for them. Several files are one capture from each host. With --vs they\n"
		"are runs, and the page is their diff.\n"
		"\n"
		"  -o, --output PAGE     an older file is replaced only on success\n"
		"  --at TIME             in a long capture, keep the timeline's detail around\n"
		"                        this time from its start; default: a slow sketch\n"
		"  --pid N               only this process's or thread's slowness is in question\n"
		"  --comm NAME           ... this tier's or program's\n"
		"  --cgroup PATH         ... that of this cgroup and those below it\n"
		"\n"
		"Example: sketch report slow.sketch -o slow.html\n",
};
