#' How many items and clusters does a study need?
#'
#' Simulates experiments of several sizes from one language model's fit, with
#' its cell means and random-effect SDs, and counts how often [test_design()]
#' calls each effect reliable. The fitted effects are taken as the truth, which
#' flatters a study that was selected for its result: use `effect_scale` to see
#' what a smaller effect would need.
#'
#' @inheritParams analyse_run
#' @param model The language model. It can be left out if the run has one.
#' @param clusters Numbers of clusters, such as verbs, to try. Only the study's
#'   first kind of cluster is simulated. Not used if the study has none.
#' @param items Numbers of items in each cluster to try, or in all if the study
#'   has no clusters.
#' @param response `"outcome"` or `"difference"`.
#' @param effect_scale A factor on the differences between cells. With 0, the
#'   result is the false-positive rate.
#' @param simulations Experiments to simulate for each size.
#' @param seed Seeds the simulation, without touching your session's seed.
#' @return A data frame with `clusters`, `items` (for each cluster), `term`,
#'   `simulations`, `power`, and its Monte Carlo interval `conf.low` and
#'   `conf.high`. `plot_power()` draws it.
#' @examples
#' \donttest{
#' power <- simulate_power(
#'   example_run(), "distilbert/distilgpt2",
#'   clusters = c(6, 12), items = 2, response = "difference", simulations = 10
#' )
#' plot_power(power)
#' }
#' @export
simulate_power <- function(
  run,
  model = NULL,
  clusters = c(12, 24, 48),
  items = c(2, 4),
  response = c("outcome", "difference"),
  effect_scale = 1,
  simulations = 100,
  seed = 1
) {
  local_utf8()
  run <- as_opened_run(run)
  response <- match.arg(response)
  design <- run$design
  trials <- surprisal_trials(run)
  if (is.null(trials) || !length(design$factors)) {
    refuse("A power simulation needs a run with trials and a factor.")
  }
  rows <- model_rows(trials, model %||% as.character(unique(trials$model)))
  if (max(group_ids(rows, analysis_keys(design, rows))) > 1) {
    refuse("This run has several parts. Choose one part's trials with as_run().")
  }
  cluster <- utils::head(design$clusters, 1)
  truth <- fitted_truth(without_repeats(rows), design$factors, cluster, response)
  truth$means <- mean(truth$means) + effect_scale * (truth$means - mean(truth$means))
  sizes <- expand.grid(clusters = if (length(cluster)) clusters else 1, items = items)
  withr::local_seed(seed)
  by_group(sizes, c("clusters", "items"), function(size) {
    experiments <- replicate(simulations, simplify = FALSE, {
      simulate_trials(truth, size$clusters, size$items)
    })
    found <- stack_rows(map_parallel(experiments, \(x) {
      reliable_terms(x, truth, design)
    }))
    by_group(found, "term", function(rows) {
      power <- sum(rows$reliable) / simulations
      bounds <- exact_interval(power, simulations)
      data.frame(
        simulations = simulations,
        power = power,
        conf.low = bounds[[1]],
        conf.high = bounds[[2]]
      )
    })
  })
}

fitted_truth <- function(rows, factors, cluster, response) {
  rows <- rows[!is.na(rows[[response]]), ]
  binary <- response == "outcome"
  formula <- design_formula(rows, response, factors, as.list(c("item", cluster)))
  fit <- (if (binary) fit_choice else fit_surprisal)(rows, formula)
  means <- summary(as_emmeans(fit, factors))$emmean
  if (anyNA(means)) {
    refuse("A power simulation needs data in every cell.")
  }
  random <- tidy(fit, "random")
  random <- random[random$group != "Residual", ]
  constant_in <- \(unit) setdiff(factors, varying_within(rows, unit, factors))
  groupings <- formula_groupings(formula)
  labels <- vapply(groupings, paste, "", collapse = ":")
  list(
    grid = level_grid(rows, factors),
    means = means,
    cluster = cluster,
    response = response,
    groupings = groupings[match(random$group, labels)],
    sds = random$estimate,
    sigma = if (!binary) stats::sigma(fit$model),
    between_clusters = if (length(cluster)) constant_in(cluster),
    between_items = constant_in("item")
  )
}

# Clusters, and the items within them, take turns over the levels of the factors
# that do not vary within them.
simulate_trials <- function(truth, clusters, items) {
  grid <- truth$grid
  plan <- expand.grid(
    cell = seq_len(nrow(grid)),
    item = seq_len(items),
    cluster = seq_len(clusters)
  )
  plan$item <- (plan$cluster - 1) * items + plan$item
  has_turn <- function(unit, factors) {
    levels <- group_ids(grid, factors)
    (unit - 1) %% max(levels) + 1 == levels[plan$cell]
  }
  plan <- plan[
    has_turn(plan$cluster, truth$between_clusters) &
      has_turn(plan$item, setdiff(truth$between_items, truth$between_clusters)),
  ]
  trials <- cbind(grid[plan$cell, , drop = FALSE], item = plan$item)
  trials[truth$cluster] <- plan$cluster
  value <- truth$means[plan$cell]
  for (term in seq_along(truth$sds)) {
    ids <- group_ids(trials, truth$groupings[[term]])
    value <- value + stats::rnorm(max(ids), sd = truth$sds[term])[ids]
  }
  trials[[truth$response]] <- if (is.null(truth$sigma)) {
    stats::rbinom(length(value), 1, stats::plogis(value))
  } else {
    stats::rnorm(length(value), value, truth$sigma)
  }
  trials
}

reliable_terms <- function(trials, truth, design) {
  tests <- test_design(
    trials,
    names(truth$grid),
    truth$cluster,
    truth$response,
    Filter(\(contrast) is.null(contrast$comparison), design$contrasts),
    pairs = FALSE,
    binary = is.null(truth$sigma),
    fit = FALSE
  )
  data.frame(
    term = c(tests$effects$term, tests$planned$contrast),
    reliable = c(tests$effects$verdict, tests$planned$verdict) == "reliable"
  )
}

#' @rdname simulate_power
#' @param power A result of `simulate_power()`.
#' @export
plot_power <- function(power) {
  check_columns(power, c("clusters", "items", "term", "power"), "`power`")
  clustered <- any(power$clusters > 1)
  power$.x <- factor(if (clustered) power$clusters else power$items)
  series <- if (clustered) paste(counted(power$items, "item"), "a cluster") else ""
  power$.series <- factor(series, unique(series))
  power$.panel <- factor(power$term, unique(power$term))
  plot <- point_plot(power, "power", lines = TRUE) +
    reference_line(0.8) +
    percent_axis() +
    ggplot2::labs(x = if (clustered) "Clusters" else "Items", y = "Power")
  in_panels(plot, across = 3)
}
