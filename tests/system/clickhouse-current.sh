#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The fleet queries on a current ClickHouse.
exec "$(dirname "$0")/clickhouse.sh" embedded
