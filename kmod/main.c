// SPDX-License-Identifier: GPL-2.0
/* Starts the parts in order, and unwinds them in reverse. */
#include <linux/module.h>

#include "budget.h"
#include "export/export.h"
#include "memory.h"
#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "uapi/version.h"
#include "workers.h"

static int __init ske_init(void)
{
	int error;

	ske_params_init();
	error = ske_probes_init(ske_workers_kick);
	if (error)
		goto fail;
	ske_stream_init();
	error = ske_workers_init();
	if (error)
		goto exit_probes;
	error = ske_tracer_init();
	if (error)
		goto exit_workers;
	error = ske_budget_init();
	if (error)
		goto exit_tracer;
	error = ske_files_init();
	if (error)
		goto exit_budget;
	return 0;

exit_budget:
	ske_budget_exit();
exit_tracer:
	ske_tracer_exit();
exit_workers:
	ske_workers_exit();
exit_probes:
	ske_probes_exit();
fail:
	ske_memory_exit();
	if (error == -ENOMEM)
		pr_err("not enough memory\n");
	return error;
}

/* No file is open, since each holds a reference. */
static void __exit ske_exit(void)
{
	ske_files_exit();
	ske_budget_exit();
	ske_tracer_exit();
	ske_workers_exit();
	ske_probes_exit();
	ske_memory_exit();
}

module_init(ske_init);
module_exit(ske_exit);
MODULE_DESCRIPTION("Says why a program is slow, from causal sketches of its kernel events");
MODULE_LICENSE("GPL");
MODULE_VERSION(SKETCH_VERSION);
