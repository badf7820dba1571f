# Train nnet with NNbenchmark's settings: scaled data, a linear output and 200 iterations.
# Prints the best training RMSE of all the starts, and their processor seconds.
#
#   Rscript nnet.R TABLE.csv HIDDEN STARTS SEED

arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
x <- scale(rows[names(rows) != "y"])
y <- scale(rows$y)

train <- function() {
  network <- nnet::nnet(
    x, y, size = as.integer(arguments[2]), linout = TRUE, maxit = 200, trace = FALSE
  )
  sd(rows$y) * sqrt(mean(network$residuals^2))
}

invisible(train())  # The warm-up loads the package.
set.seed(as.integer(arguments[4]))
times <- system.time(errors <- replicate(as.integer(arguments[3]), train()))
cat(min(errors), times[["user.self"]] + times[["sys.self"]], "\n")
