# SPDX-License-Identifier: GPL-2.0
# Rscript maximal.R FILE SUPPORT: the CPU seconds of arules's search alone, and the sets found.
suppressMessages(library(arules))
words <- commandArgs(trailingOnly = TRUE)
baskets <- read.transactions(words[1])
wanted <- list(support = (as.numeric(words[2]) - 0.5) / length(baskets),
               target = "maximally frequent itemsets", maxlen = nitems(baskets))
took <- system.time(sets <- eclat(baskets, parameter = wanted, control = list(verbose = FALSE)))
cat(took[["user.self"]] + took[["sys.self"]], length(sets), format(packageVersion("arules")), "\n")
