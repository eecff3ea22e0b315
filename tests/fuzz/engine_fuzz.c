// SPDX-License-Identifier: GPL-2.0
/* Any events that the probes could produce leave the engine's books in order. */
#include "script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	play_script(data, size);
	return 0;
}
