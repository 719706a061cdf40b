# The surprisal difference behind each outcome.
difference_topic <- function() {
  list(
    title = "Surprisal differences",
    question = "How strong was each preference?",
    tables = list(difference_summaries, difference_tests),
    figures = function(analysis) {
      if (!is.null(analysis$tables$mean_differences)) {
        c(differences = plot_differences, residual_figure(analysis, "difference_"))
      }
    },
    findings = \(x) {
      for_each_model(x, "difference_effects", describe_difference_findings)
    },
    results = \(x) for_each_model(x, "difference_fits", describe_difference_results),
    methods = describe_difference_methods,
    headline = difference_headline,
    section = difference_section
  )
}

difference_summaries <- function(run) {
  trials <- without_repeats(surprisal_trials(run))
  design <- run$design
  if (!all(is.na(trials$difference))) {
    cells <- c(analysis_keys(design, trials), design$factors)
    list(mean_differences = summarise_means(trials, cells, grouping_columns(design)))
  }
}

difference_tests <- function(run) {
  design <- run$design
  trials <- without_repeats(surprisal_trials(run))
  tables <- study_tables(run, trials, "difference", function(rows) {
    # The margin of a prediction with several parts is below 0 by chance alone.
    null <- if (identical(chance_of(design, rows), 0.5)) 0
    study_plan(design, rows, "difference", null = null)
  })
  with_prefix(tables, "difference_")
}

difference_name <- function(design) {
  if (is_choice(design)) "the surprisal difference" else "the margin"
}

difference_meaning <- function(design) {
  if (is_choice(design)) {
    glue("{design$choice$over} minus {design$choice$option}")
  } else {
    "by how much a prediction held, and negative where it failed"
  }
}

describe_difference_findings <- function(name, tables, design) {
  tables <- part_tables(tables, "difference_")
  tables$planned <- NULL
  on <- glue("{difference_name(design)} of {name}")
  keys <- part_keys(design, tables$effects)
  paragraph(describe_part_tests(tables, on, design$analysis$smallest_surprisal, keys))
}

describe_difference_results <- function(name, tables, design) {
  fits <- tables$difference_fits
  keys <- part_keys(design, fits)
  smallest <- design$analysis$smallest_surprisal
  on <- difference_name(design)
  paragraphs <- lapply(seq_len(nrow(fits)), function(row) {
    here <- part_tables(tables, "difference_", fits[row, keys, drop = FALSE])
    where <- if (nrow(fits) > 1) glue(" in {part_labels(fits, keys)[row]}")
    tests <- describe_tests(here, on, smallest, stats = TRUE)
    if (!is.null(here$bias)) {
      subject <- glue("for {name}{where}, the mean of {on}")
      paragraph(describe_claim(here$bias, subject, smallest, stats = TRUE), tests)
    } else if (length(tests)) {
      opened_by(glue("For {name}{where}"), tests)
    }
  })
  # Parts without factors have a sentence each, and share paragraphs.
  each <- if (length(design$factors)) 1 else max_listed_parts
  unlist(
    lapply(split(paragraphs, (seq_along(paragraphs) - 1) %/% each), paragraph),
    use.names = FALSE
  )
}

describe_difference_methods <- function(analysis) {
  design <- analysis$design
  fits <- analysis$tables$difference_fits
  if (!is.null(fits)) {
    name <- difference_name(design)
    paragraph(
      glue("{capitalised(name)} is {difference_meaning(design)}."),
      describe_fits(fits, name)
    )
  }
}

# In a study of several parts, these would double a table that is long already.
difference_headline <- function(analysis) {
  design <- analysis$design
  effects <- analysis$tables$difference_effects
  if (!is.null(effects) && n_groups(effects, part_keys(design, effects)) == 1) {
    claims <- effect_rows(list(effects = effects), design, difference_name(design))
    headline(if (is.null(analysis$tables$bias)) answer_effects(claims), claims)
  }
}

difference_section <- function(parts) {
  design <- parts$design
  name <- difference_name(design)
  section_if(
    parts$tables$mean_differences,
    c(
      glue("{capitalised(name)} is {difference_meaning(design)}."),
      if (is_choice(design)) glue("Positive values favour {design$choice$option}."),
      "It shows effects that a ceiling hides in the outcomes."
    ),
    parts$figure(
      "differences",
      glue("{capitalised(name)} by condition."),
      interval_phrase(design, TRUE)
    ),
    parts$table(
      "mean_differences",
      "Mean differences",
      folded = TRUE,
      headers = distinct_header(parts)
    ),
    test_tables(parts, "difference_", name, folded = TRUE)
  )
}

#' @rdname plot_choices
#' @export
plot_differences <- function(run) {
  run <- as_opened_run(run)
  design <- run$design
  means <- plot_table(run, "mean_differences", difference_summaries)
  what <- if (is_choice(design)) difference_meaning(design) else "margin"
  models_plot(means, "mean", design) +
    reference_line(0) +
    ggplot2::labs(y = sub(" (", "\n(", score_title(design, what), fixed = TRUE))
}
