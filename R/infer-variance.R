# The linear model behind the verdicts, and the variance of its contrasts.
#
# The variance comes from how a contrast varies over the sampled clusters, and so
# holds whatever their random effects are. In a balanced design this is the t test on
# cluster means, Welch's test or the repeated-measures F, and with crossed clusters
# the quasi-F. Elsewhere it is a cluster-robust variance with the small-sample
# correction of Bell and McCaffrey (2002).

min_clusters <- 3
enough_df <- 20

# `ids` are from grouping_ids(). With `mixed`, a linear mixed model of the same rows,
# they are weighted by its covariance. That makes the estimates efficient where items
# lack cells or clusters differ in size; a poor covariance costs power, not validity.
robust_model <- function(space, y, ids, mixed = NULL) {
  parts <- qr(space$design[, space$kept, drop = FALSE])
  basis <- qr.Q(parts)
  cells <- group_ids(space$frame, names(space$grid))
  weighted <- if (!is.null(mixed)) over_covariance(basis, mixed$model)
  # In these coordinates the working covariance of the coefficients is the identity.
  whiten <- solve(chol(crossprod(basis, weighted %||% basis)))
  model <- list(
    x = basis %*% whiten,
    weighted = (weighted %||% basis) %*% whiten,
    is_weighted = !is.null(weighted),
    mixed = mixed,
    to_basis = solve(qr.R(parts), whiten, tol = 0)[order(parts$pivot), , drop = FALSE],
    basis = basis,
    kept = space$kept,
    y = y,
    ids = ids,
    units = sampling_units(ids),
    cells = cells,
    patterns = group_ids(space$frame, names(space$frame)[-1])
  )
  model$beta <- drop(crossprod(model$weighted, y))
  model$fitted <- drop(model$x %*% model$beta)
  model$blocks <- lapply(model$units, linked_blocks, cells)
  model$overlaps <- unit_overlaps(model$units)
  model
}

# `x` times the inverse of a mixed model's covariance, in units of its residual's.
over_covariance <- function(x, model) {
  random <- lme4::getME(model, "Lambdat") %*% lme4::getME(model, "Zt")
  inner <- Matrix::Cholesky(Matrix::tcrossprod(random), Imult = 1)
  x - as.matrix(Matrix::crossprod(random, Matrix::solve(inner, random %*% x)))
}

# Whether no random intercept of these groups would change any estimate.
is_balanced <- function(space, groups) {
  parts <- qr(space$design)
  probe <- qr.Q(parts)[, seq_len(parts$rank), drop = FALSE] %*%
    sqrt(seq_len(parts$rank) + 1)
  all(vapply(groups, \(g) max(abs(qr.resid(parts, rowsum(probe, g)[g]))) < 1e-9, NA))
}

# Where few clusters count unequally, their scatter is a noisy measure, and the mixed
# model's variance gives more power. But that one is pooled over all contrasts, so it is
# used only if this contrast's scatter agrees with it. `weights` are the contrasts `l`
# on the model's coefficients.
with_mixed_variance <- function(parts, model, l, weights, span) {
  df <- part_df(parts)
  if (is.null(model$mixed) || attr(parts, "even") || df[2] / df[1] >= enough_df) {
    return(parts)
  }
  covariance <- crossprod(l) * (stats::sigma(model$mixed$model) / span)^2
  place <- stats::pchisq(df[2] * total_variance(parts) / trace_of(covariance), df[2])
  mixed_df <- fit_test(model$mixed, weights)$df.residual
  if (!isTRUE(place > 0.01 && place < 0.9 && mixed_df >= 1)) {
    return(parts)
  }
  structure(
    list(list(covariance = covariance, working = crossprod(l))),
    mixed_df = c(ncol(l), mixed_df),
    scatter = total_variance(parts)
  )
}

is_mixed_variance <- function(parts) !is.null(attr(parts, "mixed_df"))

# Clusters that share no cell, even through others, are separate samples with their
# own variances, as in Welch's test. This gives each cluster's block.
linked_blocks <- function(unit, cells) {
  pairs <- !duplicated(combined_ids(unit, cells))
  unit <- unit[pairs]
  cells <- cells[pairs]
  least <- function(values, by) {
    sorted <- order(values)
    values[sorted][match(by, by[sorted])]
  }
  block <- cells
  repeat {
    linked <- least(least(block, unit), cells)
    if (identical(linked, block)) {
      break
    }
    block <- linked
  }
  block[match(seq_len(max(unit)), unit)]
}

# What crossed units have in common, with the finest overlap last.
unit_overlaps <- function(units) {
  several <- Filter(\(x) length(x) > 1, subsets(seq_along(units)))
  overlaps <- lapply(several, \(at) do.call(combined_ids, units[at]))
  overlaps[!duplicated(overlaps, fromLast = TRUE)]
}

# The covariance of the contrasts in the columns of `l`, as a list of independent
# parts, each with a `covariance`, its `df`, and the `working` covariance that it would
# have if all rows varied alike. Parts of one `sample` are blocks of the same unit.
# It is a text where the design cannot tell the variance.
variance_parts <- function(model, l, residuals) {
  weights <- model$weighted %*% l
  used <- which(rowSums(abs(weights)) > 1e-9 * max(abs(weights)))
  rows <- list(
    a = weights[used, , drop = FALSE],
    x = model$x[used, , drop = FALSE],
    weighted = model$weighted[used, , drop = FALSE],
    residuals = residuals[used],
    used = used
  )
  rows$direction <- rows$x %*% l
  crossed <- length(model$units) > 1
  geometry <- if (crossed) plain_geometry(model, rows) else rows
  strata <- lapply(names(model$units), function(name) {
    unit_stratum(model, rows, geometry, name)
  })
  for (stratum in Filter(is.character, strata)) {
    return(stratum)
  }
  # Clusters count alike, and crossed ones meet in nearly every combination.
  ids <- lapply(strata, `[[`, "ids")
  filled <- max(do.call(combined_ids, ids)) / prod(vapply(ids, max, 0))
  structure(
    if (crossed) crossed_parts(model, rows, strata) else strata[[1]]$parts,
    even = filled >= 0.75 && all(vapply(strata, `[[`, 0, "evenness") >= 0.9)
  )
}

# The same contrasts without weights, for the leverages of crossed units.
plain_geometry <- function(model, rows) {
  x <- model$basis[rows$used, , drop = FALSE]
  a <- x %*% crossprod(x, rows$a)
  list(a = a, direction = a, x = x)
}

unit_stratum <- function(model, rows, geometry, name) {
  unit <- model$units[[name]][rows$used]
  levels <- sort(unique(unit))
  share <- rowsum(rowSums(geometry$a * geometry$direction), unit)[, 1]
  leverage <- Reduce(
    `+`,
    lapply(seq_len(ncol(rows$a)), function(j) {
      rowSums(rowsum(geometry$a[, j] * geometry$x, unit)^2)
    })
  )
  counts <- share > 1e-9 * sum(share)
  if (
    sum(counts) < min_clusters || any(leverage[counts] > (1 - 1e-6) * share[counts])
  ) {
    return(glue("it rests on too few levels of {spoken(name)}"))
  }
  scale <- ifelse(counts, sqrt(share / pmax(share - leverage, 1e-300)), 1)
  scores <- unit_scores(model, rows, model$units[[name]]) * scale
  # Unweighted, a large cluster's own effect counts with the square of its size.
  size <- if (model$is_weighted) share else share^2
  working <- function(at) {
    product <- crossprod(geometry$a * at, geometry$direction)
    (product + t(product)) / 2
  }
  blocks <- split(which(counts), model$blocks[[name]][levels][counts])
  list(
    ids = match(unit, levels),
    scale = scale,
    evenness = sum(share)^2 / sum(share^2) / sum(counts),
    covariance = crossprod(scores),
    parts = unname(lapply(blocks, function(at) {
      list(
        covariance = crossprod(scores[at, , drop = FALSE]),
        df = max(sum(size[at])^2 / sum((size[at] * scale[at])^2), 1),
        working = working(unit %in% levels[at]),
        sample = match(name, names(model$units))
      )
    }))
  )
}

# Each cluster's part in the contrasts' error. Where units are crossed, the means of
# the other unit cancel in a contrast within it, and are taken out first.
unit_scores <- function(model, rows, unit) {
  residuals <- rows$residuals
  for (other in if (length(model$units) > 1) model$ids) {
    ids <- match(other[rows$used], unique(other[rows$used]))
    within <- sum(rowsum(rows$a, ids)^2) < sum(rows$a^2) / 2
    if (within && !is_nested(other, unit)) {
      residuals <- residuals - (rowsum(residuals, ids) / tabulate(ids))[ids]
    }
  }
  rowsum(rows$a * residuals, unit[rows$used])
}

# Crossed units: solve for how much the contrast varies with each unit and with each
# overlap, by equating the sums of squares to their expectations. A unit whose
# variance would be negative is pooled with the rest, as a mixed model does.
crossed_parts <- function(model, rows, strata) {
  overlaps <- lapply(model$overlaps, function(unit) {
    scores <- unit_scores(model, rows, unit)
    ids <- match(unit[rows$used], sort(unique(unit[rows$used])))
    list(ids = ids, scale = rep(1, max(ids)), covariance = crossprod(scores))
  })
  every <- c(strata, overlaps)
  moments <- contrast_moments(rows, every)
  squares <- vapply(every, \(stratum) trace_of(stratum$covariance), 0)
  kept <- rev(seq_along(every))
  parts <- qr(moments$expected[kept, kept], tol = 1e-5)
  kept <- kept[sort(parts$pivot[seq_len(parts$rank)])]
  repeat {
    expected <- moments$expected[kept, kept, drop = FALSE]
    variances <- solve(expected, squares[kept], tol = 0) * moments$target[kept]
    if (all(variances[-1] >= 0)) {
      break
    }
    kept <- kept[-(1 + which.min(variances[-1]))]
  }
  factors <- solve(t(expected), moments$target[kept], tol = 0)
  total <- Reduce(`+`, Map(\(s, by) s$covariance * by, every[kept], factors))
  units <- intersect(kept, seq_along(strata))
  own <- unlist(lapply(strata[units], `[[`, "parts"), recursive = FALSE)
  rest <- total - Reduce(`+`, lapply(own, `[[`, "covariance"), 0)
  size <- rowsum(rowSums(rows$a^2), every[[length(every)]]$ids)
  df <- sum(size)^2 / sum(size^2) - 1 - sum(vapply(own, `[[`, 0, "df"))
  working <- crossprod(rows$a) * !length(own)
  c(own, list(list(covariance = rest, df = max(df, 1), working = working)))
}

# `expected[k, m]` is the expected sum of squares of stratum k if the contrast varies
# with stratum m alone, and `target[m]` is then the estimate's variance.
contrast_moments <- function(rows, strata) {
  n <- length(strata)
  expected <- matrix(0, n, n)
  target <- numeric(n)
  pairs <- expand.grid(k = seq_len(n), m = seq_len(n))
  shared <- Map(
    \(k, m) combined_ids(strata[[k]]$ids, strata[[m]]$ids),
    pairs$k,
    pairs$m
  )
  for (j in seq_len(ncol(rows$a))) {
    both <- rows$a[, j] * rows$direction[, j]
    left <- lapply(strata, \(s) rowsum(rows$a[, j] * rows$x, s$ids) * s$scale)
    right <- lapply(strata, \(s) rowsum(rows$direction[, j] * rows$weighted, s$ids))
    target <- target + vapply(strata, \(s) sum(rowsum(both, s$ids)^2), 0)
    expected <- expected +
      mapply(
        function(k, m, ids) {
          first <- !duplicated(ids)
          g <- strata[[k]]$ids[first]
          h <- strata[[m]]$ids[first]
          direct <- rowsum(both, ids)[, 1] * strata[[k]]$scale[g]
          fitted <- rowSums(
            left[[k]][g, , drop = FALSE] * right[[m]][h, , drop = FALSE]
          )
          sum(direct^2 - 2 * direct * fitted) +
            sum(crossprod(left[[k]]) * crossprod(right[[m]]))
        },
        pairs$k,
        pairs$m,
        shared
      )
  }
  list(expected = expected, target = target)
}

trace_of <- function(square) sum(diag(square))

total_variance <- function(parts) {
  sum(vapply(parts, \(part) trace_of(part$covariance), 0))
}

# Box's degrees of freedom for the parts' sum. For one sample they are Huynh and
# Feldt's, or without `unbiased` Greenhouse and Geisser's; for one contrast, Welch's.
part_df <- function(parts, unbiased = TRUE) {
  if (is_mixed_variance(parts)) {
    return(attr(parts, "mixed_df"))
  }
  total <- Reduce(`+`, lapply(parts, `[[`, "covariance"))
  df <- vapply(parts, `[[`, 0, "df")
  traces <- vapply(parts, \(part) trace_of(part$covariance), 0)
  raw <- vapply(parts, \(part) sum(part$covariance^2), 0)
  # The number of dimensions over which each part is spread, and the whole.
  spread <- traces^2 / raw
  first <- sum(traces)^2 / sum(total^2)
  if (unbiased && nrow(total) > 1) {
    n <- pmax(df, 2)
    ranks <- vapply(parts, \(part) qr(part$working)$rank, 0)
    ranks[ranks == 0] <- nrow(total)
    squares <- n^2 / ((n + 2) * (n - 1)) * (raw - traces^2 / n)
    squares <- ifelse(ranks == 1, raw, pmax(squares, 0))
    excess <- ifelse(ranks == 1, 0, 2 * squares / n)
    spread <- pmin((traces^2 - excess) / squares, ranks)
    first <- (sum(traces)^2 - sum(excess)) / max(sum(total^2) - sum(raw - squares), 0)
  }
  df <- df * pmax(spread, 1, na.rm = TRUE)
  if (isTRUE(attr(parts, "pooled"))) {
    samples <- vapply(parts, \(part) part$sample %||% 0, 0)
    traces <- rowsum(traces, samples)
    df <- rowsum(df, samples)
  }
  residual <- sum(traces)^2 / sum(traces^2 / df)
  if (length(df) > 3) {
    # With many small samples, Satterthwaite's formula falls short (Welch, 1947).
    residual <- sum(traces)^2 / sum(traces^2 / (df + 2)) - 2
  }
  first <- min(max(first, 1), nrow(total))
  c(first, max(min(residual, sum(df)), 1))
}
