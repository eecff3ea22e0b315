// SPDX-License-Identifier: GPL-2.0
#include "watch/watch.h"

static const struct own_option own[] = {
	{ "--dir", TAKES_VALUE },    { "--textfile", TAKES_VALUE }, { "--budget", TAKES_VALUE },
	{ "--on", TAKES_VALUE },     { "--gap", TAKES_VALUE },	    { "--keep", TAKES_VALUE },
	{ "--memory", TAKES_VALUE }, { "--disk", TAKES_VALUE },	    { "--labels", TAKES_VALUE },
	{}
};

static int run_watch(const struct options *options, struct error *error)
{
	struct watch_settings settings;

	return read_watch_settings(options, &settings, error) ?: watch_serve(&settings, error);
}

const struct command watch_command = {
	.name = "watch",
	.accepts = "hdel",
	.own = own,
	.run = run_watch,
	.help = "usage: sketch watch [--dir FOLDER] [--textfile PATH] [--budget PERCENT] [OPTION...]\n"
		"\n"
		"Keep the recent past in memory, and save it with a diagnosis when something is wrong.\n"
		"SIGUSR1 saves it now; SIGHUP lets go of the module, so that it can be reloaded.\n"
		"\n"
		"  --dir FOLDER          where to save; default " WATCH_FOLDER "\n"
		"  --textfile PATH       write metrics there, for Prometheus's node_exporter\n"
		"  --budget PERCENT      what the module and this may take, of the busy CPU time\n"
		"                        or of one CPU, whichever is more\n"
		"  --on KINDS            the triggers; default latency,finding,burst,pattern; or none\n"
		"  --limit [PATH=]TIME   a sketch is slow above this; by default, above 100ms and\n"
		"                        ten times its path's p99\n"
		"  --gap TIME            the least between two saves for one trigger; default 10m\n"
		"  --keep TIME           how far back a capture reaches; default 1m\n"
		"  --memory SIZE         the most that this may take, compressed; default 64M\n"
		"  --disk SIZE           the most that saved captures may take; default 1G\n"
		"  --every TIME          write metrics and diagnose this often; default 10s\n"
		"  --labels N            the most paths, tiers and findings in the metrics; default 40\n"
		"  -d, --duration TIME   end after this long\n"
		"\n"
		"Example: sketch watch --budget 2 --limit 'nginx>app=250ms' --textfile sketch.prom\n",
};
