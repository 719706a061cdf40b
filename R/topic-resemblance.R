# How close each language model comes to people.
resemblance_topic <- function() {
  list(
    title = "Models against people",
    question = "How close do the models come to people?",
    tables = list(resemblance_tables),
    figures = function(analysis) {
      table <- analysis$tables$human_comparison
      c(
        if (!all(is.na(table$rmse))) list(human_comparison = plot_human_comparison),
        if ("items" %in% table$level) list(human_items = plot_human_items)
      )
    },
    findings = \(x) c(describe_closest(x), describe_item_correlations(x)),
    results = \(x) c(describe_rmse(x), describe_item_correlations(x, stats = TRUE)),
    methods = describe_resemblance_methods,
    headline = resemblance_headline,
    section = resemblance_section
  )
}

#' Compare models with people
#'
#' Over conditions, this gives the RMSE and MSE between each model's rates and
#' the human ones, and ranks models by RMSE. `baseline_rmse` is that of a flat
#' line at the human mean: a model above it predicts people worse than knowing
#' nothing about the conditions. Pearson's r over a few conditions is only
#' descriptive. If the human data name items, further rows correlate each
#' model's surprisal difference with the items' human means: pooled, and within
#' conditions, where a shared effect of the conditions adds nothing.
#'
#' `ceiling` is the noise ceiling: the r that a perfect model of people would reach,
#' given the noise in their means. It is the square root of the means' reliability,
#' from 100 random halves of the participants, or from the counts behind rates. It is
#' missing for means that come with neither.
#'
#' The RMSE interval is approximate. It resamples the model's clusters, and
#' draws each human rate from a Beta(k + .5, n - k + .5), or resamples
#' participants or items where they are known. The interval of r is Fisher's
#' over conditions, and a jackknife over clusters for items.
#'
#' @inheritParams analyse_run
#' @param humans Human data, as for [add_humans()]. By default, the run's own.
#' @param ... Passed to [add_humans()].
#' @return A data frame with `model`, `level` (`"conditions"`, `"items"` or
#'   `"items within conditions"`), `n`, `rmse`, `rmse.low`, `rmse.high`,
#'   `baseline_rmse`, `mse`, `rank`, `r`, `r.low`, `r.high`, `r.squared`, `p.value`
#'   and `ceiling`.
#' @examples
#' compare_to_humans(example_run())
#' @export
compare_to_humans <- function(run, humans = NULL, ...) {
  local_utf8()
  run <- open_with_humans(run, humans, ...)
  if (is.null(run$humans)) {
    refuse("This run has no human data. Give `humans`.")
  }
  table_of(run, "human_comparison", resemblance_tables)
}

resemblance_tables <- function(run) {
  data <- run_humans(run)
  if (is_comparable(data, run)) {
    compare_with_people(surprisal_trials(run), data, run$design)
  }
}

compare_with_people <- function(trials, data, design) {
  cells <- varied_columns(data, human_cells(data, design))
  withr::local_seed(1)
  conditions <- if (length(cells)) human_means(data, design, cells)
  noise <- if (length(cells)) human_noise(data, conditions)
  items <- if (!is.null(data[["item"]])) human_means(data, design, c("item", cells))
  keys <- intersect(c("model", "prediction"), names(trials))
  tables <- tables_by_group(trials, keys, function(rows) {
    rows <- rows[!is.na(rows$outcome), ]
    points <- if (!is.null(items)) item_points(rows, items, design)
    correlate <- \(points, within = NULL) correlate_items(points, items, design, within)
    list(
      human_comparison = stack_rows(list(
        if (length(cells)) compare_conditions(rows, conditions, noise, design),
        with_keys(correlate(points), list(level = "items")),
        if (length(cells)) {
          with_keys(correlate(points, cells), list(level = "items within conditions"))
        }
      )),
      human_by_condition = if (length(cells)) by_group(points, cells, correlate)
    )
  })
  table <- tables$human_comparison
  if (!is.null(table)) {
    # fmt: skip
    columns <- c(
      "n", "rmse", "rmse.low", "rmse.high", "baseline_rmse", "mse", "rank", "r",
      "r.low", "r.high", "r.squared", "p.value", "ceiling"
    )
    table[setdiff(columns, names(table))] <- NA_real_
    table$rank <- rank(table$rmse, na.last = "keep", ties.method = "min")
    tables$human_comparison <- table[c(keys, "level", columns)]
  }
  tables
}

compared_names <- function(table) {
  names <- as.character(short_names(table$model))
  if (length(unique(table[["prediction"]])) > 1) {
    glue("{names} ({table$prediction})")
  } else {
    names
  }
}

describe_closest <- function(analysis) {
  table <- analysis$tables$human_comparison
  if (all(is.na(table$rank))) {
    return(NULL)
  }
  table$name <- compared_names(table)
  ranked <- table[!is.na(table$rank), ]
  best <- ranked[ranked$rank == 1, ]
  better <- ranked$name[ranked$rmse < ranked$baseline_rmse]
  glue(
    "Against the {if (isTRUE(analysis$design$humans$published)) 'published '}human rates
    in {best$n[1]} conditions, {and_list(best$name)}
    {if (nrow(ranked) > nrow(best)) 'came closest, with' else 'had'} RMSE
    {number(best$rmse[1], 3)}. A flat line at the human mean has RMSE
    {number(best$baseline_rmse[1], 3)}, which
    {if (length(better)) and_list(better) else 'no model'} beat."
  )
}

correlation_text <- function(table, stats = FALSE) {
  part <- function(text, value) ifelse(is.na(value), "", text)
  doubt <- ifelse(abs(table$r) > table$ceiling, ", a rough estimate that r exceeds", "")
  interval <- interval_text(table$r.low, table$r.high, proportion)
  paste0(
    "r = ",
    proportion(table$r),
    part(paste(", 95% CI", interval), table$r.low),
    if (stats) part(paste0(", ", p_claim(table$p.value)), table$p.value),
    part(glue(" (noise ceiling {proportion(table$ceiling)}{doubt})"), table$ceiling)
  )
}

describe_rmse <- function(analysis) {
  table <- analysis$tables$human_comparison
  table <- table[table$level == "conditions", ]
  thousandths <- function(x) number(x, 3)
  names <- if (NROW(table)) compared_names(table)
  paragraph(lapply(seq_len(NROW(table)), function(row) {
    one <- table[row, ]
    figures <- c(
      if (!is.na(one$rmse)) {
        glue(
          "RMSE = {thousandths(one$rmse)}, approximate 95% CI
          {interval_text(one$rmse.low, one$rmse.high, thousandths)} (flat line:
          {thousandths(one$baseline_rmse)})"
        )
      },
      if (!is.na(one$r)) correlation_text(one, stats = TRUE)
    )
    if (length(figures)) {
      glue(
        "Against people, over {one$n} conditions, the rates of {names[row]} had
        {paste(figures, collapse = ', and ')}."
      )
    }
  }))
}

describe_item_correlations <- function(analysis, stats = FALSE) {
  table <- analysis$tables$human_comparison
  table <- table[table$level != "conditions" & !is.na(table$r), ]
  if (!NROW(table)) {
    return(NULL)
  }
  table$name <- compared_names(table)
  what <- difference_name(analysis$design)
  paragraph(lapply(split_rows(table, "name"), function(rows) {
    where <- ifelse(rows$level == "items", "over all items", "within conditions")
    each <- paste(where, "at", correlation_text(rows, stats), collapse = ", and ")
    glue(
      "{capitalised(what)} of {rows$name[1]} correlated with the human means {each}."
    )
  }))
}

describe_resemblance_methods <- function(analysis) {
  table <- analysis$tables$human_comparison
  paragraph(
    if (!all(is.na(table$rmse))) {
      glue(
        "Models were compared with people by the RMSE between their rates, beside that
        of a flat line at the human mean. Its interval is approximate, from
        {count_text(bootstrap_draws)} resamples."
      )
    },
    if (!all(is.na(table$r[table$level == "conditions"]))) {
      "A correlation over conditions has Fisher's interval, and is only descriptive."
    },
    if (!all(is.na(table$r.low[table$level != "conditions"]))) {
      units <- if (length(analysis$design$clusters)) {
        analysis$design$clusters
      } else {
        "item"
      }
      glue(
        "A correlation over items has a jackknife interval over
        {and_list(spoken(units))}."
      )
    },
    if (!all(is.na(table$ceiling[!is.na(table$r)]))) {
      from <- if (is.null(analysis$tables$human_fit)) {
        "the binomial error of the rates"
      } else {
        glue("{half_splits} random halves of the participants (Spearman\u2013Brown)")
      }
      glue(
        "The noise ceiling is the square root of the human means' reliability, from
        {from}."
      )
    }
  )
}

resemblance_headline <- function(analysis) {
  design <- analysis$design
  table <- analysis$tables$human_comparison
  if (is.null(table)) {
    return(NULL)
  }
  rates <- table[!is.na(table$rmse), ]
  items <- table[table$level != "conditions", ]
  closer <- rates$rmse < rates$baseline_rmse
  flat <- number(rates$baseline_rmse, 3)
  distances <- claim_rows(
    rates,
    design,
    "RMSE over conditions",
    "distance from people",
    "prediction",
    contrast = glue("a flat line has {flat}"),
    estimate = rates$rmse,
    conf.low = rates$rmse.low,
    conf.high = rates$rmse.high,
    scale = "RMSE",
    p.value = NA_real_,
    verdict = "not tested",
    finding = ifelse(closer, "closer than a flat line", "no closer than a flat line")
  )
  correlations <- correlation_rows(
    items,
    design,
    paste("r over", items$level),
    "correlation with people",
    "prediction"
  )
  headline(
    c(
      if (nrow(rates)) {
        who <- if (any(closer)) {
          some_models(distances$model[closer], distances$model)
        } else {
          "no model"
        }
        glue(
          "{answer_people_rates(analysis$tables$human_rates, design)}, and {who} came
          closer to them than a flat line at their mean."
        )
      },
      if (!is.null(correlations)) {
        first <- correlations[correlations$response == correlations$response[1], ]
        answer_claim(first, "the correlation with people over items")
      }
    ),
    stack_rows(list(distances, correlations)),
    if (nrow(rates)) "human_comparison" else "human_items",
    if (nrow(rates)) {
      glue(
        "{capitalised(outcome_name(design))} of the models and of people,
        with 95% intervals."
      )
    } else {
      "People's response to each item, by each model's difference."
    },
    leads = TRUE
  )
}

answer_people_rates <- function(rates, design) {
  ends <- paste(unique(percent(range(rates$mean, na.rm = TRUE))), collapse = " to ")
  who <- if (isTRUE(design$humans$published)) {
    "In the published data, people"
  } else {
    "People"
  }
  if (!is.null(design$humans$scale)) {
    glue("{who}'s means were at {ends} of their scale")
  } else if (!is_choice(design)) {
    glue("{who} were {ends} correct")
  } else if (all(rates$mean > 0.5, na.rm = TRUE)) {
    glue("{who} preferred {design$choice$option} in every condition ({ends})")
  } else {
    glue("{who} chose {design$choice$option} in {ends} of responses")
  }
}

resemblance_section <- function(parts) {
  table <- parts$tables$human_comparison
  section_if(
    table,
    c(
      if (!all(is.na(table$rmse))) {
        "Models are ranked by RMSE, beside that of a flat line at the human mean."
      },
      glue(
        "A correlation over a few conditions is only descriptive: four unrelated means
        give |r| > .9 one time in ten. The noise ceiling is the r that a perfect model
        of people would reach; it needs their trials, or the counts behind their rates."
      )
    ),
    parts$figure("human_comparison", "Models and people, with 95% intervals."),
    parts$table("human_comparison", "How close each model comes to people"),
    parts$figure("human_items", "Each item's human mean against a model's difference."),
    parts$table("human_by_condition", "Correlations over the items of each condition")
  )
}

#' @rdname plot_choices
#' @export
plot_human_comparison <- function(run) {
  run <- as_opened_run(run)
  rates <- plot_table(run, "rates", outcome_summaries)
  beside_humans(rates, plot_table(run, "human_rates", human_summaries), run$design)
}

beside_humans <- function(rates, humans, design) {
  if (humans$scale[1] != "proportion") {
    refuse("Give the human responses' `scale`, to draw them beside rates.")
  }
  rates$.series <- rates$.model
  rates$.panel <- panel_labels(rates, ".group")
  shared <- intersect(c(design$by, design$factors), names(humans))
  people <- unique(rates[c(shared, ".x", ".panel")])
  people[c("rate", "conf.low", "conf.high")] <-
    humans[match_rows(people, humans, shared), c("mean", "conf.low", "conf.high")]
  published <- startsWith(humans$source[1], "published")
  people$.series <- if (published) "people (published)" else "people"
  table <- stack_rows(lapply(list(people, rates), function(rows) {
    transform(
      rows[c(".x", ".panel", ".series", "rate", "conf.low", "conf.high")],
      .series = as.character(rows$.series)
    )
  }))
  table$.series <- factor(table$.series, unique(table$.series))

  plot <- point_plot(table, "rate", lines = nlevels(table$.series) <= 6, design) +
    percent_axis() +
    ggplot2::labs(
      x = factor_title(design),
      y = capitalised(outcome_name(design)),
      caption = wrap_labels(human_caption(humans), 90)
    )
  plot <- in_crowded_panels(plot, height = 2.7)
  sized(plot, max(attr(plot, "inches")[1], 6.5), attr(plot, "inches")[2])
}

#' @rdname plot_choices
#' @export
plot_human_items <- function(run) {
  run <- as_opened_run(run)
  design <- run$design
  data <- run_humans(run)
  if (is.null(data[["item"]])) {
    refuse("This run has no human data on items.")
  }
  means <- withr::with_seed(1, {
    human_means(data, design, c("item", human_cells(data, design)))
  })
  trials <- surprisal_trials(run)
  groups <- split_rows(trials, intersect(c("model", "prediction"), names(trials)))
  items <- stack_rows(lapply(groups, item_points, means, design))
  items$.series <- items$.panel <- short_names(items$model)
  plot <- ggplot2::ggplot(items, aes(.data$difference, .data$.human)) +
    model_points(
      items$.series,
      design,
      size = 1,
      stroke = 0.3,
      alpha = min(1, max(0.15, 300 * nlevels(items$.panel) / nrow(items)))
    ) +
    ggplot2::geom_smooth(
      method = "lm",
      formula = y ~ x,
      se = FALSE,
      colour = "black",
      linewidth = 0.6
    ) +
    ggplot2::labs(
      x = score_title(design, "the model's difference"),
      y = if (rates_options(data, design)) "Human preference" else "Mean human response"
    )
  in_panels(plot, across = 3, scales = "free_x")
}
