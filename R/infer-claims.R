# The claims of a design. Each has one test, which gives its size, its interval and
# its verdict. A `judge` holds the design's `space`, the `tester` of hypotheses, the
# response's `scale`, how to `adjust` pairs, and any `smallest` effect of interest.

max_listed_contrasts <- 1000

test_of <- function(judge, weights, null = 0) {
  if (is.null(weights)) {
    return(no_test(
      if (judge$space$has_empty_cell) {
        "a cell that it needs has no data"
      } else {
        "the predictors are confounded with each other"
      }
    ))
  }
  test <- judge$tester$test(weights, null)
  partial <- attr(weights, "partial")
  if (!is.null(partial) && !is.na(test$p.value)) {
    names(partial) <- unalias(names(partial), judge$space$aliases)
    where <- part_list(partial, names(partial))
    test$note <- glue("only for {where}, as other cells are empty")
  }
  test
}

# One row of a table of claims. `p` and `level` are after any adjustment.
claim_row <- function(judge, test, null = 0, p = test$p.value, level = alpha) {
  shown <- judge$scale$shown
  bounds <- test$bounds(level) * shown
  list(
    estimate = test$estimate * shown,
    conf.low = bounds[1],
    conf.high = bounds[2],
    std.error = test$std.error * shown,
    statistic = sign(test$estimate - null) * sqrt(test$f),
    df = test$df.residual,
    p.value = p,
    verdict = verdict_of(judge, test, p, is_small(judge, test, null)),
    small = is_small(judge, test, null),
    scale = judge$scale$unit,
    test = test$test,
    note = test$note
  )
}

claim_table <- function(rows) {
  columns <- stats::setNames(nm = names(rows[[1]]))
  plain_frame(lapply(columns, \(name) unlist(lapply(rows, `[[`, name))))
}

# Two one-sided tests: whether the 90% interval lies within the smallest effect.
is_small <- function(judge, test, null = 0) {
  if (is.null(judge$smallest)) {
    return(NA)
  }
  all(abs(test$bounds(2 * alpha) - null) * judge$scale$shown < judge$smallest)
}

is_significant <- function(p) !is.na(p) & p < alpha

verdict_of <- function(judge, test, p, small) {
  if (is_significant(p)) {
    "reliable"
  } else if (isTRUE(test$identical) && !isTRUE(small)) {
    "identical"
  } else if (is.na(p)) {
    "not tested"
  } else if (is.na(small)) {
    "no evidence"
  } else if (small) {
    "no effect"
  } else {
    "not enough data"
  }
}

# The mean over all cells, against chance or against 0.
bias_claim <- function(judge, null) {
  space <- judge$space
  weights <- if (any(space$present)) {
    rbind(colMeans(space$cells[space$present, , drop = FALSE]))
  }
  test <- test_of(judge, weights, if (is.na(null)) 0.5 else null)
  if (is.na(null)) {
    test[c("f", "std.error", "p.value")] <- NA_real_
    test[c("note", "identical")] <- list("chance is not known", FALSE)
  }
  row <- claim_row(judge, test, null)
  if (judge$scale$family == "choice") {
    ends <- c("estimate", "conf.low", "conf.high")
    row[ends] <- lapply(row[ends], \(x) 100 * clamp(x / 100))
    row$scale <- "percent"
  }
  claim_table(list(c(list(null = null * judge$scale$shown), row)))
}

# Each cell's mean against 0.
cell_claims <- function(judge, data, plan) {
  space <- judge$space
  grid <- stats::setNames(space$grid, unalias(names(space$grid), space$aliases))
  by_group(data, plan$factors, function(rows) {
    cells <- !is.na(match_rows(grid, rows, intersect(plan$factors, names(grid))))
    n <- sum(!is.na(rows[[plan$response]]))
    weights <- space$cells[cells & space$present, , drop = FALSE]
    if (n && nrow(weights)) {
      test <- test_of(judge, rbind(colMeans(weights)))
      claim_table(list(c(list(n = n), claim_row(judge, test))))
    }
  })
}

effect_claims <- function(judge) {
  rows <- lapply(space_terms(judge$space), \(term) effect_claim(judge, term))
  if (length(rows)) claim_table(rows)
}

effect_claim <- function(judge, term) {
  if (length(term$slopes)) {
    judge$smallest <- NULL # It is a difference between conditions, and no slope.
  }
  weights <- term_hypothesis(judge$space, term)
  test <- test_of(judge, weights)
  row <- claim_row(judge, test)
  row[c("statistic", "df")] <- list(test$f, test$df)
  row <- append(row, list(df.residual = test$df.residual), match("df", names(row)))
  size <- list(contrast = "", largest = NA, largest.low = NA, largest.high = NA)
  if (!length(term$slopes) && !length(term$whole) && !is.na(test$p.value)) {
    size <- effect_size(judge, term, nrow(weights))
    row$small <- size$small %||% row$small
    row$verdict <- verdict_of(judge, test, test$p.value, row$small)
  }
  interaction <- length(c(term$factors, term$slopes)) > 1
  odds <- if (interaction && judge$scale$bounded && !is.na(test$p.value)) {
    judge$tester$test(weights, on_rates = test)
  }
  if (!is.null(odds) && row$verdict == "reliable") {
    holds <- is_significant(odds$p.value) && odds$agrees
    row$verdict <- if (holds) "reliable" else "depends on scale"
  }
  kind <- if (interaction) {
    "interaction"
  } else {
    c("factor", "slope")[1 + length(term$slopes)]
  }
  c(
    list(term = term$label, kind = kind, contrast = size$contrast),
    row,
    list(odds.p.value = odds$p.value %||% NA_real_),
    lapply(size[c("largest", "largest.low", "largest.high")], as.numeric)
  )
}

# An effect with several degrees of freedom has no one size. It is described by the
# largest of its differences, or differences of differences, with an interval that
# allows for that choice. It is small if all of them are.
effect_size <- function(judge, term, df) {
  space <- judge$space
  pairs <- lapply(term$factors, \(name) pairwise_weights(level_grid(space$grid, name)))
  size <- list(contrast = "", largest = NA, largest.low = NA, largest.high = NA)
  if (prod(lengths(pairs)) > max_listed_contrasts) {
    return(size)
  }
  weights <- Reduce(kronecker, rev(lapply(pairs, \(x) do.call(rbind, x))))
  labels <- expand.grid(lapply(pairs, function(x) {
    if (length(pairs) > 1) paste0("(", names(x), ")") else names(x)
  }))
  labels <- do.call(paste, c(unname(labels), sep = " \u00d7 "))
  if (df == 1) {
    return(replace(size, "contrast", labels))
  }
  rows <- spread_weights(space, term$factors, weights) %*% space$cells
  at <- which.max(round(abs(judge$tester$estimate(rows)), 10))
  test <- test_of(judge, rows[at, , drop = FALSE])
  levels <- if (length(pairs) == 1 && judge$adjust == "tukey") ncol(weights)
  level <- family_level(test$df.residual, nrow(rows), levels)
  size[] <- c(
    labels[at],
    as.list(c(test$estimate, test$bounds(level)) * judge$scale$shown)
  )
  if (!is.null(judge$smallest)) {
    is_large <- \(i) !isTRUE(is_small(judge, test_of(judge, rows[i, , drop = FALSE])))
    size$small <- is.na(Position(is_large, c(at, seq_len(nrow(rows)))))
  }
  size
}

# The level of each of `n` intervals that hold together: Tukey's for the pairs of
# some `levels`, and else Bonferroni's. R's Tukey distribution needs 2 df.
family_level <- function(df, n, levels = NULL) {
  if (n == 1 || is.null(levels) || !isTRUE(df >= 2)) {
    return(alpha / n)
  }
  2 * stats::pt(-stats::qtukey(1 - alpha, levels, df) / sqrt(2), df)
}

# Contrasts among one factor's levels, apart for each level of those in `within`:
# all pairs, or the named `weights`.
contrast_claims <- function(judge, name, within = NULL, weights = NULL) {
  space <- judge$space
  levels <- level_grid(space$grid, name)
  adjust <- if (is.null(weights)) judge$adjust else "holm"
  ends <- if (is.null(weights)) utils::combn(as.character(levels[[1]]), 2)
  weights <- if (is.null(ends)) {
    fill_weights(weights, levels)
  } else {
    pairwise_weights(levels)
  }
  strata <- cell_labels(space$grid, within, "")
  stack_rows(lapply(levels(strata), function(stratum) {
    tests <- lapply(weights, function(w) {
      test_of(judge, hypothesis(space, list(factors = name), w, strata == stratum))
    })
    adjusted <- adjust_tests(tests, if (adjust == "tukey") nrow(levels))
    rows <- Map(claim_row, list(judge), tests, 0, adjusted$p, adjusted$level)
    table <- cbind(contrast = names(weights), within = stratum, claim_table(rows))
    table$adjust <- if (length(tests) > 1) adjust else "none"
    if (is.null(ends)) table else cbind(table, first = ends[1, ], second = ends[2, ])
  }))
}

# Adjusted p values, and for each test the level at which its interval agrees with
# its p value. Tukey's for the pairs of some `levels`, and else Holm's.
adjust_tests <- function(tests, levels = NULL) {
  column <- function(name) unname(vapply(tests, `[[`, 0, name))
  p <- column("p.value")
  if (is.null(levels) || length(p) == 1) {
    adjusted <- stats::p.adjust(p, "holm")
    # Rounded, so that floating point does not decide between equal p values.
    steps <- sum(!is.na(p)) +
      1 -
      rank(signif(p, 6), na.last = "keep", ties.method = "min")
    raised <- ifelse(p > 0 & adjusted < 1, adjusted / p, steps)
    level <- alpha / pmin(raised, sum(!is.na(p)))
    return(list(p = adjusted, level = replace(level, is.na(level), alpha)))
  }
  df <- signif(column("df.residual"), 10)
  tukey <- !is.na(df) & df >= 2
  p[!tukey] <- pmin(p[!tukey] * length(p), 1)
  range <- sqrt(2 * column("f")[tukey])
  p[tukey] <- stats::ptukey(range, levels, df[tukey], lower.tail = FALSE)
  level <- vapply(unique(df), family_level, 0, length(p), levels)
  list(p = p, level = level[match(df, unique(df))])
}

# The rows for a design's terms that are in no model: those of a factor with one
# level, and those of a factor that changes nothing.
absent_claims <- function(factors, single, inert, scale) {
  terms <- Filter(\(x) any(x %in% c(single, inert)), subsets(factors))
  rows <- lapply(terms, function(term) {
    lone <- intersect(term, single)
    list(
      term = paste(term, collapse = ":"),
      kind = if (length(term) > 1) "interaction" else "factor",
      contrast = "",
      verdict = if (length(lone)) "not tested" else "identical",
      scale = scale$unit,
      test = "none",
      note = if (length(lone)) glue("only one level of {lone[1]} has data") else ""
    )
  })
  if (length(rows)) {
    numbers <- c("estimate", "conf.low", "conf.high", "statistic", "df", "p.value")
    replace(claim_table(rows), numbers, NA_real_)
  }
}
