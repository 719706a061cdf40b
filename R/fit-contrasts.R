#' Contrasts between conditions
#'
#' Compares the marginal means of a fit with emmeans, on the link scale: all
#' pairs in emmeans' order and sign, or the contrasts in `weights`.
#'
#' @inheritParams as_lme4
#' @param by The factor or factors whose levels are compared, as names or a
#'   one-sided formula. By default, all those not in `within`.
#' @param within Factors at each level of which the comparison is made apart.
#' @param weights Planned contrasts: a named list of weights, each named by
#'   level (the levels of several factors are joined by `", "`). Levels left
#'   out get 0.
#' @param slope A continuous predictor, to compare its slopes in place of means.
#' @param adjust The adjustment for multiple tests. The default is Tukey's for
#'   pairs and Holm's for planned contrasts.
#' @return A data frame with `contrast`, `within`, `estimate`, `std.error`,
#'   `statistic`, `df`, `p.value`, `conf.low`, `conf.high`, `adjust` (the one
#'   that emmeans really used), `scale`, `method` and `note`. Intervals are
#'   adjusted too; with Holm's tests they are Bonferroni's. If nothing was
#'   fitted, the numbers are missing and `note` says why.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' gpt2 <- trials[trials$model == "distilbert/distilgpt2", ]
#' fit <- fit_surprisal(gpt2, difference ~ animacy + (1 | item))
#' contrast_conditions(fit, "animacy")
#' contrast_conditions(fit, weights = list(
#'   head = c(AA = 0.5, AI = 0.5, IA = -0.5, II = -0.5)
#' ))
#' @export
contrast_conditions <- function(
  fit,
  by = NULL,
  within = NULL,
  weights = NULL,
  slope = NULL,
  adjust = NULL
) {
  check_fit(fit)
  local_utf8()
  within <- predictor_aliases(fit, within %||% character())
  by <- setdiff(predictor_aliases(fit, by), within)
  if (!length(by)) {
    refuse("Name a factor whose levels to compare in `by`.")
  }
  for (name in setdiff(c(by, within), predictor_aliases(fit))) {
    refuse(
      quoted(unalias(name, fit$aliases)),
      " is numeric, so it has a slope and ",
      "no levels. See tidy(), or make it a factor before fitting."
    )
  }
  adjust <- adjust %||% if (is.null(weights)) "tukey" else "holm"
  grid <- level_grid(fit$rows, by)
  method <- if (is.null(weights)) "pairwise" else fill_weights(weights, grid)
  if (!is_fitted(fit)) {
    return(unfitted_contrasts(fit, grid, within, method))
  }
  result <- with_notes({
    means <- if (is.null(slope)) {
      call_emmeans(fit, emmeans::emmeans, specs = by, by = within)
    } else {
      var <- predictor_aliases(fit, slope)
      call_emmeans(fit, emmeans::emtrends, specs = by, by = within, var = var)
    }
    withr::local_options(emmeans = NULL)
    summary(emmeans::contrast(means, method), infer = TRUE, adjust = adjust)
  })
  if (is.null(result$value)) {
    refuse("emmeans cannot make these contrasts: ", result$notes$message)
  }
  for (message in result$notes$message) {
    fit <- add_note(fit, message)
  }
  contrast_table(result$value, within, fit)
}

contrast_table <- function(tests, within, fit) {
  column <- function(...) as.numeric(tests[[intersect(c(...), names(tests))[1]]])
  with_reading_aids(
    data.frame(
      contrast = unalias(as.character(tests$contrast), fit$aliases),
      within = as.character(cell_labels(as.data.frame(tests), within, "")),
      estimate = column("estimate"),
      std.error = column("SE"),
      statistic = column("z.ratio", "t.ratio"),
      df = column("df"),
      p.value = column("p.value"),
      conf.low = column("asymp.LCL", "lower.CL"),
      conf.high = column("asymp.UCL", "upper.CL"),
      adjust = attr(tests, "adjust")
    ),
    fit
  )
}

unfitted_contrasts <- function(fit, grid, within, method) {
  labels <- names(if (is.list(method)) method else pairwise_weights(grid))
  groups <- cell_labels(level_grid(fit$rows, within), within, "")
  with_reading_aids(
    cbind(
      contrast = labels,
      within = rep(as.character(groups), each = length(labels)),
      estimate_table(NA_real_, NA_real_),
      adjust = "none"
    ),
    fit
  )
}

pairwise_weights <- function(grid) {
  labels <- do.call(paste, unname(as.list(grid)))
  pairs <- utils::combn(length(labels), 2, simplify = FALSE)
  stats::setNames(
    lapply(pairs, \(pair) replace(numeric(length(labels)), pair, c(1, -1))),
    vapply(pairs, \(pair) paste(labels[pair], collapse = " - "), "")
  )
}

fill_weights <- function(weights, grid) {
  labels <- as.character(cell_labels(grid, names(grid)))
  if (!is.list(weights) || is.null(names(weights))) {
    refuse("`weights` is a named list, such as list(gap = c(a = 1, b = -1)).")
  }
  lapply(weights, function(given) {
    given <- unlist(given)
    for (name in setdiff(names(given) %||% "", labels)) {
      refuse("No level is named ", quoted(name), ". ", suggest(name, labels))
    }
    replace(numeric(length(labels)), match(names(given), labels), given)
  })
}
