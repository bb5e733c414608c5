# Bootstraps a regression in forked workers.
library(parallel)
RNGkind("L'Ecuyer-CMRG")
set.seed(1)
refit <- function(i) coef(lm(mpg ~ wt + hp, mtcars[sample(nrow(mtcars), replace = TRUE), ]))
for (round in 1:4) {
    fits <- simplify2array(mclapply(1:1000, refit, mc.cores = 2))
    print(apply(fits, 1, quantile, c(0.025, 0.975)), digits = 15)
    invisible(runif(1))
}
