# The critical region, which may be another in each condition, and its spillover.
critical_topic <- function() {
  list(
    title = "The critical region",
    question = "What happens in the critical region?",
    tables = list(critical_tests),
    figures = function(analysis) {
      if (!is.null(analysis$tables$critical_differences)) list(critical = plot_critical)
    },
    findings = \(x) for_each_model(x, "critical_effects", describe_critical),
    results = \(x) {
      for_each_model(x, "critical_effects", \(...) describe_critical(..., stats = TRUE))
    },
    methods = describe_critical_methods,
    headline = critical_headline,
    items = critical_items,
    section = critical_section
  )
}

critical_tests <- function(run) {
  scores <- run$regions
  design <- run$design
  if (is.null(scores[["region_role"]])) {
    return(NULL)
  }
  scores <- scores[nzchar(scores$region_role), ]
  scores$region <- factor(scores$region_role, sort(unique(scores$region_role)))
  response <- measure_column(design)
  plan <- function(rows) study_plan(design, rows, response)
  tables <- study_tables(run, scores, response, plan, "region")
  tables$differences <- region_differences(scores, design)
  with_prefix(tables, "critical_")
}

describe_critical <- function(name, tables, design, stats = FALSE) {
  tables <- part_tables(tables, "critical_")
  smallest <- design$analysis$smallest_surprisal
  in_region <- function(effects) {
    here <- part_tables(tables, part = effects[1, c(design$by, "region"), drop = FALSE])
    role <- as.character(effects$region[1])
    place <- if (role == "critical") "the critical region" else role
    on <- glue("surprisal in {place}")
    # The highest interaction is what such a design tests, so it comes first.
    here$effects <- effects[
      order(-lengths(strsplit(effects$term, ":", fixed = TRUE))),
    ]
    simple <- simple_effects(here$contrasts, design)
    simple <- simple[nzchar(simple$within) & !is.na(simple$estimate), ]
    c(
      if (stats || role == "critical") {
        lapply(split_rows(simple, "contrast"), function(claims) {
          glue(
            "In {place}, {describe_sizes(claims, paste(' for', claims$within), stats)}."
          )
        })
      },
      describe_tests(here, on, smallest, stats)
    )
  }
  unlist(lapply(split_rows(tables$effects, design$by), function(effects) {
    where <- if (length(design$by)) glue(", in {part_labels(effects, design$by)[1]}")
    each <- lapply(split_rows(effects, "region"), in_region)
    rest <- if (stats) lapply(each[-1], paragraph) else list(paragraph(each[-1]))
    c(opened_by(glue("For {name}{where}"), each[1]), unlist(rest))
  }))
}

describe_critical_methods <- function(analysis) {
  fits <- analysis$tables$critical_fits
  critical <- analysis$design$critical
  if (is.null(fits)) {
    return(NULL)
  }
  by_word <- isTRUE(critical)
  spillover <- length(unique(fits$region)) - 1
  named <- if (is.list(critical)) {
    and_list(glue(
      "{in_quotes(unlist(critical[[1]]))} where {spoken(names(critical))} was
      {in_quotes(names(critical[[1]]))}"
    ))
  } else if (by_word) {
    "one word of each text, with any punctuation that touched it"
  } else {
    in_quotes(critical)
  }
  unit <- if (by_word) "word" else "region"
  paragraph(
    glue("The critical region was {named}."),
    if (spillover == 1) {
      glue("Its spillover was the next {unit}, which was analysed apart.")
    } else if (spillover) {
      glue("Its spillover was the next {spillover} {unit}s, each analysed apart.")
    },
    describe_fits(fits, "surprisal there")
  )
}

critical_headline <- function(analysis) {
  design <- analysis$design
  tables <- part_tables(analysis$tables, "critical_", data.frame(region = "critical"))
  claims <- effect_rows(tables, design, "surprisal in the critical region", design$by)
  simple <- simple_effects(tables$contrasts, design)
  simple <- simple[nzchar(simple$within) & !is.na(simple$estimate), ]
  within <- claim_rows(
    simple,
    design,
    claims$response[1],
    glue("{contrast_words(simple$contrast)} for {simple$within}"),
    design$by
  )
  answer <- answer_effects(claims)
  few <- NROW(within) &&
    length(unique(within$claim)) <= 3 &&
    length(unique(simple$contrast)) == 1
  sizes <- if (few) {
    each <- paste(
      lapply(split_rows(within, "claim"), size_range),
      "for",
      unique(simple$within)
    )
    glue("There, {contrast_words(simple$contrast[1])} was {and_list(each)}.")
  }
  headline(
    c(answer[1], sizes, answer[-1]),
    stack_rows(list(claims, if (few) within)),
    "critical",
    "The effect on surprisal at the critical region, with 95% intervals."
  )
}

critical_items <- function(run) {
  scores <- run$regions
  if (!is.null(scores[["region_role"]])) {
    design <- run$design
    scores <- scores[scores$region_role == "critical", ]
    item_column(
      run,
      scores,
      measure_column(design),
      "critical region",
      score_unit(design),
      0
    )
  }
}

critical_section <- function(parts) {
  section_if(
    parts$tables$critical_effects,
    parts$figure(
      "critical",
      "Differences within items in the critical region and any spillover.",
      interval_phrase(parts$design)
    ),
    test_tables(parts, "critical_", "the critical region")
  )
}

#' @rdname plot_choices
#' @export
plot_critical <- function(run) {
  run <- as_opened_run(run)
  difference_plot(table_of(run, "critical_differences", critical_tests), run$design)
}
