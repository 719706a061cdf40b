#' Compare predictors of a human measure, in sample and on held-out data
#'
#' Adds each predictor in turn to a baseline model, and gives its gain in
#' log-likelihood. All models are fitted by maximum likelihood to the same rows: those
#' that have every column. A response of 0 and 1 gets a logistic model. A gain is
#' missing if one of its fits does not converge.
#'
#' The held-out gain is cross-validated. Each fold is predicted by a fit to the others,
#' with the random effects of the levels that this fit has seen, and the variance of
#' those that it has not. Without `group`, the folds are runs of consecutive rows.
#'
#' The interval comes from how the gain varies over the groups, or over 100 runs of
#' consecutive rows. It also allows for the error in the added coefficients, which all
#' folds share. `p.value` is below .05 exactly where the interval lies above 0. A
#' useless predictor makes held-out predictions slightly worse, so a negative gain has
#' the p value 1.
#'
#' @param data A data frame.
#' @param baseline A formula, with or without random effects.
#' @param predictors Column names, or a named list of one-sided formulas.
#' @param group A column, such as the text, whose rows stay in one fold.
#' @param folds The number of folds. With fewer groups, each group is one.
#' @param pairs Whether to give the differences between the predictors instead.
#' @return A data frame with a row for each `predictor`: the rows used (`n`), the total
#'   gain in sample (`delta_loglik`), the held-out gain in nats a row
#'   (`heldout_delta_loglik`), its 95% interval (`conf.low`, `conf.high`) and `p.value`.
#'   With `pairs`, the same for `first` minus `second`, by paired two-sided tests with
#'   Holm's adjustment of the p values and intervals.
#' @examples
#' compare_predictors(mtcars, mpg ~ wt, c("hp", "drat"))
#' compare_predictors(mtcars, mpg ~ wt, list(curve = ~ poly(hp, 2), line = ~hp))
#' @export
compare_predictors <- function(
  data,
  baseline,
  predictors,
  group = NULL,
  folds = 10,
  pairs = FALSE
) {
  local_utf8()
  gains <- predictor_gains(data, baseline, predictors, group, folds)
  if (pairs && length(gains$added) < 2) {
    refuse("Pairs need two or more predictors.")
  }
  if (pairs) gain_pairs(gains) else gain_table(gains)
}

min_held_out_rows <- 10
runs_without_groups <- 100

predictor_gains <- function(data, baseline, predictors, group, folds) {
  baseline <- as_model_formula(baseline)
  formulas <- c(list(baseline), with_each_predictor(baseline, predictors))
  check_columns(data, group)
  if (!is.numeric(folds) || length(folds) != 1 || !isTRUE(folds >= 2)) {
    refuse("`folds` must be one number, 2 or more.")
  }
  data <- as.data.frame(data)
  check_response(data, baseline)
  data <- data[!rowSums(is.na(data[group])), , drop = FALSE]
  used <- Reduce(intersect, lapply(formulas, \(each) model_data(data, each)$used))
  if (length(used) < min_held_out_rows) {
    refuse(glue(
      "Only {counted(length(used), 'row')} have all the columns. A comparison needs
      {min_held_out_rows}."
    ))
  }
  data <- data[used, , drop = FALSE]
  layout <- fold_layout(data, group, folds)
  fits <- map_parallel(formulas, \(each) {
    cross_validate(model_data(data, each), layout$fold)
  })
  base <- fits[[1]]
  added <- lapply(fits[-1], function(fit) {
    Map(`-`, fit, base)
  })
  c(layout, list(added = added, used = used))
}

# Skipped words are often written as 0, and their logarithm would drop them unseen.
check_response <- function(data, baseline) {
  columns <- all.vars(baseline[[2]])
  check_columns(data, columns)
  baseline[[3]] <- 1
  given <- which(stats::complete.cases(data[columns]))
  for (row in setdiff(given, model_data(data, baseline)$used)) {
    refuse(glue(
      "In row {row}, {formula_text(baseline[[2]])} has no value. Set such responses to
      NA, or leave them untransformed."
    ))
  }
}

with_each_predictor <- function(baseline, predictors) {
  if (is.character(predictors)) {
    names(predictors) <- ifelse(
      nzchar(names(predictors) %||% character(length(predictors))),
      names(predictors),
      predictors
    )
    predictors <- lapply(predictors, \(name) call("~", as.name(name)))
  }
  named <- length(names(predictors)) && all(nzchar(names(predictors)))
  if (!is.list(predictors) || !named || anyDuplicated(names(predictors))) {
    refuse(
      "`predictors` must be distinct column names, or a named list such as ",
      "list(gpt2 = ~ surprisal + previous)."
    )
  }
  lapply(predictors, function(terms) {
    if (is.character(terms) && length(terms) == 1) {
      terms <- as_model_formula(sub("^\\s*~?", "y ~", terms))[-2]
    }
    if (!is.call(terms) || length(terms) != 2) {
      refuse("Each of `predictors` must be a one-sided formula, such as ~ surprisal.")
    }
    baseline[[3]] <- call("+", baseline[[3]], terms[[2]])
    baseline
  })
}

# Each row's `fold`, and the `unit` over which the gain's variance is taken.
fold_layout <- function(data, group, folds) {
  n <- nrow(data)
  if (!length(group)) {
    runs <- function(count) ceiling(seq_len(n) * min(count, n) / n)
    return(list(fold = runs(floor(folds)), unit = runs(runs_without_groups)))
  }
  # By the groups' sorted names, so that the order of the rows changes nothing.
  labels <- do.call(paste, unname(data[group]))
  unit <- match(labels, sort(unique(labels), method = "radix"))
  if (max(unit) < 2) {
    refuse("All rows are in one `group`, so none can be held out. Leave `group` out.")
  }
  list(fold = (unit - 1) %% floor(folds) + 1, unit = unit)
}

# The log-likelihood in sample, that of each row when it is held out, and the number of
# parameters. They are missing where a fit does not converge.
cross_validate <- function(prepared, fold) {
  fit <- fold_fitter(prepared)
  whole <- fit(rep(TRUE, length(fold)))
  each <- rep(NA_real_, length(fold))
  for (number in unique(fold)) {
    each[fold == number] <- fit(fold != number, whole$theta)$each %||% NA
  }
  list(total = whole$total %||% NA, each = each, size = whole$size %||% NA)
}

# The mean of the rows' gains, with a jackknife over the units. The folds' fits share
# most of their rows, so the units' scatter misses the error that comes from fitting:
# in the total, each of `size` coefficients has a variance of about a half.
gain_test <- function(each, size, unit) {
  n <- length(each)
  sums <- rowsum(cbind(each, 1), unit)
  without <- (sum(each) - sums[, 1]) / (n - sums[, 2])
  count <- nrow(sums)
  error <- sqrt((count - 1) * mean((without - mean(without))^2) + size / 2 / n^2)
  if (count < min_clusters || !isTRUE(error > 0)) {
    error <- NA_real_
  }
  # Units that differ in size are worth fewer.
  df <- max(n^2 / sum(sums[, 2]^2) - 1, 1)
  p <- 2 * stats::pt(-abs(mean(each) / error), df)
  list(estimate = mean(each), error = error, df = df, p.value = p)
}

gain_row <- function(total, test, n, p, level = alpha) {
  margin <- stats::qt(1 - level / 2, test$df) * test$error
  data.frame(
    n = n,
    delta_loglik = as.numeric(total),
    heldout_delta_loglik = test$estimate,
    conf.low = test$estimate - margin,
    conf.high = test$estimate + margin,
    p.value = p
  )
}

gain_table <- function(gains) {
  rows <- lapply(gains$added, function(gain) {
    test <- gain_test(gain$each, gain$size, gains$unit)
    p <- if (isTRUE(test$estimate <= 0 & test$error > 0)) 1 else test$p.value
    gain_row(gain$total, test, length(gain$each), p)
  })
  cbind(predictor = names(gains$added), stack_rows(rows))
}

gain_pairs <- function(gains) {
  ends <- utils::combn(names(gains$added), 2)
  first <- gains$added[ends[1, ]]
  second <- gains$added[ends[2, ]]
  tests <- Map(
    \(a, b) gain_test(a$each - b$each, a$size + b$size, gains$unit),
    first,
    second
  )
  adjusted <- adjust_tests(tests)
  totals <- Map(\(a, b) a$total - b$total, first, second)
  rows <- Map(gain_row, totals, tests, length(gains$unit), adjusted$p, adjusted$level)
  cbind(first = ends[1, ], second = ends[2, ], stack_rows(rows))
}
