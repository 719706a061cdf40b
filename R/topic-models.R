# Language models against each other, and over training.
model_topic <- function() {
  list(
    title = "Differences between models",
    question = "Do the models differ from each other?",
    tables = list(model_tables),
    figures = \(x) {
      if (!is.null(checkpoint_rates(x))) list(checkpoints = plot_checkpoints)
    },
    section = function(parts) {
      list(
        parts$table(
          "model_contrasts",
          "Differences between the models' rates",
          shown = in_points
        ),
        parts$figure("checkpoints", "Over training.", interval_phrase(parts$design))
      )
    }
  )
}

#' Compare language models with each other
#'
#' Pairs the models on the same trials, and tests the differences between their
#' rates as [test_design()] does, with Tukey's adjustment. Test suites are compared
#' suite by suite on their items, and overall with the suites as the sample.
#'
#' @inheritParams analyse_run
#' @return A data frame with `scope`, `contrast`, `estimate` (a difference between
#'   rates, from -1 to 1), `conf.low`, `conf.high`, `std.error`, `statistic`, `df`,
#'   `p.value`, `verdict`, `adjust` and the `unit` that was sampled.
#' @examples
#' compare_models(example_run())
#' @export
compare_models <- function(run) {
  local_utf8()
  table_of(as_opened_run(run), "model_contrasts", model_tables)
}

model_tables <- function(run) {
  trials <- without_repeats(surprisal_trials(run))
  if (is.null(trials)) {
    return(NULL)
  }
  design <- run$design
  trials <- trials[!is.na(trials$outcome), ]
  overall <- if (length(design$by) && !length(design$clusters)) {
    paired_models(trials, design, list(design$by), "overall")
  }
  each <- lapply(split_rows(trials, design$by), function(rows) {
    scope <- as.character(cell_labels(rows[1, ], design$by, "overall"))
    paired_models(rows, design, as.list(grouping_columns(design)), scope)
  })
  list(model_contrasts = stack_rows(c(list(overall), each)))
}

size_columns <- c("estimate", "conf.low", "conf.high", "std.error")

# As the report gives every other difference between rates.
in_points <- function(table) {
  table[size_columns] <- 100 * table[size_columns]
  replace(table, "scale", "percentage points")
}

paired_models <- function(rows, design, groupings, scope) {
  rows$model <- droplevels(short_names(rows$model))
  keys <- c(design$by, "item", design$factors, intersect("prediction", names(rows)))
  trial <- group_ids(rows, keys)
  models <- tabulate(trial[!duplicated(combined_ids(trial, rows$model))], nrow(rows))
  rows <- rows[models[trial] == nlevels(rows$model), ]
  if (nlevels(rows$model) < 2 || !nrow(rows) || n_groups(rows, groupings[[1]]) < 2) {
    return(NULL)
  }
  plan <- study_plan(
    design,
    rows,
    "outcome",
    factors = "model",
    groupings = groupings,
    covariates = NULL,
    formula = NULL,
    contrasts = NULL,
    fit = FALSE
  )
  tests <- judge_design(rows, plan)
  pairs <- tests$contrasts
  pairs[size_columns] <- pairs[size_columns] / 100
  shown <- c(
    "contrast",
    size_columns,
    "statistic",
    "df",
    "p.value",
    "verdict",
    "adjust",
    "note"
  )
  cbind(scope = scope, pairs[shown], scale = "proportion", unit = tests$basis$units)
}

# Models named as name@revision, with a number in the revision, by that number.
checkpoint_rates <- function(run) {
  rates <- table_of(run, "rates", outcome_summaries, required = FALSE)
  pattern <- "^(.*)@\\D*(\\d+).*$"
  rates <- rates[grepl(pattern, rates$model), ]
  if (length(unique(rates$model)) < 2) {
    return(NULL)
  }
  rates$step <- as.numeric(sub(pattern, "\\2", rates$model))
  rates$model <- sub(pattern, "\\1", rates$model)
  rates
}

#' @rdname plot_choices
#' @export
plot_checkpoints <- function(run) {
  run <- as_opened_run(run)
  rates <- checkpoint_rates(run)
  if (is.null(rates)) {
    refuse("This needs two models named like name@step1000.")
  }
  rates <- with_plot_columns(rates, run$design)
  rates$.series <- rates$.cell
  rates$.panel <- panel_labels(rates, c(".model", ".group"))
  plot <- ggplot2::ggplot(
    rates,
    aes(.data$step, .data$rate, colour = .data$.series, shape = .data$.series)
  ) +
    reference_line(rates$chance) +
    ggplot2::geom_line() +
    ggplot2::geom_pointrange(
      aes(ymin = .data$conf.low, ymax = .data$conf.high),
      size = 0.3
    ) +
    # Checkpoints are spaced by ratios, and start at 0.
    ggplot2::scale_x_continuous(
      trans = "log1p",
      breaks = c(0, 10^(1:12)),
      labels = count_text
    ) +
    series_scales(rates$.series) +
    percent_axis() +
    ggplot2::labs(x = "Training step", y = capitalised(outcome_name(run$design)))
  plot <- in_panels(plot, across = 3, height = 2.8)
  sized(plot, text_width, attr(plot, "inches")[2])
}
