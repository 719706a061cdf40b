# Okabe and Ito's colours, which stay distinct under colour blindness, and then five of
# Paul Tol's. With 13 shapes, no two of 156 models look alike.
# fmt: skip
model_colours <- c(
  "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288",
  "#999933", "#882255", "#44AA99", "#AA4499", "#777777"
)
model_shapes <- c(16, 17, 18, 1, 2, 5, 6, 0, 3, 8, 7, 9, 10)
# Conditions have colours of their own, so that none is taken for a model.
condition_colours <- c("#004488", "#BB5566", "#3C7A2E", "#7B5EA7", "#663333", "#8A7400")
neutral_colour <- "#44505C"
text_width <- 7.5 # Inches.

palette_of <- function(n) {
  if (n <= length(condition_colours)) {
    condition_colours[seq_len(n)]
  } else {
    grDevices::hcl.colors(n + 1, "viridis")[seq_len(n)]
  }
}

# The colour and shape of each value of a variable. With a `design`, the values are
# models, which are known by their place in the run, or people, who are black.
series_looks <- function(series, design = NULL) {
  values <- levels(factor(series))
  if (is.null(design)) {
    colours <- if (length(values) == 1) neutral_colour else palette_of(length(values))
    return(list(
      colours = colours,
      shapes = rep_len(c(15, 16, 17, 18, 0, 1, 2), length(values))
    ))
  }
  place <- match(values, model_names(design$all_models, design)) - 1
  looks <- list(
    colours = model_colours[place %% length(model_colours) + 1],
    shapes = model_shapes[place %% length(model_shapes) + 1]
  )
  other <- which(is.na(place))
  looks$colours[other] <- rep_len(c("black", "grey50"), length(other))
  looks$shapes[other] <- rep_len(c(15, 12), length(other))
  lapply(looks, stats::setNames, values)
}

series_scales <- function(series, design = NULL, legend = TRUE) {
  looks <- series_looks(series, design)
  n <- length(looks$colours)
  labels <- \(x) wrap_labels(x, 36)
  widest <- max(nchar(as.character(unique(series)), "width"), 1)
  across <- min(n, max(2, 78 %/% (min(widest, 36) + 5)))
  guide <- if (legend && (n > 1 || !is.null(design))) {
    ggplot2::guide_legend(ncol = across, byrow = TRUE, order = 1)
  } else {
    "none"
  }
  list(
    ggplot2::scale_colour_manual(
      NULL,
      values = looks$colours,
      labels = labels,
      guide = guide
    ),
    ggplot2::scale_shape_manual(
      NULL,
      values = looks$shapes,
      labels = labels,
      guide = guide
    )
  )
}

# Points in their models' looks, where a panel or an axis names the model. `models` is
# the data's column `.series`.
model_points <- function(models, design, ...) {
  c(
    ggplot2::geom_point(
      aes(colour = .data$.series, shape = .data$.series),
      ...,
      na.rm = TRUE
    ),
    series_scales(models, design, legend = FALSE)
  )
}

# Building a theme takes as long as drawing a small figure, so it is built once.
theme_psylm <- local({
  theme <- NULL
  function() theme <<- theme %||% new_theme()
})

new_theme <- function() {
  ggplot2::theme_bw(base_size = 11) +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      panel.border = ggplot2::element_rect(colour = "grey75", fill = NA),
      strip.background = ggplot2::element_rect(colour = NA, fill = "grey94"),
      panel.spacing.x = ggplot2::unit(1, "lines"),
      legend.position = "bottom",
      plot.caption = ggplot2::element_text(hjust = 0, colour = "grey30")
    )
}

# Wraps at spaces, then after hyphens, and inside a name that has neither.
wrap_labels <- function(labels, width) {
  vapply(as.character(labels), USE.NAMES = FALSE, FUN.VALUE = "", function(x) {
    room <- if (nchar(x, "width") > nchar(x) * 1.3) width %/% 2 else width
    run <- sprintf("(?=\\S{%d})(\\S{4,%d}[-_/@]|\\S{%d})", room + 2, room - 1, room)
    paste(strwrap(gsub(run, "\\1 ", x, perl = TRUE), width + 1), collapse = "\n")
  })
}

percent_axis <- function(axis = "y", limits = c(0, 1)) {
  scale <- if (axis == "y") ggplot2::scale_y_continuous else ggplot2::scale_x_continuous
  scale(
    labels = percent,
    limits = limits,
    expand = ggplot2::expansion(0.03),
    oob = \(x, ...) x
  )
}

# Where conditions share their items, these are the bars that bear on a difference.
with_within_bars <- function(table) {
  if (!is.null(table[["within.low"]])) {
    table[c("conf.low", "conf.high")] <- table[c("within.low", "within.high")]
  }
  table
}

# Plots read these columns, so that the user's column names never reach ggplot2.
with_plot_columns <- function(table, design) {
  table$.cell <- cell_labels(table, intersect(design$factors, names(table)), "")
  groups <- intersect(c(design$by, "prediction"), names(table))
  table$.group <- group_labels(table, groups)
  if (length(design$by) == 1 && max(nchar(levels(table$.group))) %in% 1:3) {
    levels(table$.group) <- paste(capitalised(spoken(design$by)), levels(table$.group))
  }
  table$.model <- short_names(table[["model"]] %||% rep("", nrow(table)))
  table
}

# A suite's predictions are numbered only if it has several.
group_labels <- function(table, groups) {
  labels <- cell_labels(table, groups, "")
  others <- setdiff(groups, "prediction")
  if (length(others) %in% c(0, length(groups))) {
    return(labels)
  }
  short <- cell_labels(table, others)[match(levels(labels), labels)]
  alone <- !short %in% short[duplicated(short)]
  levels(labels)[alone] <- as.character(short[alone])
  labels
}

factor_title <- function(design) {
  if (length(design$factors)) capitalised(toString(spoken(design$factors)))
}

# Whether the labels along the axis need tilting to fit in `inches`.
is_crowded <- function(cells, inches) {
  max(nchar(as.character(cells), "width")) * length(unique(cells)) > 10 * inches
}

cell_axis <- function(cells, inches) {
  # A long label on a slant would run off the figure's left edge.
  angle <- if (max(nchar(as.character(cells), "width")) > 16) 90 else 40
  list(
    ggplot2::scale_x_discrete(labels = \(x) wrap_labels(x, 24)),
    if (is_crowded(cells, inches)) {
      ggplot2::guides(x = ggplot2::guide_axis(angle = angle))
    }
  )
}

# A panel for each value of `.panel`, and a size that suits their number.
in_panels <- function(plot, across = 4, height = 2.5, scales = "fixed") {
  n <- length(unique(plot$data$.panel))
  cells <- plot$data[[".x"]]
  many <- length(unique(cells)) > 5
  if (many) {
    across <- min(across, 2)
  }
  across <- ceiling(n / ceiling(n / across))
  width <- if (many) text_width else min(2.6 + 2.2 * across, text_width)
  if (any(nzchar(as.character(plot$data$.panel)))) {
    labeller <- ggplot2::as_labeller(\(x) wrap_labels(x, 84 %/% across))
    plot <- plot +
      ggplot2::facet_wrap(".panel", ncol = across, scales = scales, labeller = labeller)
  }
  plot <- plot + theme_psylm()
  margin <- 1.3
  if (!is.null(cells)) {
    plot <- plot + cell_axis(cells, width / across)
    margin <- margin + 0.7 * is_crowded(cells, width / across)
  }
  series <- length(unique(plot$data[[".series"]]))
  sized(plot, width, margin + 0.08 * max(series - 3, 0) + height * ceiling(n / across))
}

sized <- function(plot, width, height) {
  attr(plot, "inches") <- c(width, min(height, 45))
  plot
}

panel_labels <- function(table, columns) {
  used <- Filter(\(name) any(nzchar(as.character(table[[name]]))), columns)
  cell_labels(table, used, "")
}

# Estimates with their intervals, side by side for each `.series`. Give the `design`
# if those are models.
point_plot <- function(table, y, lines = FALSE, design = NULL) {
  dodge <- ggplot2::position_dodge(if (lines) 0.3 else 0.6)

  ggplot2::ggplot(
    table,
    aes(
      .data$.x,
      .data[[y]],
      colour = .data$.series,
      shape = .data$.series,
      group = .data$.series
    )
  ) +
    list(
      if (lines && length(unique(table$.x)) > 1) {
        ggplot2::geom_line(position = dodge, linewidth = 0.5, na.rm = TRUE)
      }
    ) +
    ggplot2::geom_linerange(
      aes(ymin = .data$conf.low, ymax = .data$conf.high),
      position = dodge,
      linewidth = 0.5,
      na.rm = TRUE
    ) +
    ggplot2::geom_point(position = dodge, size = 2.2, na.rm = TRUE) +
    series_scales(table$.series, design)
}

reference_line <- function(at) {
  ggplot2::geom_hline(
    yintercept = unique(at[!is.na(at)]),
    linetype = "dashed",
    colour = "grey45"
  )
}

score_title <- function(design, what = "surprisal") {
  paste0(capitalised(what), sprintf(" (%s)", score_unit(design)))
}
