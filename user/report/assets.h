/* SPDX-License-Identifier: GPL-2.0 */
/* The files in page/, as strings. */
#ifndef SKETCH_REPORT_ASSETS_H
#define SKETCH_REPORT_ASSETS_H

extern const char report_style[], report_script[];

#endif
