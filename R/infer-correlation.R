bootstrap_draws <- 2000
half_splits <- 100

# Pearson's r of independent points, with Fisher's interval.
correlation <- function(x, y) {
  varied <- length(x) > 2 && stats::sd(x) > 1e-12 && stats::sd(y) > 1e-12
  test <- if (varied) stats::cor.test(x, y)
  r <- unname(test$estimate %||% NA_real_)
  bounds <- test$conf.int %||% c(NA_real_, NA_real_)
  data.frame(
    n = length(x),
    r = r,
    r.low = bounds[1],
    r.high = bounds[2],
    r.squared = r^2,
    p.value = test$p.value %||% NA_real_
  )
}

centred <- function(x, cells) x - stats::ave(x, cells, FUN = \(v) mean(v, na.rm = TRUE))

# r within `cells`, with an interval and a test from the jackknife over the sampled
# clusters, on Fisher's z. Crossed clusters add what each has beyond the rows' own.
clustered_correlation <- function(x, y, ids, cells = rep(1, length(x))) {
  x <- centred(x, cells)
  y <- centred(y, cells)
  result <- correlation(x, y)
  result[c("r.low", "r.high", "p.value")] <- NA_real_
  units <- sampling_units(ids)
  sizes <- vapply(units, max, 0)
  jackknife <- function(unit) {
    sums <- rowsum(cbind(1, x, y, x * y, x^2, y^2), unit)
    m <- t(colSums(sums) - t(sums))
    m <- m / m[, 1]
    spread <- pmax((m[, 5] - m[, 2]^2) * (m[, 6] - m[, 3]^2), 0)
    z <- atanh(pmin(pmax((m[, 4] - m[, 2] * m[, 3]) / sqrt(spread), -1), 1))
    (length(z) - 1) * mean((z - mean(z))^2)
  }
  variances <- vapply(units, jackknife, 0)
  shared <- (length(units) - 1) * jackknife(do.call(combined_ids, units))
  error <- sqrt(max(variances, sum(variances) - shared))
  if (isTRUE(min(sizes) >= min_clusters && error > 0 && is.finite(error + result$r))) {
    df <- sum(variances)^2 / sum(variances^2 / (sizes - 1))
    test <- estimate_table(atanh(result$r), error, df)
    result[c("r.low", "r.high")] <- tanh(test[c("conf.low", "conf.high")])
    result$p.value <- test$p.value
  }
  result
}

# The noise ceiling: the r that people's true means would reach with their observed
# ones, which is the square root of those means' reliability.
ceiling_of <- function(reliability) sqrt(clamp(reliability))

# Reliability from pairs of means, each over half of the participants (Spearman-Brown).
split_half_reliability <- function(halves, cells) {
  r <- vapply(halves, FUN.VALUE = 0, function(pair) {
    both <- stats::complete.cases(pair)
    pair <- lapply(1:2, \(half) centred(pair[both, half], cells[both]))
    if (sum(both) > 2) suppressWarnings(stats::cor(pair[[1]], pair[[2]])) else NA
  })
  r <- max(mean(r, na.rm = TRUE), 0)
  if (is.na(r)) NA_real_ else 2 * r / (1 + r)
}

# Reliability of rates that each rest on `n` independent responses.
binomial_reliability <- function(rates, n, cells) {
  spread <- sum(centred(rates, cells)^2) / (length(rates) - length(unique(cells)))
  1 - mean(rates * (1 - rates) / (n - 1)) / spread
}

# An interval for the root mean square of `errors`, whose sampling noise has a draw in
# each row of `noise`: the true sizes under which the observed one is not extreme.
rmse_interval <- function(errors, noise) {
  noise <- noise[stats::complete.cases(noise), , drop = FALSE]
  observed <- sqrt(mean(errors^2))
  if (!nrow(noise)) {
    return(c(NA_real_, NA_real_))
  }
  direction <- if (observed > 0) errors / observed else errors + 1
  limit <- function(quantile) {
    excess <- function(size) {
      sizes <- sqrt(colMeans((t(noise) + size * direction)^2))
      stats::quantile(sizes, quantile, names = FALSE) - observed
    }
    if (excess(0) >= 0) {
      0
    } else if (excess(1) <= 0) {
      1
    } else {
      stats::uniroot(excess, 0:1)$root
    }
  }
  upper <- max(limit(alpha / 2), observed, stats::median(sqrt(rowMeans(noise^2))))
  c(min(limit(1 - alpha / 2), observed), upper)
}

# How the cells' means vary when `unit` is resampled: a row of deviations for each
# draw, widened as a t interval is for a small number of units.
resampled_noise <- function(values, cell, n_cells, unit) {
  index <- list(unit, factor(cell, seq_len(n_cells)))
  sums <- tapply(values, index, sum, default = 0)
  counts <- tapply(values, index, length, default = 0)
  n <- nrow(sums)
  draws <- stats::rmultinom(bootstrap_draws, n, rep(1, n))
  means <- crossprod(draws, sums) / crossprod(draws, counts)
  widen <- if (n > 1) {
    sqrt(n / (n - 1)) * critical_t(alpha, n - 1) / critical_t(alpha, Inf)
  }
  sweep(means, 2, colSums(sums) / colSums(counts)) * (widen %||% NA)
}
