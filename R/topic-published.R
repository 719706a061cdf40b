# A paper's figures beside this run's. It reads the tables of the topics before it.
published_topic <- function() {
  list(
    title = "Published figures",
    question = "How does this run compare with the published figures?",
    tables = list(published_tables),
    section = published_section
  )
}

statistic_labels <- c(
  intercept = "Intercept (item-only model)",
  effect_p = "p of the effect (item-only model)",
  r = "r with the human rates",
  r_squared = "R\u00b2 with the human rates",
  rmse = "RMSE against the human rates",
  prompt_r = "Prompting: r with the human rates",
  prompt_r_squared = "Prompting: R\u00b2 with the human rates",
  prompt_rmse = "Prompting: RMSE against the human rates",
  split_share = "Words split into several tokens"
)

# A study's published figures, and the same figures from this run. `source`
# keeps them apart.
published_tables <- function(run) {
  published <- run$published
  if (is.null(published)) {
    return(NULL)
  }
  design <- run$design
  check_columns(published, c("model", "statistic", "value"), "published.csv")
  cells <- intersect(c(design$by, design$factors), names(published))
  published$source <- source_label(design$published)
  ours <- with_source(headline_figures(run), "this run")
  if (!is.null(ours)) {
    ours <- ours[ours$statistic %in% published$statistic, ]
  }
  figures <- stack_rows(list(published, ours))
  list(published = figures[c("source", "model", "statistic", cells, "value")])
}

headline_figures <- function(run) {
  tables <- run$tables
  cells <- c(run$design$by, run$design$factors)
  figure <- function(table, statistic, column, format) {
    if (NROW(table)) {
      cbind(
        model = as.character(table$model),
        statistic = statistic,
        table[intersect(cells, names(table))],
        value = format(table[[column]])
      )
    }
  }
  coefficients <- tables$item_only_coefficients
  against_humans <- function(table, prefix = "") {
    table <- table[table$level == "conditions", ]
    rbind(
      figure(table, paste0(prefix, "r"), "r", proportion),
      figure(table, paste0(prefix, "r_squared"), "r.squared", proportion),
      figure(table, paste0(prefix, "rmse"), "rmse", number)
    )
  }
  share <- \(x) percent(x, 1)
  rates <- tables[["rates"]]
  prediction <- rates[["prediction"]] %||% run$design$predictions[[1]]$name
  stack_rows(list(
    figure(
      coefficients[coefficients$term == "(Intercept)", ],
      "intercept",
      "estimate",
      number
    ),
    figure(tables$item_only_effects, "effect_p", "p.value", p_text),
    against_humans(tables$human_comparison),
    against_humans(tables$prompt_human_comparison, "prompt_"),
    figure(tables$tokenization, "split_share", "rate", share),
    figure(rates, prediction, "rate", share),
    figure(
      tables$comparison_rates,
      tables$comparison_rates$comparison,
      "rate",
      share
    )
  ))
}

# A row for each figure and a column for each model, for reading.
published_side_by_side <- function(figures) {
  cells <- setdiff(names(figures), c("source", "model", "value"))
  ours <- figures$source == "this run"
  figures$model[ours] <- as.character(short_names(figures$model[ours]))
  column <- paste(figures$model, ifelse(ours, "(this run)", "(published)"))
  rank <- c(
    list(match(figures$statistic, union(names(statistic_labels), figures$statistic))),
    figures[cells[-1]]
  )
  rows <- unique(figures[do.call(order, unname(rank)), cells, drop = FALSE])
  wide <- lapply(split(figures, factor(column, unique(column))), function(one) {
    one$value[match_rows(rows, one, cells)]
  })
  known <- rows$statistic %in% names(statistic_labels)
  rows$statistic[known] <- statistic_labels[rows$statistic[known]]
  names(rows)[1] <- "figure"
  plain_frame(c(rows, wide))
}

published_section <- function(parts) {
  figures <- parts$tables$published
  section_if(
    figures,
    c(
      paste0(
        "Columns marked \u201cpublished\u201d are from ",
        parts$design$published$source,
        "."
      ),
      "An empty cell is a figure that is not given there. No analysis in this report",
      "uses these figures.",
      parts$design$published$note
    ),
    table_block(
      published_side_by_side(figures),
      "Published figures beside this run's",
      "published"
    )
  )
}
