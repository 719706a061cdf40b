# The figures that several topics draw.

plot_table <- function(run, name, tabulate) {
  table <- with_plot_columns(table_of(run, name, tabulate), run$design)
  table$.x <- table$.cell
  # The interval belongs to the rate that counts repeated texts once.
  if (!is.null(table[["distinct_rate"]])) {
    table$rate <- table$distinct_rate
  }
  table
}

choice_bars <- function(rates, design) {
  options <- unlist(design$choice) %||% c("correct", "incorrect")
  bars <- rbind(
    cbind(rates, .option = options[[1]], .share = rates$rate),
    cbind(rates, .option = options[[2]], .share = 1 - rates$rate)
  )
  bars$.option <- factor(bars$.option, options)
  plot <- ggplot2::ggplot(bars, aes(.data$.x)) +
    ggplot2::geom_col(
      aes(y = .data$.share, fill = .data$.option),
      position = ggplot2::position_stack(reverse = TRUE),
      width = 0.78
    ) +
    ggplot2::geom_errorbar(
      aes(ymin = .data$conf.low, ymax = .data$conf.high),
      data = rates,
      width = 0.2,
      linewidth = 0.5,
      na.rm = TRUE
    ) +
    reference_line(0.5) +
    ggplot2::scale_fill_manual(NULL, values = c("#7C93AC", "#E9E2D0")) +
    percent_axis() +
    ggplot2::labs(x = factor_title(design), y = "Share of choices")
  in_panels(plot)
}

# Cells along the axis and a colour for each model; or, with no factors, a line
# of the plot for each group, of which there can be dozens.
models_plot <- function(table, y, design) {
  table$.series <- table$.model
  models <- length(unique(table$.model))
  if (!length(design$factors)) {
    alone <- nlevels(table$.group) == 1
    lines <- if (alone) table$.model else table$.group
    table$.x <- factor(lines, rev(levels(lines)))
    plot <- point_plot(table, y, design = design) +
      list(if (alone) ggplot2::guides(colour = "none", shape = "none")) +
      ggplot2::coord_flip() +
      ggplot2::scale_x_discrete(NULL, labels = \(x) wrap_labels(x, 44)) +
      theme_psylm()
    line <- if (alone) 0.28 else max(0.22, 0.12 * models)
    return(sized(plot, text_width, 1.4 + models / 12 + line * nlevels(table$.x)))
  }
  table$.panel <- table$.group
  plot <- point_plot(table, y, design = design) +
    ggplot2::labs(x = factor_title(design))
  in_crowded_panels(plot)
}

# As many panels across as leave room for each cell's points.
in_crowded_panels <- function(plot, height = 2.5) {
  points <- length(unique(plot$data$.x)) * length(unique(plot$data$.series))
  plot <- in_panels(plot, across = min(max(45 %/% points, 1), 5), height = height)
  inches <- attr(plot, "inches")
  sized(plot, max(inches[1], min(3 + points / 4, text_width)), inches[2])
}

# A row of panels for each model and a column for each group, if none would be empty.
model_by_group <- function(plot, scales = "fixed") {
  across <- nlevels(plot$data$.group)
  if (
    across == 1 ||
      n_groups(plot$data, c(".model", ".group")) <
        across * n_groups(plot$data, ".model")
  ) {
    plot$data$.panel <- panel_labels(plot$data, c(".model", ".group"))
    return(in_panels(plot, height = 1.9, scales = scales))
  }
  plot <- plot +
    ggplot2::facet_grid(
      .model ~ .group,
      scales = scales,
      labeller = \(x) lapply(x, wrap_labels, 18)
    ) +
    theme_psylm() +
    cell_axis(plot$data$.x, text_width / across)
  sized(plot, text_width, 1.7 + 1.5 * n_groups(plot$data, ".model"))
}

# The first factor's effect along the regions, with a colour for each level of the
# second, or else for each model.
difference_plot <- function(table, design) {
  table$.model <- short_names(table$model)
  table$.x <- table$region
  levels(table$.x) <- spoken(levels(table$.x))
  contrasts <- unique(table$contrast)
  others <- c(
    design$factors[-1],
    design$condition,
    if (length(contrasts) > 1) "contrast"
  )
  table$.series <- cell_labels(table, utils::head(others, 1), "")
  table$.panel <- panel_labels(table, c(".model", design$by, others[-1]))
  what <- if (length(contrasts) > 1) "difference" else contrast_words(contrasts)
  # With one region, the second factor takes its place on the axis.
  swapped <- length(unique(table$.x)) == 1 && length(others) > 0
  by_model <- swapped || !length(others)
  if (by_model) {
    table$.x <- if (swapped) table$.series else table$.x
    table$.series <- table$.model
    table$.panel <- panel_labels(table, c(design$by, others[-1]))
  }
  plot <- point_plot(table, "mean", design = if (by_model) design) +
    reference_line(0) +
    ggplot2::labs(
      x = if (swapped) capitalised(spoken(others[1])) else "Region",
      y = wrap_labels(score_title(design, what), 34)
    )
  if (by_model) {
    in_crowded_panels(plot, 2.6)
  } else {
    in_panels(plot, across = if (nlevels(table$.x) > 4) 2 else 3, height = 2.6)
  }
}

max_plotted_residuals <- 2000

# Residuals against fitted values, and against a normal distribution's quantiles.
# `fits` is a named list of lists with `fitted` and `residuals`. Fits of one name share
# a panel, so both values are standardised within each fit.
residual_plot <- function(fits) {
  standard <- function(x) (x - mean(x)) / max(stats::sd(x), 1e-12)
  rows <- stack_rows(Map(
    \(fit, name) {
      data.frame(name, x = standard(fit$fitted), y = standard(fit$residuals))
    },
    fits,
    names(fits)
  ))
  kinds <- c("Against the fitted values", "Against normal quantiles")
  points <- by_group(rows, "name", function(rows) {
    rows <- rows[order(rows$y), ]
    normal <- stats::qnorm(stats::ppoints(nrow(rows)))
    at <- unique(round(seq(1, nrow(rows), length.out = max_plotted_residuals)))
    kind <- factor(rep(kinds, each = length(at)), kinds)
    data.frame(kind, x = c(rows$x[at], normal[at]), y = rows$y[at])
  })
  points$name <- factor(points$name, unique(points$name))
  lines <- data.frame(kind = factor(kinds, kinds), slope = 0:1)
  plot <- ggplot2::ggplot(points, aes(.data$x, .data$y)) +
    ggplot2::geom_point(
      colour = neutral_colour,
      size = if (nrow(points) > 600) 0.8 else 1.5,
      stroke = 0,
      alpha = 0.6
    ) +
    ggplot2::geom_abline(
      aes(slope = .data$slope, intercept = 0),
      lines,
      linetype = "dashed"
    ) +
    ggplot2::facet_grid(
      if (any(nzchar(names(fits)))) name ~ kind else . ~ kind,
      scales = "free",
      labeller = ggplot2::labeller(name = \(x) wrap_labels(x, 18))
    ) +
    ggplot2::labs(x = "Standard deviations", y = "Residual (SDs)") +
    theme_psylm()
  sized(plot, text_width, 1.1 + 1.5 * nlevels(points$name))
}
