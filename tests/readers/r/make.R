# Writes the files beside it, which hold invented data. Run it in this folder.
records <- data.frame(
  site = c("007", "007", "Étang", "Étang"),
  date = as.Date("2024-05-01") + c(0, 9, 1, 12),
  start = as.POSIXct("2024-05-01 06:30", tz = "Asia/Tokyo") + 86400 * c(0, 9, 1, 12),
  detected = c(1L, 0L, NA, 2L),
  block = factor(c(2, 2, 1, 1)),
  wet = c(TRUE, FALSE, NA, TRUE)
)
saveRDS(records, "records.rds")
sites <- data.frame(site = c("007", "Étang"), area = c(1.234, 5))
save(records, sites, file = "both.rda", compress = "xz")

y <- array(0, c(2, 3, 4), list(c("wren", "owl"), c("c", "a", "b"), NULL))
y["wren", "c", 2] <- y["owl", "b", 3] <- 1
y[, "a", 4] <- NA
day <- matrix(1:12, 3, 4)
day[2, 4] <- NA
community <- list(
  y = y,
  occ.covs = data.frame(elev = c(30, 10, 20), soil = factor(c("x", "y", "x"))),
  det.covs = list(day = day, crew = matrix(rep(c("p", "q"), each = 6), 3, 4), elev = c(30, 10, 20))
)
save(community, file = "community.rda", compress = "bzip2")

y <- array(0L, c(3, 2, 2))
y[3, 2, 1] <- 1L
saveRDS(list(
  y = y,
  occ.covs = list(elev = c(1, 2, 3), burnt = matrix(c(0, 0, 0, 0, 1, 1), 3, 2)),
  det.covs = list(day = array(1:12, c(3, 2, 2)))
), "years.rds")

saveRDS(matrix(c(1, 0, NA, 1), 2, dimnames = list(c("K2", "K1"), c("o1", "o2"))), "matrix.rds")
saveRDS(list(y = array(1, c(2, 3, 2))), "unclear.rds")
saveRDS(1:1e9, "sequence.rds")
saveRDS(function() writeLines("ran", "ran.txt"), "function.rds")
