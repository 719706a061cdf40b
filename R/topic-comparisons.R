# The study's further formulas: their mean differences, how those vary with the
# factors, and how often they hold.
comparison_topic <- function() {
  list(
    title = "Further comparisons",
    question = "What do the study's further comparisons show?",
    tables = list(comparison_tables),
    figures = function(analysis) {
      if (!is.null(analysis$tables$differentials)) {
        c(
          differentials = plot_differentials,
          residual_figure(analysis, "differential_")
        )
      }
    },
    findings = \(x) for_each_model(x, "differentials", describe_comparison_findings),
    results = \(x) for_each_model(x, "differentials", describe_comparison_results),
    methods = \(x) {
      paragraph(describe_fits(x$tables$differential_fits, "each comparison"))
    },
    headline = comparison_headline,
    items = comparison_items,
    section = comparison_section
  )
}

comparison_tables <- function(run) {
  comparisons <- run$comparisons
  if (is.null(comparisons)) {
    return(NULL)
  }
  design <- run$design
  tables <- study_tables(
    run,
    without_repeats(comparisons),
    "difference",
    function(rows) {
      planned <- Filter(\(x) is_planned_for(x, rows, design), design$contrasts)
      study_plan(
        design,
        rows,
        "difference",
        null = 0,
        contrasts = planned,
        adjust = "holm",
        cells = TRUE
      )
    }
  )
  between <- lapply(design$contrasts, between_parts, tables$planned, design)
  tables$planned <- stack_rows(c(list(tables$planned), between))
  cells <- c(analysis_keys(design, comparisons), design$factors)
  c(
    list(
      comparison_rates = outcome_rates(comparisons, design, cells),
      differentials = tables$cells
    ),
    with_prefix(tables[names(tables) != "cells"], "differential_")
  )
}

is_planned_for <- function(contrast, rows, design) {
  between <- unlist(contrast$between)
  identical(contrast$comparison, rows$comparison[1]) &&
    (is.null(between) || rows[[design$by]][1] %in% between)
}

# A contrast in one part of the study minus the same in another, by Welch's test.
between_parts <- function(contrast, planned, design) {
  between <- unlist(contrast$between)
  planned <- planned[planned$contrast == contrast$name, ]
  by_group(if (length(between)) planned, c("model", "comparison"), function(rows) {
    pair <- rows[match(between, rows[[design$by]]), ]
    variances <- pair$std.error^2
    df <- c(1, sum(variances)^2 / sum(variances^2 / pair$df))
    gap <- -diff(pair$estimate)
    test <- if (anyNA(df)) {
      no_test("one part has no standard error", gap)
    } else {
      new_test(gap, sqrt(sum(variances)), gap^2 / sum(variances), df, "Welch")
    }
    judge <- list(
      scale = score_scale(design, gap),
      smallest = design$analysis$smallest_surprisal
    )
    keys <- list(paste(between, collapse = " - "), contrast$name, "none")
    keys <- stats::setNames(keys, c(design$by, "contrast", "adjust"))
    claim_table(list(c(keys, claim_row(judge, test))))
  })
}

describe_comparison_findings <- function(name, tables, design) {
  smallest <- design$analysis$smallest_surprisal
  each <- lapply(split_rows(tables$differential_bias, "comparison"), function(claims) {
    subject <- glue("the mean of {in_quotes(claims$comparison[1])}")
    effects <- rows_like(
      tables$differential_effects,
      claims[1, "comparison", drop = FALSE]
    )
    if (nrow(claims) == 1) {
      c(
        describe_claim(claims, subject, smallest),
        describe_tests(list(effects = effects), "it", smallest)
      )
    } else {
      c(
        describe_over_parts(claims, subject, design$by, \(x) {
          signed_phrase(x, smallest)
        }),
        describe_part_tests(
          exact_list(list(effects = effects)),
          "it",
          smallest,
          design$by
        )
      )
    }
  })
  planned <- describe_comparison_contrasts(tables, design)
  unlist(lapply(c(each, list(planned)), \(text) opened_by(glue("For {name}"), text)))
}

describe_comparison_contrasts <- function(tables, design, stats = FALSE) {
  planned <- tables$differential_planned
  lapply(split_rows(planned, c("contrast", design$by)), function(claim) {
    where <- if (length(design$by)) {
      glue(" in {contrast_words(part_labels(claim, design$by))}")
    }
    subject <- glue("the planned contrast {in_quotes(claim$contrast)}{where}")
    describe_claim(claim, subject, design$analysis$smallest_surprisal, stats)
  })
}

describe_comparison_results <- function(name, tables, design) {
  smallest <- design$analysis$smallest_surprisal
  keys <- c("comparison", design$by)
  each <- lapply(split_rows(tables$differential_bias, keys), function(claim) {
    here <- part_tables(tables, "differential_", claim[keys])
    here$planned <- NULL
    where <- if (length(design$by)) glue(" in {part_labels(claim, design$by)}")
    subject <- glue("for {name}{where}, the mean of {in_quotes(claim$comparison)}")
    paragraph(
      describe_claim(claim, subject, smallest, stats = TRUE),
      describe_tests(here, "it", smallest, stats = TRUE)
    )
  })
  planned <- describe_comparison_contrasts(tables, design, stats = TRUE)
  c(unlist(each), opened_by(glue("For {name}"), planned))
}

comparison_headline <- function(analysis) {
  design <- analysis$design
  planned <- analysis$tables$differential_planned
  if (!is.null(planned)) {
    claims <- claim_rows(planned, design, "surprisal", planned$contrast, design$by)
    between <- grepl(" - ", claims$part, fixed = TRUE)
    claims$part <- contrast_words(claims$part)
    # A contrast between two parts is not answered by its test in each of them.
    answer <- lapply(split_rows(claims[between, ], "claim"), function(rows) {
      answer_claim(
        rows,
        glue("the contrast {in_quotes(rows$claim[1])} in {rows$part[1]}")
      )
    })
    others <- claims[!claims$claim %in% claims$claim[between], ]
    headline(c(answer, answer_effects(others)), claims)
  }
}

comparison_items <- function(run) {
  rows <- run$comparisons
  item_column(run, rows, "difference", rows$comparison, score_unit(run$design))
}

comparison_section <- function(parts) {
  design <- parts$design
  section_if(
    parts$tables$differentials,
    c(
      "Each comparison's difference is tested against zero.",
      if (design$kind == "predictions") {
        glue(
          "Chance for a prediction with several parts holds only if the conditions are
          exchangeable, so check that each of its margins is positive too."
        )
      }
    ),
    parts$figure("differentials", "Each comparison's mean.", interval_phrase(design)),
    parts$table(
      "differentials",
      "Comparisons: the mean in each condition",
      headers = distinct_header(parts)
    ),
    parts$table("comparison_rates", "Comparisons: how often each held"),
    test_tables(parts, "differential_", "comparisons")
  )
}

#' @rdname plot_choices
#' @export
plot_differentials <- function(run) {
  run <- as_opened_run(run)
  table <- plot_table(run, "differentials", comparison_tables)
  table$.series <- factor(table$comparison, unique(table$comparison))
  plot <- point_plot(table, "estimate") +
    reference_line(0) +
    ggplot2::labs(
      x = factor_title(run$design),
      y = score_title(run$design, "difference")
    )
  model_by_group(plot, scales = "free_y")
}
