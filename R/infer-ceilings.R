# Tests of choices and ratings, whose variance shrinks towards either end.
#
# A cell at 100% shows no variance, though its true rate may be 90%. So a hypothesis
# is tested with the variance that the data would have if it were true, as in a score
# test, and an interval holds the values that this test does not reject, as Wilson's
# does.

bounded_test <- function(model, l, parts, estimate, null, scale, unbiased) {
  spread <- bounded_variance(model, model$weighted %*% l, parts, scale)
  df <- part_df(spread$parts, unbiased)
  direction <- (model$x %*% l)[spread$first, , drop = FALSE] / sum(l[, 1]^2)
  # The variance if the truth lay `gap` below the estimate.
  variance_at <- function(gap) {
    moved <- clamp(spread$rates - drop(direction %*% gap))
    reached <- sqrt(sum(crossprod(spread$sums, spread$rates - moved)^2))
    spread$at(moved, sqrt(sum(gap^2)) / max(reached, 1e-12))
  }
  variance <- variance_at(estimate - null)
  test <- new_test(
    estimate,
    sqrt(variance),
    sum((estimate - null)^2) / variance,
    df,
    test_name(model, parts),
    bounds = if (length(estimate) == 1) {
      function(alpha) {
        critical <- critical_t(alpha, df[2])
        estimate -
          vapply(c(1, -1), \(side) reach(side, critical, spread, variance_at), 0)
      }
    }
  )
  same <- spread$separate + sum((estimate - null)^2) < 1e-12 * variance
  if (same) identical_test(test) else test
}

clamp <- function(rates, margin = 0) pmin(pmax(rates, margin), 1 - margin)

# How far to one side the truth can lie before the test rejects it.
reach <- function(side, critical, spread, variance_at) {
  sums <- spread$sums[, 1] * side
  room <- sum(pmax(sums, 0) * spread$rates + pmax(-sums, 0) * (1 - spread$rates))
  excess <- function(gap) gap - critical * sqrt(variance_at(side * gap))
  if (excess(room) <= 0) {
    return(side * room)
  }
  side * stats::uniroot(excess, c(0, room), tol = 1e-9)$root
}

# `a` holds each row's weights in the contrasts. `at(moved)` gives their variance if
# the cells' rates were `moved` in place of the observed `rates`.
bounded_variance <- function(model, a, parts, scale) {
  squares <- rowSums(a^2)
  first <- which(!duplicated(model$patterns))
  rates <- clamp(model$fitted[first])
  weights <- rowsum(squares, model$patterns)[, 1]
  in_cell <- rowSums(abs(rowsum(a, model$cells)))
  compared <- (in_cell > 1e-6 * max(in_cell) | max(in_cell) < 1e-9)[model$cells]
  compared <- compared | is_mixed_variance(parts)
  rows <- rowsum(compared * 1, model$patterns)[, 1]
  # The variance is at least what one response that went the other way would give.
  one_step <- scale$step^2 * sum(squares^2) / sum(squares)
  separate <- attr(parts, "scatter") %||% total_variance(parts)
  parts <- pooled_parts(parts, one_step)
  pooled <- total_variance(parts)
  # The design effect. Where next to nothing varies, failures may come by the cluster,
  # or in part by its cells.
  together <- max(vapply(
    model$units,
    function(unit) {
      size <- \(ids) sum(rowsum(a, ids)^2) / sum(squares)
      max(size(unit), sqrt(size(combined_ids(unit, model$cells))))
    },
    0
  ))
  observed <- rates * (1 - rates)
  inflation <- (separate + together * one_step) /
    (sum(weights * observed) + one_step / scale$step)
  # Pooling gives each row the mean variance, where it should have its own cell's.
  assumed <- sum(weights) * stats::weighted.mean(observed, rows)
  list(
    parts = parts,
    separate = separate,
    first = first,
    rates = rates,
    sums = rowsum(a, model$patterns),
    at = function(moved, stretch = 1) {
      own <- moved * (1 - moved)
      explained <- sum(rows * (moved - rates)^2) / max(sum(rows * own), 1e-12)
      change <- sum(weights * own) * (1 - explained) - assumed
      max(pooled + inflation * stretch * change, min(pooled, separate), one_step)
    }
  )
}

# Separate samples share one variance, as in Student's test: that of a choice follows
# from its rate, so a small sample need not estimate its own.
pooled_parts <- function(parts, least) {
  column <- function(f) vapply(parts, f, 0)
  samples <- which(column(\(part) part$sample %||% 0) > 0)
  for (at in split(samples, column(\(part) part$sample %||% 0)[samples])) {
    df <- column(\(part) part$df)[at]
    shares <- column(\(part) trace_of(part$working))[at]
    traces <- column(\(part) trace_of(part$covariance))[at]
    pooled <- sum(df * traces / shares) / sum(df)
    parts[at] <- Map(
      function(part, share, trace) {
        shape <- if (trace > 1e-9 * least) {
          part$covariance / trace
        } else {
          part$working / share
        }
        replace(part, "covariance", list(shape * share * pooled))
      },
      parts[at],
      shares,
      traces
    )
  }
  lacking <- max(least - total_variance(parts), 0)
  whole <- sum(column(\(part) trace_of(part$working)))
  parts[] <- lapply(parts, function(part) {
    part$covariance <- part$covariance + part$working * lacking / whole
    part
  })
  structure(parts, pooled = TRUE)
}

# A score test of an interaction in the log odds: how far the rates lie from those of
# the logistic model that lacks it.
odds_test <- function(model, l, scale, on_rates) {
  first <- which(!duplicated(model$patterns))
  others <- qr.Q(qr(l), complete = TRUE)[, -seq_len(ncol(l)), drop = FALSE]
  additive <- suppressWarnings(stats::glm.fit(
    model$x[first, , drop = FALSE] %*% others,
    clamp(model$fitted[first]),
    tabulate(model$patterns),
    family = stats::quasibinomial()
  ))
  expected <- clamp(additive$fitted.values, 1e-6)
  slope <- 1 / (expected * (1 - expected))[model$patterns]
  white <- l %*% solve(chol(crossprod(model$weighted %*% l * sqrt(slope))))
  parts <- variance_parts(model, white, (model$y - model$fitted) * slope)
  if (is.character(parts)) {
    return(no_test(parts))
  }
  a <- model$weighted %*% white * slope
  spread <- bounded_variance(model, a, parts, scale)
  gap <- drop(crossprod(a, model$y - expected[model$patterns]))
  variance <- spread$at(expected)
  test <- new_test(
    gap,
    sqrt(variance),
    sum(gap^2) / variance,
    part_df(spread$parts),
    ""
  )
  # What is left of the interaction in the rates is a second measure of the same gap.
  left <- drop(crossprod(model$weighted %*% l, model$y - expected[model$patterns]))
  f <- on_rates$f * sum(left^2) / max(sum(crossprod(l, model$beta)^2), 1e-300)
  p <- stats::pf(f, on_rates$df, on_rates$df.residual, lower.tail = FALSE)
  list(
    p.value = min(test$p.value, p),
    agrees = sum(left * crossprod(l, model$beta)) > 0
  )
}
