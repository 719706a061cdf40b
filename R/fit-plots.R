#' Plot the marginal means of a fit
#'
#' @inheritParams as_lme4
#' @param by The factors to show. The first goes along the axis, and the others
#'   get colours. By default, all of the fit's factors.
#' @return A ggplot object, with 95% intervals. Choices are shown as rates, and
#'   ratings as expected places on the scale.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' plot_fit(fit_surprisal(trials, difference ~ animacy * model + (1 | item)))
#' @export
plot_fit <- function(fit, by = NULL) {
  local_utf8()
  check_fit(fit)
  means <- suppressMessages(
    if (fit$family == "ratings") {
      as_emmeans(fit, by, mode = "mean.class")
    } else {
      as_emmeans(fit, by)
    }
  )
  means <- suppressMessages(summary(means, type = "response"))
  factors <- predictor_aliases(fit, by)
  table <- stats::setNames(
    as.data.frame(means)[c(attr(means, "estName"), attr(means, "clNames"))],
    c("estimate", "conf.low", "conf.high")
  )
  table$.x <- cell_labels(as.data.frame(means), utils::head(factors, 1), "")
  table$.series <- cell_labels(as.data.frame(means), factors[-1], "")
  table$.panel <- ""
  plot <- point_plot(table, "estimate", lines = length(factors) > 1) +
    list(if (fit$family == "choice") percent_axis()) +
    ggplot2::labs(
      x = unalias(c(factors, "")[1], fit$aliases),
      y = formula_text(fit$formula[[2]])
    )
  in_panels(plot)
}

#' Plot the residuals of a continuous fit
#'
#' The left panel should be a level band, and the right one a straight line. A fan or
#' a curve suggests another scale, such as the logarithm. `plot(fit)` is the same for
#' a continuous fit, and [plot_fit()] for others.
#'
#' @param fit,x A fit from [fit_surprisal()].
#' @param ... Not used.
#' @return A ggplot object, of at most 2,000 residuals.
#' @examples
#' plot_residuals(fit_surprisal(lme4::sleepstudy, Reaction ~ Days + (1 | Subject)))
#' @export
plot_residuals <- function(fit) {
  check_fit(fit)
  if (fit$family != "surprisal") {
    refuse("A residual plot needs a continuous response. See plot_fit().")
  }
  values <- list(fitted = stats::fitted(fit), residuals = stats::residuals(fit))
  residual_plot(stats::setNames(list(lapply(values, unname)), ""))
}

#' @rdname plot_residuals
#' @export
plot.psylm_fit <- function(x, ...) {
  check_no_dots(...)
  if (x$family == "surprisal") plot_residuals(x) else plot_fit(x)
}
