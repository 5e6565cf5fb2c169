# Fit the multispecies model with an installed spOccupancy, for the benchmark.
# Usage: Rscript spoccupancy.R FOLDER SEED CHAINS BURN_IN DRAWS THIN MEAN_SD
# FOLDER holds y.csv (visit by species), x.csv, w.csv, levels.csv and visits.csv (site, visit).
suppressPackageStartupMessages(library(spOccupancy))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
settings <- as.list(as.numeric(arguments[-1]))
names(settings) <- c("seed", "chains", "burn_in", "draws", "thin", "mean_sd")

visits <- read.csv("visits.csv")
cells <- as.matrix(visits)
by_site_and_visit <- function(values) {
  replace(matrix(NA_real_, max(visits$site), max(visits$visit)), cells, values)
}
x <- read.csv("x.csv")[-1]
w <- read.csv("w.csv")[-1]
y <- aperm(simplify2array(lapply(read.csv("y.csv"), by_site_and_visit)), c(3, 1, 2))
levels <- read.csv("levels.csv")
levels$site <- NULL
random <- sprintf("(1 | %s)", names(levels))
data <- list(y = y, occ.covs = cbind(x, levels))
# With no detection covariates, msPGOcc takes its quicker binomial path.
if (ncol(w) > 0) data$det.covs <- lapply(w, by_site_and_visit)
community_mean <- list(mean = 0, var = settings$mean_sd^2)

fit <- function(burn_in, draws, thin) {
  msPGOcc(
    reformulate(c("1", names(x), random)), reformulate(c("1", names(w))), data,
    priors = list(beta.comm.normal = community_mean, alpha.comm.normal = community_mean),
    n.samples = burn_in + draws * thin, n.burn = burn_in, n.thin = thin,
    n.chains = settings$chains, verbose = FALSE
  )
}
# R loads functions on first use. A short run keeps that out of the time, like its start-up.
invisible(fit(1, 10, 1))
set.seed(settings$seed)
time <- system.time(result <- fit(settings$burn_in, settings$draws, settings$thin))

writeBin(c(result$beta.samples, result$alpha.samples), "draws.bin")
writeLines(format(time[["user.self"]] + time[["sys.self"]]), "seconds.txt")
