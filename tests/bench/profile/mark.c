// SPDX-License-Identifier: GPL-2.0
/* Runs the one instruction, a long no-op, that plugin.c watches for. */
int main(void)
{
	asm volatile(".byte 0x0f, 0x1f, 0x80; .ascii \"MARK\"");
	return 0;
}
