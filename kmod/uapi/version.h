/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The release, of the module and of the reader. dkms.conf repeats it. */
#ifndef _UAPI_SKETCH_VERSION_H
#define _UAPI_SKETCH_VERSION_H

#define SKETCH_VERSION	"0.3.0"

#endif
