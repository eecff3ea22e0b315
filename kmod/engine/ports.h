/* SPDX-License-Identifier: GPL-2.0 */
/* The TCP ports on which a tier was seen to take requests. */
#ifndef SKE_ENGINE_PORTS_H
#define SKE_ENGINE_PORTS_H

#include "shim.h"

#define SKE_PORTS	3

/* The lowest ones, in order, and then zeroes. The last only shows that there are more. */
struct ske_ports {
	u16 numbers[SKE_PORTS];
};

static inline void ske_ports_add(struct ske_ports *ports, u16 port)
{
	unsigned int i;

	for (i = 0; i < SKE_PORTS && port && ports->numbers[i] != port; i++) {
		u16 held = ports->numbers[i];

		if (held && held < port)
			continue;
		ports->numbers[i] = port;
		port = held;
	}
}

static inline void ske_ports_merge(struct ske_ports *into, const struct ske_ports *from)
{
	unsigned int i;

	for (i = 0; i < SKE_PORTS; i++)
		ske_ports_add(into, from->numbers[i]);
}

/* An untraced server's slice has no thread, and its name has the port already. */
static __always_inline void ske_ports_note(struct ske_ports *ports,
					   const struct sketch_slice *slice)
{
	if ((slice->header.flags & SKETCH_SLICE_REQUEST) && slice->object != ports->numbers[0] &&
	    slice->kind == SKETCH_KIND_TCP && slice->tid)
		ske_ports_add(ports, slice->object);
}

#endif
