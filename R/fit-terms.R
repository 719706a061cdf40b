# A hypothesis is a matrix of weights on the fixed effects. This file builds them
# for any formula, as emmeans would: over the `grid` of the factors' levels, with
# equal weights, and with the continuous predictors at their means.
term_space <- function(prepared) {
  frame <- fixed_frame(prepared)
  terms <- stats::delete.response(attr(frame, "terms"))
  design <- stats::model.matrix(terms, frame)
  predictors <- frame[-1]
  factors <- names(Filter(is_categorical, predictors))
  parts <- qr(design)
  kept <- parts$pivot[seq_len(parts$rank)]
  space <- list(
    frame = frame,
    terms = terms,
    design = design,
    kept = kept,
    # Each column that the data cannot tell apart, in terms of those kept.
    aliased = qr.coef(parts, design[, -kept, drop = FALSE])[kept, , drop = FALSE],
    grid = level_grid(frame, factors),
    means = lapply(predictors[setdiff(names(predictors), factors)], function(x) {
      colMeans(as.matrix(x))
    }),
    aliases = prepared$aliases
  )
  space$has_empty_cell <- n_groups(frame, factors) < nrow(space$grid)
  space$cells <- grid_design(space, space$means)
  space$present <- is_estimable(space, space$cells)
  space
}

# The model matrix of the grid, at given values of the continuous predictors.
grid_design <- function(space, values) {
  points <- space$grid
  for (name in names(values)) {
    points[[name]] <- matrix(values[[name]], nrow(points), length(values[[name]]), TRUE)
  }
  attr(points, "terms") <- space$terms
  design <- stats::model.matrix(space$terms, points, attr(space$design, "contrasts"))
  matrix(design, nrow(points), dimnames = list(NULL, colnames(space$design)))
}

is_estimable <- function(space, weights) {
  implied <- weights[, space$kept, drop = FALSE] %*% space$aliased
  rowSums(abs(weights[, -space$kept, drop = FALSE] - implied)) < 1e-6
}

# The formula's terms, each with its `factors` and its continuous `slopes`.
space_terms <- function(space) {
  coding <- attr(space$terms, "factors")
  lapply(attr(space$terms, "term.labels"), function(label) {
    used <- names(space$frame)[-1][coding[, label] > 0]
    factors <- intersect(used, names(space$grid))
    list(
      label = unalias(label, space$aliases),
      factors = factors,
      slopes = setdiff(used, factors),
      # In a term such as a:b without b, every level of a has its own effect.
      whole = intersect(names(space$frame)[-1][coding[, label] == 2], factors)
    )
  })
}

# Weights on some factors' levels, spread over the grid. They are averaged over
# those levels of the other factors that have all the cells in question. If that is not
# all of them, they are in the attribute `partial`.
spread_weights <- function(space, factors, weights, where = TRUE) {
  level <- match_rows(space$grid, level_grid(space$grid, factors), factors)
  weights <- rbind(weights)[, level, drop = FALSE]
  stratum <- group_ids(space$grid, setdiff(names(space$grid), factors))
  lacking <- stratum[colSums(abs(weights)) > 0 & !space$present]
  used <- where & !stratum %in% lacking
  if (any(used)) {
    spread <- t(t(weights) * used) / length(unique(stratum[used]))
    others <- space$grid[used, setdiff(names(space$grid), factors), drop = FALSE]
    structure(spread, partial = if (any(where & !used)) unique(others))
  }
}

# The hypothesis for weights on a term's levels. It is NULL where the data cannot
# estimate it.
hypothesis <- function(space, term, weights, where = TRUE) {
  spread <- spread_weights(space, term$factors, weights, where)
  if (is.null(spread)) {
    return(NULL)
  }
  rows <- do.call(rbind, lapply(slope_designs(space, term$slopes), \(x) spread %*% x))
  if (nrow(rows) > 1) {
    parts <- qr(t(rows))
    rows <- rows[parts$pivot[seq_len(parts$rank)], , drop = FALSE]
  }
  if (nrow(rows) && all(is_estimable(space, rows))) {
    structure(rows, partial = attr(spread, "partial"))
  }
}

# How the grid's model matrix changes with each column of the continuous predictors.
slope_designs <- function(space, slopes, values = space$means) {
  if (!length(slopes)) {
    same <- identical(values, space$means)
    return(list(if (same) space$cells else grid_design(space, values)))
  }
  before <- slope_designs(space, slopes[-1], values)
  changes <- lapply(seq_along(values[[slopes[1]]]), function(column) {
    values[[slopes[1]]][column] <- values[[slopes[1]]][column] + 1
    Map(`-`, slope_designs(space, slopes[-1], values), before)
  })
  unlist(changes, recursive = FALSE)
}

# All of a term at once: Type III. With two levels it is the first minus the second.
term_hypothesis <- function(space, term) {
  parts <- lapply(term$factors, function(name) {
    n <- nlevels(space$grid[[name]])
    if (name %in% term$whole) diag(n) else cbind(1, -diag(n - 1))
  })
  weights <- Reduce(kronecker, rev(parts), matrix(1))
  if (setequal(term$whole, term$factors) && !length(term$slopes)) {
    weights <- weights - 1 / ncol(weights)
  }
  hypothesis(space, term, weights)
}

# The test of a hypothesis in a fit: t or F, which for log odds are z and Wald's
# chi-squared over its degrees of freedom.
fit_test <- function(fit, weights, null = 0) {
  fixed <- fixed_effects(fit)
  names <- intersect(names(fixed$estimate), colnames(weights))
  weights <- weights[, names, drop = FALSE]
  estimate <- drop(weights %*% fixed$estimate[names])
  covariance <- weights %*% fixed$covariance[names, names] %*% t(weights)
  scaled <- (estimate - null) / sqrt(diag(covariance))
  list(
    estimate = estimate,
    std.error = sqrt(diag(covariance)),
    f = sum(scaled * solve(stats::cov2cor(covariance), scaled, tol = 0)) /
      nrow(weights),
    df = nrow(weights),
    df.residual = switch(
      fit$method,
      lmer = if (inherits(fit$model, "lmerModLmerTest")) {
        lmerTest::contestMD(fit$model, weights)$DenDF
      } else {
        NA_real_
      },
      lm = fit$model$df.residual,
      Inf
    )
  )
}

#' Test each term of a fit
#'
#' @inheritParams as_lme4
#' @param test `"wald"` gives Type III tests, with continuous predictors at their
#'   means: a chi-squared test for choices and ratings, and an F test for a
#'   continuous response. A term with several columns, such as `poly(x, 2)`, is
#'   tested on all of them. `"likelihood-ratio"` refits without each term that
#'   is part of no interaction. It is too liberal near a ceiling, and not valid
#'   under a prior.
#' @return A data frame with `term`, `statistic`, `df`, `df.residual` (`Inf` for
#'   a chi-squared test), `p.value`, `test`, `method` and `note`. The numbers are
#'   missing for a term that the data cannot estimate.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' test_effects(fit_surprisal(trials, difference ~ model * animacy + (1 | item)))
#' @export
test_effects <- function(fit, test = c("wald", "likelihood-ratio")) {
  check_fit(fit)
  local_utf8()
  wald <- match.arg(test) == "wald" || !is_fitted(fit)
  tests <- if (wald) wald_tests(fit) else likelihood_ratio_tests(fit)
  aids <- list(method = fit$method, note = fit_note(fit))
  plain_frame(c(tests, lapply(aids, rep, nrow(tests))))
}

wald_tests <- function(fit) {
  space <- term_space(fit)
  terms <- space_terms(space)
  tests <- lapply(terms, function(term) {
    weights <- term_hypothesis(space, term)
    if (is_fitted(fit) && !is.null(weights)) fit_test(fit, weights)
  })
  column <- function(name) vapply(tests, \(test) test[[name]] %||% NA_real_, 0)
  f <- column("f")
  linear <- fit$family == "surprisal"
  data.frame(
    term = vapply(terms, `[[`, "", "label"),
    statistic = if (linear) f else f * column("df"),
    df = column("df"),
    df.residual = column("df.residual"),
    p.value = stats::pf(f, column("df"), column("df.residual"), lower.tail = FALSE),
    test = c(if (linear) "F" else "Wald chi-squared", "none")[1 + is.na(f)]
  )
}

likelihood_ratio_tests <- function(fit) {
  if (!fit$method %in% c("glmer", "glm", "clmm", "clm")) {
    refuse(glue(
      "A likelihood-ratio test needs choices or ratings fitted without a prior, and
      this fit's method is {fit$method}. Use the Wald test."
    ))
  }
  drops <- suppressMessages(stats::drop1(fit$model, test = "Chisq"))[-1, ]
  data.frame(
    term = unalias(rownames(drops), fit$aliases),
    statistic = drops$LRT,
    df = as.numeric(drops$npar %||% drops$Df),
    df.residual = rep(Inf, nrow(drops)),
    p.value = drops[[ncol(drops)]],
    test = rep("likelihood ratio", nrow(drops))
  )
}
