// SPDX-License-Identifier: GPL-2.0
/* What reads the rings. */
#include "engine/edges.c"
#include "engine/exemplars.c"
#include "engine/forget.c"
#include "engine/latency.c"
#include "engine/shapes.c"
#include "engine/sketch.c"
#include "engine/stitcher.c"
