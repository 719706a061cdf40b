# How well a text's probability tracks people's responses, under each way of allowing
# for its length and for the frequency of its words.
normalisation_topic <- function() {
  list(
    title = "Scores of whole texts",
    question = "Which score of a text tracks people's responses best?",
    tables = list(normalisation_tables),
    figures = function(analysis) {
      if (!is.null(analysis$tables$normalisations)) {
        list(normalisations = plot_normalisations)
      }
    },
    findings = \(x) for_each_model(x, "normalisations", describe_normalisations),
    results = \(x) {
      for_each_model(x, "normalisations", \(...) {
        describe_normalisations(..., stats = TRUE)
      })
    },
    methods = describe_normalisation_methods,
    headline = normalisation_headline,
    section = normalisation_section
  )
}

normalisations <- c(
  surprisal = "log probability",
  mean_surprisal = "log probability per token",
  penalised_log_probability = "length-penalised log probability",
  slor = "SLOR"
)

# Each text's mean response beside each of a model's scores, all of which rise with the
# text's probability.
normalised_points <- function(run) {
  data <- response_data(run)
  if (is.null(data) || part_noun(run) != "text") {
    return(NULL)
  }
  parts <- data$parts
  labels <- with_distinct_items(run$stimuli, run$design)[grouping_columns(run$design)]
  by_group(data$rows[!is.na(data$rows$response), ], "measure", function(rows) {
    means <- tapply(rows$response, rows$word_id, mean)[as.character(parts$word_id)]
    points <- lapply(intersect(names(normalisations), names(parts)), function(name) {
      sign <- if (endsWith(name, "surprisal")) -1 else 1
      cbind(
        parts["model"],
        scoring = factor(normalisations[[name]], normalisations),
        labels[parts$stimulus, , drop = FALSE],
        .score = sign * parts[[name]],
        .human = as.vector(means)
      )
    })
    stats::na.omit(stack_rows(points))
  })
}

normalisation_tables <- function(run) {
  points <- normalised_points(run)
  list(
    normalisations = by_group(points, c("model", "measure", "scoring"), function(rows) {
      if (nrow(rows) > 3) {
        ids <- grouping_ids(rows, as.list(grouping_columns(run$design)))
        cbind(clustered_correlation(rows$.score, rows$.human, ids), ceiling = NA)
      }
    })
  )
}

describe_normalisations <- function(name, tables, design, stats = FALSE) {
  paragraph(lapply(split_rows(tables$normalisations, "measure"), function(rows) {
    each <- paste(rows$scoring, "at", correlation_text(rows, stats), collapse = "; ")
    glue(
      "Over {counted(rows$n[1], 'text')}, people's {spoken(rows$measure[1])} correlated
      with these scores of {name}: {each}."
    )
  }))
}

describe_normalisation_methods <- function(analysis) {
  table <- analysis$tables$normalisations
  if (!is.null(table)) {
    paragraph(
      "The length-penalised log probability is divided by ((5 + tokens) / 6)^0.8",
      "(Lau et al., 2020).",
      if ("SLOR" %in% table$scoring) {
        glue(
          "SLOR is the log probability minus that of the words by their frequency
          alone, divided by the number of words."
        )
      },
      "Correlations are with each text's mean response, and have jackknife intervals."
    )
  }
}

normalisation_headline <- function(analysis) {
  table <- analysis$tables$normalisations
  response <- glue("r with people's {spoken(table$measure)}")
  claims <- correlation_rows(
    table,
    analysis$design,
    response,
    as.character(table$scoring)
  )
  if (is.null(claims)) {
    return(NULL)
  }
  first <- claims[claims$response == claims$response[1], ]
  best <- stack_rows(lapply(split_rows(first, "model"), \(x) {
    x[which.max(abs(x$estimate)), ]
  }))
  clauses <- shared_clauses(best, \(row) row$claim, function(who, text, rows) {
    glue("the {text} of {who}{in_brackets(size_range(rows))}")
  })
  measure <- sub("^r with people's ", "", first$response[1])
  headline(
    if (any(best$verdict == "reliable")) {
      glue("People's {measure} correlated most with {clauses}.")
    } else {
      glue("No score of a text correlated reliably with people's {measure}.")
    },
    claims,
    "normalisations",
    "People's mean response to each text, against each way of scoring it."
  )
}

normalisation_section <- function(parts) {
  section_if(
    parts$tables$normalisations,
    parts$figure(
      "normalisations",
      "Each text's mean response against each of a model's scores."
    ),
    parts$table(
      "normalisations",
      "Correlations with people under each normalisation",
      hide = "r.squared"
    )
  )
}

#' @rdname plot_choices
#' @export
plot_normalisations <- function(run) {
  run <- as_opened_run(run)
  points <- normalised_points(run)
  if (is.null(points)) {
    refuse("This run has no responses to whole texts.")
  }
  points$.series <- points$.model <- short_names(points$model)
  measures <- unique(points$measure)
  points$.row <- cell_labels(points, c(".model", if (length(measures) > 1) "measure"))
  plot <- ggplot2::ggplot(points, aes(.data$.score, .data$.human)) +
    model_points(points$.series, run$design, size = 1, alpha = 0.5) +
    ggplot2::geom_smooth(
      method = "lm",
      formula = y ~ x,
      se = FALSE,
      colour = "black",
      linewidth = 0.6
    ) +
    ggplot2::scale_x_continuous(n.breaks = 4) +
    ggplot2::facet_grid(.row ~ scoring, scales = "free", labeller = \(x) {
      lapply(x, wrap_labels, 18)
    }) +
    ggplot2::labs(
      x = glue("Score ({run$design$scoring$unit})"),
      y = if (length(measures) > 1) "Mean response" else capitalised(spoken(measures))
    ) +
    theme_psylm()
  sized(plot, text_width, 1.2 + 1.7 * nlevels(points$.row))
}
