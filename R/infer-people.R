# People's means and their noise, and the pairing of a model's trials with them.

# People's preference for each combination of `columns`, and a function that gives the
# noise ceiling of some of them.
human_means <- function(data, design, columns) {
  ids <- group_ids(data, columns)
  scaled <- !anyNA(data$rate) && !rates_options(data, design)
  mean_of <- function(rows = TRUE) {
    preferences(
      data[rows, ],
      design,
      ids[rows],
      max(ids),
      if (scaled) "rate" else "response"
    )
  }
  means <- mean_of()
  halves <- if (attr(data, "level") == "trials") {
    person <- group_ids(data, "participant")
    replicate(half_splits, simplify = FALSE, {
      half <- sample(rep_len(c(TRUE, FALSE), max(person)))[person]
      cbind(mean_of(half), mean_of(!half))
    })
  }
  counts <- if (scaled && is.null(design$humans$scale)) {
    rowsum(as.numeric(data$n), ids)[, 1]
  }
  list(
    keys = data[!duplicated(ids), columns, drop = FALSE],
    ids = ids,
    means = means,
    scaled = scaled,
    ceiling = function(at, cells = rep(1, length(at))) {
      ceiling_of(
        if (length(halves)) {
          split_half_reliability(lapply(halves, \(x) x[at, , drop = FALSE]), cells)
        } else if (length(counts)) {
          binomial_reliability(means[at], counts[at], cells)
        } else {
          NA_real_
        }
      )
    }
  )
}

# Draws of the sampling error in each condition's human rate.
human_noise <- function(data, conditions) {
  n <- length(conditions$means)
  if (!conditions$scaled) {
    NULL
  } else if (attr(data, "level") != "conditions") {
    unit <- group_ids(data, intersect(c("participant", "item"), names(data))[1])
    resampled_noise(data$rate, conditions$ids, n, unit)
  } else if (!anyNA(data$n)) {
    k <- data$rate * data$n
    draws <- mapply(stats::rbeta, bootstrap_draws, k + 0.5, data$n - k + 0.5)
    scale(draws, scale = FALSE)
  } else {
    matrix(0, bootstrap_draws, n)
  }
}

compare_conditions <- function(rows, people, noise, design) {
  cell <- match_rows(rows, people$keys, names(people$keys))
  cell[is.na(people$means[cell])] <- NA
  rows <- rows[!is.na(cell), ]
  cell <- cell[!is.na(cell)]
  shared <- sort(unique(cell))
  if (!length(shared)) {
    return(NULL)
  }
  rates <- as.vector(tapply(rows$outcome, cell, mean))
  humans <- people$means[shared]
  result <- cbind(level = "conditions", correlation(rates, humans))
  result$ceiling <- if (length(shared) > 2) people$ceiling(shared) else NA_real_
  if (is.null(noise)) {
    return(result)
  }
  units <- sampling_units(trial_groupings(rows, design))
  own <- withr::with_seed(
    2,
    lapply(units, function(unit) {
      resampled_noise(rows$outcome, cell, length(people$means), unit)
    })
  )
  bounds <- rmse_interval(
    rates - humans,
    (Reduce(`+`, own) - noise)[, shared, drop = FALSE]
  )
  mse <- mean((rates - humans)^2)
  cbind(
    result,
    rmse = sqrt(mse),
    rmse.low = bounds[1],
    rmse.high = bounds[2],
    baseline_rmse = sqrt(mean((humans - mean(humans))^2)),
    mse = mse
  )
}

trial_groupings <- function(rows, design) {
  grouping_ids(with_distinct_items(rows, design), as.list(grouping_columns(design)))
}

# A model's difference beside the `.human` mean, for each item and cell that people
# had. `.at` is its place among the human means.
item_points <- function(rows, items, design) {
  rows$.at <- match_rows(rows, items$keys, names(items$keys))
  rows$.human <- items$means[rows$.at]
  rows <- rows[!is.na(rows$.human) & !is.na(rows$difference), ]
  rows$difference <- stats::ave(rows$difference, rows$.at)
  rows[!duplicated(rows$.at), ]
}

correlate_items <- function(points, items, design, within = NULL) {
  cells <- if (NROW(points)) group_ids(points, within)
  if (NROW(points) >= max(cells, 0) + 2) {
    ids <- trial_groupings(points, design)
    result <- clustered_correlation(points$difference, points$.human, ids, cells)
    cbind(result, ceiling = items$ceiling(points$.at, cells))
  }
}
