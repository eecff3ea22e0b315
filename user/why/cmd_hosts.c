// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "capture/capture.h"
#include "why/cmd_hosts.h"
#include "why/hosts.h"

static int diagnose_host(struct diagnosis *whole, const struct host *host, struct error *error)
{
	struct diagnosis *own;
	struct capture *capture;
	struct stat status;
	int result;

	if (!stat(host->file, &status) && !S_ISREG(status.st_mode))
		return fail(error, STATUS_INPUT,
			    "%s has to be read twice, so it must be a plain file", host->file);
	capture = capture_new();
	own = diagnosis_new(capture, whole->evidence.focus);
	result = capture_load(capture, host->file, error);
	if (!result)
		hosts_diagnosis_add(whole, host, own, capture);
	diagnosis_free(own);
	capture_free(capture);
	return result;
}

struct diagnosis *diagnose_hosts(struct capture *joined, const struct options *options,
				 struct error *error)
{
	struct diagnosis *whole;
	int result = 0;

	if (options->focus.pid) {
		fail(error, STATUS_INPUT,
		     "a pid is of one host; with several, give --comm or --cgroup");
		return NULL;
	}
	if (read_hosts(joined, options, error))
		return NULL;
	whole = hosts_diagnosis_new(joined, options->focus);
	for (size_t i = 0; !result && i < joined->hosts->count; i++) {
		show_progress("diagnosing", 100 * i / joined->hosts->count);
		result = diagnose_host(whole, &joined->hosts->hosts[i], error);
	}
	end_progress();
	if (!result)
		return whole;
	diagnosis_free(whole);
	return NULL;
}
