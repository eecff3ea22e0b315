/* SPDX-License-Identifier: GPL-2.0 */
/* A temporary folder to work in, for files such as a made-up /proc or /sys. */
#ifndef READER_FOLDER_H
#define READER_FOLDER_H

/* The setup and teardown of a group of tests. */
int enter_folder(void **state);
int remove_folder(void **state);

/* Makes the folders in @name too. */
void put_file(const char *name, const char *contents);

#endif
