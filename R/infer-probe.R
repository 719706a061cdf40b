#' Probe a model's layers for a factor
#'
#' For each layer, a ridge classifier is trained to predict `factor` from the
#' word vectors and tested on held-out rows. Rows with the same `group` stay in
#' one fold: with the word as the group, the probe must generalise to new words.
#' Features are standardised within each training fold, and the penalty is fixed
#' at their number, so nothing is tuned on the test rows.
#'
#' @param vectors A data frame from `psylm vectors`, with `layer` and the
#'   columns `v1`, `v2` and so on.
#' @param factor,group Column names. Without a group, rows are split at random.
#' @param folds The number of folds.
#' @param seed Seeds the split, without touching your session's seed.
#' @return A data frame with each `layer`'s accuracy as `rate`, its interval
#'   allowing for the groups, and as `chance` the share of the commonest level.
#'   `plot_probe()` draws it.
#' @examples
#' vectors <- data.frame(layer = 0, kind = c("a", "b"), v1 = c(1, -1) + rnorm(40))
#' probe_layers(vectors, "kind")
#' @export
probe_layers <- function(vectors, factor, group = NULL, folds = 5, seed = 1) {
  check_columns(vectors, c("layer", factor, group, "v1"), "`vectors`")
  local_utf8()
  features <- grep("^v[0-9]+$", names(vectors))
  by_group(as.data.frame(vectors), "layer", function(rows) {
    labels <- group_ids(rows, factor)
    unit <- if (is.null(group)) seq_len(nrow(rows)) else group_ids(rows, group)
    if (max(labels) < 2 || folds < 2 || max(unit) < folds) {
      refuse(
        "A probe needs two levels of ",
        factor,
        ", two folds, and a group for each fold."
      )
    }
    fold <- withr::with_seed(seed, sample(rep_len(seq_len(folds), max(unit))))[unit]
    x <- as.matrix(rows[features])
    predicted <- labels
    for (k in seq_len(folds)) {
      predicted[fold == k] <- ridge_classes(x, labels, train = fold != k)
    }
    summarise_rates(
      data.frame(outcome = as.integer(predicted == labels), unit = unit),
      clusters = "unit",
      chance = max(tabulate(labels)) / length(labels)
    )
  })
}

# The classes that a ridge regression on the training rows gives the others.
ridge_classes <- function(x, labels, train) {
  spread <- apply(x[train, , drop = FALSE], 2, stats::sd)
  x <- scale(x, colMeans(x[train, , drop = FALSE]), ifelse(spread > 0, spread, 1))
  known <- x[train, , drop = FALSE]
  targets <- scale(outer(labels[train], seq_len(max(labels)), `==`), scale = FALSE)
  weights <- solve(crossprod(known) + diag(ncol(x), ncol(x)), crossprod(known, targets))
  scores <- x[!train, , drop = FALSE] %*% weights
  max.col(sweep(scores, 2, attr(targets, "scaled:center"), `+`), "first")
}

#' @rdname probe_layers
#' @param probe A result of `probe_layers()`.
#' @export
plot_probe <- function(probe) {
  check_columns(probe, c("layer", "rate", "chance"), "`probe`")
  probe <- cbind(probe, .x = factor(probe$layer), .series = "", .panel = "")
  plot <- point_plot(probe, "rate", lines = TRUE) +
    reference_line(probe$chance) +
    percent_axis() +
    ggplot2::labs(x = "Layer", y = "Held-out accuracy")
  sized(in_panels(plot), 6, 3.5)
}
