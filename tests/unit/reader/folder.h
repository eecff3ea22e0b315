/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up trees of /proc and /sys. */
#ifndef READER_FOLDER_H
#define READER_FOLDER_H

/* Makes the folders in @name too. */
void put_file(const char *root, const char *name, const char *contents);
void remove_tree(const char *root);

#endif
