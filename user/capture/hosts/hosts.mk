# SPDX-License-Identifier: GPL-2.0
# The module's engine works out the stages of a joined sketch.

reader_sources += $(addprefix kmod/engine/,exemplars.c latency.c shapes.c sketch.c)
