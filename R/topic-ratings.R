# How the models rate each text when they are asked, on a scale or with yes and no.
rating_topic <- function() {
  list(
    title = "Ratings by the models",
    question = "How do the models rate the texts?",
    tables = list(rating_summaries, rating_tests),
    figures = \(x) if (!is.null(x$tables$rating_means)) list(ratings = plot_ratings),
    findings = \(x) for_each_wording(x, "rating_", "means", describe_ratings),
    results = function(analysis) {
      for_each_wording(analysis, "rating_", "means", \(...) {
        describe_ratings(..., stats = TRUE)
      })
    },
    methods = describe_rating_methods,
    headline = rating_headline,
    items = rating_items,
    section = rating_section
  )
}

rating_factors <- function(design) c(design$condition, design$factors)

rating_summaries <- function(run) {
  rows <- on_task(rated_texts(run), run)
  if (is.null(rows)) {
    return(NULL)
  }
  design <- run$design
  keys <- wording_keys(rows)
  groupings <- grouping_columns(design)
  scores <- run$scores
  if (!is.null(scores)) {
    at <- match_rows(rows, scores, c("model", "stimulus"))
    rows$.direct <- -scores[[measure_column(design)]][at]
  }
  rows$.human <- human_text_means(run)[rows$stimulus]
  rows <- with_distinct_items(rows, design)
  against <- c(.direct = "its own log probability", .human = "people's mean response")
  correlations <- lapply(intersect(names(against), names(rows)), function(name) {
    by_group(rows[!is.na(rows[[name]]), ], keys, function(own) {
      if (nrow(own) > 3) {
        ids <- grouping_ids(own, as.list(groupings))
        cbind(
          with = against[[name]],
          clustered_correlation(own$rating, own[[name]], ids),
          ceiling = NA
        )
      }
    })
  })
  cells <- c(keys, design$by, rating_factors(design))
  list(
    rating_means = within_item_means(
      rows,
      cells,
      rating_factors(design),
      groupings,
      "rating",
      response_scale("surprisal", rows$rating)
    ),
    rating_missing = by_group(with_several_wordings(run$ratings), keys, function(own) {
      data.frame(n = nrow(own), n_missing = sum(is.na(own$rating)))
    }),
    rating_correlations = stack_rows(correlations)
  )
}

# By stimulus, if people responded to single texts in one measure.
human_text_means <- function(run) {
  design <- run$design
  rows <- run$responses
  if (!is.null(rows) && is.null(rows[["region"]])) {
    rows <- rows[rows$measure == rows$measure[1], ]
    text <- rows$part_id
  } else {
    rows <- run_humans(run)
    keys <- intersect(c(design$by, "item", rating_factors(design)), names(rows))
    if (is.null(rows) || n_groups(run$stimuli, keys) < nrow(run$stimuli)) {
      return(NULL)
    }
    text <- match_rows(rows, run$stimuli, keys)
  }
  texts <- factor(text, seq_len(nrow(run$stimuli)))
  as.vector(tapply(rows$response, texts, mean, na.rm = TRUE))
}

rating_tests <- function(run) {
  design <- run$design
  rows <- on_task(rated_texts(run), run)
  if (is.null(rows) || !length(rating_factors(design))) {
    return(NULL)
  }
  tables <- study_tables(run, rows, "rating", function(own) {
    study_plan(
      design,
      own,
      "rating",
      scale = response_scale("surprisal", own$rating, tolerance = 1e-6),
      factors = rating_factors(design),
      # A choice's formula is about the difference between its options.
      formula = if (is.null(design$condition)) {
        own_formula(design$analysis$formula, "rating")
      },
      smallest = NULL
    )
  })
  with_prefix(tables, "rating_")
}

describe_ratings <- function(name, tables, design, stats = FALSE) {
  means <- tables$means
  keys <- c(design$by, rating_factors(design))
  ends <- c(which.min(means$mean), which.max(means$mean))
  each <- paste(number(means$mean), "for", cell_labels(means, keys, "its texts"))
  correlations <- tables$correlations[!is.na(tables$correlations$r), ]
  paragraph(
    if (nrow(means) <= max_listed_parts) {
      glue("The mean rating by {name} was {paste(each, collapse = '; ')}.")
    } else {
      glue("The mean rating by {name} ran from {each[ends[1]]} to {each[ends[2]]}.")
    },
    if (tables$missing$n_missing) {
      glue(
        "{count_text(tables$missing$n_missing)} of {counted(tables$missing$n, 'prompt')}
        got no clear answer, and were left out."
      )
    },
    if (length(design$by)) {
      describe_part_tests(tables, "its rating", NULL, design$by)
    } else {
      describe_tests(tables, "its rating", NULL, stats)
    },
    if (NROW(correlations)) {
      each <- paste(
        "with",
        correlations$with,
        "at",
        correlation_text(correlations, stats)
      )
      glue("Over texts, its rating correlated {paste(each, collapse = ', and ')}.")
    }
  )
}

describe_rating_methods <- function(analysis) {
  if (!is.null(analysis$ratings)) {
    paragraph(
      if (!all(is.na(analysis$ratings$outside))) {
        glue(
          "A rating is the expected value of the answers, each weighted by its share of
          the probability that fell on them."
        )
      },
      "Ratings were analysed as numbers.",
      describe_fits(analysis$tables$rating_fits, "the ratings")
    )
  }
}

rating_headline <- function(analysis) {
  design <- analysis$design
  tables <- part_tables(analysis$tables, "rating_")
  effects <- effect_rows(
    tables,
    design,
    "the models' ratings",
    c("prompt_name", design$by)
  )
  if (!is.null(effects)) {
    effects$scale <- "rating points"
  }
  table <- tables$correlations
  correlations <- correlation_rows(
    table,
    design,
    "r over texts",
    paste("rating against", table$with),
    "prompt_name"
  )
  headline(
    c(
      answer_effects(effects),
      lapply(split_rows(correlations, "claim"), function(rows) {
        with <- sub("^rating against ", "", rows$claim[1])
        answer_claim(rows, glue("the correlation of a model's rating with {with}"))
      })
    ),
    stack_rows(list(effects, correlations)),
    "ratings",
    paste("How each model rated the conditions.", within_phrase(tables$means, design)),
    leads = TRUE
  )
}

rating_items <- function(run) {
  rows <- rated_texts(run)
  if (is_choice(run$design)) {
    what <- with(run$design$choice, glue("rating, {option} minus {over}"))
    rows <- rating_differences(rows, run$design)
    item_column(run, rows, "difference", under_wording(what, rows))
  } else {
    item_column(run, rows, "rating", under_wording("rating", rows))
  }
}

rating_section <- function(parts) {
  section_if(
    parts$tables$rating_means,
    parts$figure(
      "ratings",
      "The models' mean ratings.",
      within_phrase(parts$tables$rating_means, parts$design)
    ),
    parts$table("rating_means", "The models' ratings by condition"),
    parts$table(
      "rating_correlations",
      "Correlations of the models' ratings, over texts",
      hide = "r.squared"
    ),
    test_tables(parts, "rating_", "ratings by the models", folded = TRUE)
  )
}

#' @rdname plot_choices
#' @export
plot_ratings <- function(run) {
  run <- as_opened_run(run)
  design <- run$design
  design$factors <- rating_factors(design)
  means <- with_plot_columns(table_of(run, "rating_means", rating_summaries), design)
  means <- with_within_bars(means)
  means$.x <- means$.cell
  means$.series <- means$.model
  means$.panel <- panel_labels(
    means,
    c(intersect("prompt_name", names(means)), ".group")
  )
  scales <- lapply(task_records(run, "rating"), \(record) range(unlist(record$values)))
  plot <- point_plot(means, "mean", design = design) +
    ggplot2::labs(x = factor_title(design), y = "Mean rating")
  if (length(unique(scales)) > 1) {
    return(in_panels(plot, across = 3, scales = "free_y"))
  }
  in_panels(plot + ggplot2::expand_limits(y = scales[[1]]), across = 3)
}
