# Rscript flexmix.R FOLDER: fit the slides' mixture to train.csv from one random start. Print the
# seconds that the fit took, and write the class probabilities of test.csv to fitted.csv.
suppressMessages(library(flexmix))
setwd(commandArgs(trailingOnly = TRUE)[1])
train <- read.csv("train.csv")
x <- cbind(1, as.matrix(read.csv("test.csv")))
set.seed(0)
seconds <- system.time(
  fit <- flexmix(y ~ x0 + x1 + x2, data = transform(train, y = factor(y)), k = 3,
                 model = FLXMRmultinom(), concomitant = FLXPmultinom(~ x0 + x1 + x2))
)[["elapsed"]]

softmax <- function(odds) prop.table(exp(odds - apply(odds, 1, max)), 1)
gates <- softmax(x %*% parameters(fit, which = "concomitant"))
fitted <- 0
for (k in seq_len(fit@k)) {
  odds <- x %*% t(fit@components[[k]][[1]]@parameters$coef)
  fitted <- fitted + gates[, k] * softmax(cbind(0, odds))
}
write.csv(fitted, "fitted.csv", row.names = FALSE)
cat(seconds)
