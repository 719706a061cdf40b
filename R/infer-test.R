# The test of one hypothesis, from which a claim's size, interval and verdict come.

# How a response is modelled and reported. A choice or a rating is tested between 0
# and 1, in steps of `step`, and reported as `low + span * estimate`. Values within
# `tolerance` of each other are the same.
response_scale <- function(family, values = NULL, unit = NULL, tolerance = NULL) {
  ends <- if (family == "ratings") range(values, na.rm = TRUE) else c(0, 1)
  span <- max(diff(ends), 1)
  list(
    family = family,
    bounded = family != "surprisal",
    low = ends[1],
    span = span,
    step = 1 / span,
    shown = if (family == "choice") 100 else span,
    unit = switch(
      family,
      choice = "percentage points",
      ratings = "scale points",
      unit %||% "response"
    ),
    tolerance = tolerance %||% (1e-10 * max(abs(as.numeric(values)), 0, na.rm = TRUE))
  )
}

# A test is a list with the `estimate` and `std.error` of a single contrast, `f` on
# `df` and `df.residual`, `p.value`, the `test`'s name, a `note`, and `bounds(alpha)`.
new_test <- function(estimate, std_error, f, df, test, note = "", bounds = NULL) {
  single <- length(estimate) == 1
  list(
    estimate = if (single) estimate else NA_real_,
    std.error = if (single) std_error else NA_real_,
    f = f,
    df = df[1],
    df.residual = df[2],
    p.value = stats::pf(f, df[1], df[2], lower.tail = FALSE),
    test = test,
    note = note,
    bounds = bounds %||%
      \(alpha) {
        if (single) {
          estimate + c(-1, 1) * critical_t(alpha, df[2]) * std_error
        } else {
          c(NA, NA)
        }
      }
  )
}

critical_t <- function(alpha, df) stats::qt(alpha / 2, df, lower.tail = FALSE)

no_test <- function(reason, estimate = NA_real_) {
  new_test(estimate, NA_real_, NA_real_, c(NA_real_, NA_real_), "none", reason)
}

# A tester has `test(weights, null)`, and `estimate(weights)` for many rows at once.
# This one asks a fit.
fit_tester <- function(fit) {
  test <- function(weights, null = 0) {
    if (!is_fitted(fit)) {
      return(no_test("the formula's model could not be fitted"))
    }
    test <- fit_test(fit, weights, null)
    df <- c(test$df, test$df.residual)
    new_test(test$estimate, test$std.error, test$f, df, "the formula's model")
  }
  estimate <- function(weights) {
    fixed <- fixed_effects(fit)$estimate
    weights[, names(fixed), drop = FALSE] %*% fixed
  }
  list(test = test, estimate = estimate, weighted = FALSE)
}

# This one asks the clusters. Given its test `on_rates`, it tests the same hypothesis
# in log odds.
robust_tester <- function(space, ids, scale, mixed = NULL, unbiased = TRUE) {
  y <- (as.numeric(space$frame[[1]]) - scale$low) / scale$span
  model <- robust_model(space, y, ids, mixed)
  in_basis <- function(weights) weights[, model$kept, drop = FALSE] %*% model$to_basis
  test <- function(weights, null = 0, on_rates = NULL) {
    l <- t(in_basis(weights))
    if (ncol(l) > 1) {
      l <- qr.Q(qr(l))
    }
    if (!is.null(on_rates)) {
      return(odds_test(model, l, scale, on_rates))
    }
    estimate <- drop(crossprod(l, model$beta))
    if (scale$family == "choice" && is_binomial(model)) {
      return(binomial_test(mean(y), length(y), null))
    }
    parts <- variance_parts(model, l, y - model$fitted)
    if (is.character(parts)) {
      return(no_test(parts, estimate))
    }
    parts <- with_mixed_variance(parts, model, l, weights, scale$span)
    if (scale$bounded) {
      bounded_test(model, l, parts, estimate, null, scale, unbiased)
    } else {
      continuous_test(model, l, parts, estimate, null, scale, unbiased)
    }
  }
  list(
    test = test,
    estimate = \(weights) in_basis(weights) %*% model$beta,
    weighted = model$is_weighted
  )
}

test_name <- function(model, parts) {
  if (is_mixed_variance(parts)) {
    "linear mixed model"
  } else {
    paste("over", and_list(names(model$units)))
  }
}

continuous_test <- function(model, l, parts, estimate, null, scale, unbiased) {
  variance <- total_variance(parts)
  # What one response that is off by the tolerance would do to the estimate.
  noise <- sum((model$weighted %*% l)^2) * scale$tolerance^2
  if (variance > noise) {
    f <- sum((estimate - null)^2) / variance
    return(new_test(
      estimate,
      sqrt(variance),
      f,
      part_df(parts, unbiased),
      test_name(model, parts)
    ))
  }
  unit <- which.min(vapply(model$units, max, 0))
  clusters <- max(model$units[[unit]])
  if (sum((estimate - null)^2) <= noise * length(model$y)) {
    return(identical_test(no_test("", estimate * 0 + null)))
  }
  # All clusters agree exactly, so only their signs are evidence.
  if (2^(1 - clusters) >= alpha) {
    reason <- glue("it is the same in all of only {clusters} levels of {names(unit)}")
    return(no_test(reason, estimate))
  }
  test <- no_test(glue("the same for every {names(unit)}"), estimate)
  test[c("p.value", "test")] <- list(2^(1 - clusters), "sign test")
  test
}

identical_test <- function(test) {
  test$identical <- TRUE
  test
}

is_binomial <- function(model) {
  ncol(model$x) == 1 && max(model$units[[1]]) == length(model$y)
}

binomial_test <- function(rate, n, null) {
  above <- stats::pbeta(null, rate * n, (1 - rate) * n + 1)
  below <- stats::pbeta(1 - null, (1 - rate) * n, rate * n + 1)
  test <- no_test("", rate)
  test[c("p.value", "test", "bounds")] <- list(
    min(2 * above, 2 * below, 1),
    "exact binomial",
    \(alpha) exact_interval(rate, n, alpha)
  )
  if (2 * min(null, 1 - null)^n >= alpha) {
    test[c("p.value", "note")] <- list(NA_real_, "there are too few items")
  }
  test
}

exact_interval <- function(rate, n, level = alpha) {
  c(
    stats::qbeta(level / 2, rate * n, (1 - rate) * n + 1),
    stats::qbeta(1 - level / 2, rate * n + 1, (1 - rate) * n)
  )
}
