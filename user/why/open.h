/* SPDX-License-Identifier: GPL-2.0 */
/* The waits that had not ended, as evidence. */
#ifndef SKETCH_WHY_OPEN_H
#define SKETCH_WHY_OPEN_H

#include "model/open.h"
#include "model/order.h"
#include "why/evidence.h"

/* Add a record for each that has lasted OPEN_NS. */
void open_waits_add(const struct evidence *evidence, struct order *order);

#endif
