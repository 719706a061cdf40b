#' Rates and means with intervals that allow for clustering
#'
#' `summarise_rates()` gives the share of outcomes that are 1. Without clusters, its
#' interval and test are the exact binomial ones. With them, they are those of
#' [test_design()]: they widen where clusters differ, and are sound at 0% and 100%.
#' `summarise_means()` gives a mean with a t interval over the clusters.
#'
#' @param data A data frame.
#' @param by Columns to summarise by.
#' @param clusters Columns whose values group rows that are not independent,
#'   such as the verb. They may be nested or crossed. With fewer than three levels
#'   of one, there is no interval.
#' @param response The column to summarise. Missing values are counted in
#'   `n_missing` and left out.
#' @param chance The rate to test against, two-sided, or `NA` for no test.
#' @return A data frame with the `by` columns, `n`, `n_missing`, `conf.low` and
#'   `conf.high`, and either `mean`, or `successes`, `rate`, `chance` and
#'   `p.value`.
#' @examples
#' summarise_rates(example_run()$trials, c("model", "method", "animacy"), "verb")
#' @export
summarise_rates <- function(
  data,
  by = character(),
  clusters = character(),
  response = "outcome",
  chance = 0.5
) {
  check_columns(data, c(by, clusters, response))
  if (!all(data[[response]] %in% c(0, 1, NA))) {
    refuse("Column ", quoted(response), " must hold 0 or 1.")
  }
  by_group(as.data.frame(data), by, function(rows) {
    test <- mean_test(rows, response, clusters, response_scale("choice"), chance)
    vctrs::data_frame(
      n = test$n,
      n_missing = nrow(rows) - test$n,
      successes = sum(rows[[response]], na.rm = TRUE),
      rate = test$mean,
      conf.low = clamp(test$interval[1]),
      conf.high = clamp(test$interval[2]),
      chance = as.numeric(chance),
      p.value = if (is.na(chance)) NA_real_ else test$p.value
    )
  })
}

#' @rdname summarise_rates
#' @export
summarise_means <- function(
  data,
  by = character(),
  clusters = character(),
  response = "difference"
) {
  check_columns(data, c(by, clusters, response))
  scale <- response_scale("surprisal", data[[response]])
  mean_table(as.data.frame(data), by, clusters, response, scale)
}

mean_table <- function(data, by, clusters, response, scale) {
  by_group(data, by, function(rows) {
    test <- mean_test(rows, response, clusters, scale)
    vctrs::data_frame(
      n = test$n,
      n_missing = nrow(rows) - test$n,
      mean = test$mean,
      conf.low = test$interval[1],
      conf.high = test$interval[2]
    )
  })
}

# The plain mean of the rows, with its test over the clusters.
mean_test <- function(rows, response, clusters, scale, null = NA) {
  rows <- vctrs::vec_slice(
    rows[unique(c(response, clusters))],
    !is.na(rows[[response]])
  )
  n <- nrow(rows)
  if (!n) {
    return(list(n = n, mean = NA_real_, interval = c(NA_real_, NA), p.value = NA_real_))
  }
  space <- list(frame = rows[response], design = matrix(1, n), kept = 1)
  ids <- grouping_ids(rows, as.list(clusters))
  tester <- robust_tester(space, ids, scale)
  test <- tester$test(matrix(1), if (is.na(null)) 0 else null)
  test$interval <- scale$low + scale$span * as.numeric(test$bounds(alpha))
  c(test, list(n = n, mean = mean(rows[[response]])))
}

#' Test conditions on cluster means
#'
#' The classical tests. The response is averaged within each cluster (a verb, say)
#' and cell, and the clusters are the sample. Where every cluster has every cell,
#' this gives paired t tests with Tukey's adjustment and Greenhouse-Geisser F tests.
#' Where clusters fall into groups, it gives their Welch versions. [test_design()]
#' extends them to crossed clusters, covariates and ceilings.
#'
#' @param data A data frame.
#' @param response,factors,cluster Column names.
#' @return A list of two data frames. `effects` has a row for each main effect
#'   and interaction; `contrasts` has one for each pair of a factor's levels.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' gpt2 <- trials[trials$model == "distilbert/distilgpt2", ]
#' test_cluster_means(gpt2, "outcome", "animacy", "verb")
#' @export
test_cluster_means <- function(data, response, factors, cluster) {
  check_columns(data, c(response, factors, cluster))
  local_utf8()
  data <- as.data.frame(data)[c(response, factors, cluster)]
  data <- data[stats::complete.cases(data), ]
  ids <- group_ids(data, c(factors, cluster))
  means <- data[!duplicated(ids), ]
  means[[response]] <- rowsum(as.numeric(data[[response]]), ids)[, 1] / tabulate(ids)
  means[factors] <- lapply(means[factors], factor)
  prepared <- model_data(means, build_formula(response, c(joined(factors, "*"))))
  judge <- list(
    space = term_space(prepared),
    adjust = "tukey",
    scale = response_scale("surprisal", means[[response]])
  )
  ids <- grouping_ids(means, list(cluster))
  judge$tester <- robust_tester(judge$space, ids, judge$scale, unbiased = FALSE)
  pairs <- lapply(factors, function(name) {
    with_keys(contrast_claims(judge, prepared$aliases[[name]]), list(factor = name))
  })
  tests <- list(effects = effect_claims(judge), contrasts = stack_rows(pairs))
  # fmt: skip
  shown <- c(
    "factor", "term", "contrast", "within", "estimate", "statistic", "df",
    "df.residual", "p.value", "adjust"
  )
  lapply(tests, \(x) cbind(x[intersect(shown, names(x))], unit = cluster))
}
