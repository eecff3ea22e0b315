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

static int __init sk_init(void)
{
	int error;

	sk_params_settle();
	error = sk_probes_init(sk_workers_kick);
	if (error)
		goto fail;
	sk_stream_init();
	error = sk_workers_init();
	if (error)
		goto exit_probes;
	error = sk_tracer_init();
	if (error)
		goto exit_workers;
	error = sk_budget_init();
	if (error)
		goto exit_tracer;
	error = sk_files_init();
	if (error)
		goto exit_budget;
	return 0;

exit_budget:
	sk_budget_exit();
exit_tracer:
	sk_tracer_exit();
exit_workers:
	sk_workers_exit();
exit_probes:
	sk_probes_exit();
fail:
	sk_memory_exit();
	if (error == -ENOMEM)
		pr_err("not enough memory\n");
	return error;
}

/* No file is open, since each holds a reference. */
static void __exit sk_exit(void)
{
	sk_files_exit();
	sk_budget_exit();
	sk_tracer_exit();
	sk_workers_exit();
	sk_probes_exit();
	sk_memory_exit();
}

module_init(sk_init);
module_exit(sk_exit);
MODULE_DESCRIPTION("Says why a program is slow, from causal sketches of its kernel events");
MODULE_LICENSE("GPL");
MODULE_VERSION(SKETCH_VERSION);
