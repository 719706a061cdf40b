# Whether a choice study's conclusions hold under other ways of scoring.
sensitivity_topic <- function() {
  list(
    title = "Sensitivity to scoring",
    question = "Do the conclusions survive other ways of scoring?",
    tables = list(variant_rates, variant_tests),
    figures = function(analysis) {
      if (!is.null(analysis$tables$sensitivity_rates)) {
        list(sensitivity = plot_sensitivity)
      }
    },
    findings = \(x) for_each_model(x, "sensitivity", describe_sensitivity),
    headline = sensitivity_headline,
    section = sensitivity_section
  )
}

variant_columns <- c("span", "measure", "pll")

variant_rates <- function(run) {
  design <- run$design
  cells <- c(analysis_keys(design, run$variants), variant_columns, design$factors)
  list(sensitivity_rates = outcome_rates(run$variants, design, cells))
}

# The main tests again under each way of scoring, and whether each conclusion is the
# one that the study's own way, which comes first, gave. Where either could not be
# tested, that is not known.
variant_tests <- function(run) {
  design <- run$design
  variants <- with_stimulus_columns(run$variants, run, model_columns(design))
  keys <- analysis_keys(design, variants)
  ways <- c(keys, variant_columns)
  table <- by_group(variants, ways, map = map_parallel, function(rows) {
    if (all(is.na(rows$outcome))) {
      return(NULL)
    }
    choice_conclusions(without_repeats(rows), design, mean(rows$outcome, na.rm = TRUE))
  })
  if (!is.null(table)) list(sensitivity = with_survival(table, keys))
}

choice_conclusions <- function(rows, design, rate = mean(rows$outcome, na.rm = TRUE)) {
  plan <- study_plan(design, rows, "outcome", null = 0.5, pairs = FALSE, fit = FALSE)
  cbind(rate = rate, conclusions(design, judge_design(rows, plan)))
}

with_survival <- function(table, keys) {
  own <- match_rows(table, table, c(keys, "term"))
  table$main <- own == seq_along(own)
  tested <- table$verdict != "not tested"
  same <- table$conclusion == table$conclusion[own]
  table$survives <- ifelse(tested & tested[own], same, NA)
  table
}

conclusions <- function(design, tests) {
  conclude <- function(claims, term, found) {
    if (!is.null(claims)) {
      verdict <- claims$verdict
      other <- ifelse(verdict == "not tested", verdict, "not reliable")
      data.frame(
        term = term,
        claims[c("estimate", "conf.low", "conf.high", "p.value", "verdict", "scale")],
        conclusion = ifelse(verdict == "reliable", found, other)
      )
    }
  }
  direction <- function(claims) {
    c("negative", "positive", "reliable")[ifelse(
      is.na(claims$estimate),
      3,
      1 + (claims$estimate > 0)
    )]
  }
  preferred <- preferred_option(design, isTRUE(tests$bias$estimate > 50))
  stack_rows(list(
    conclude(tests$bias, "overall preference", preferred),
    conclude(tests$effects, tests$effects$term, direction(tests$effects)),
    conclude(tests$planned, tests$planned$contrast, direction(tests$planned))
  ))
}

describe_sensitivity <- function(name, tables, design) {
  table <- tables$sensitivity
  ways <- n_groups(table, variant_columns)
  if (ways < 2) {
    return(NULL)
  }
  untested <- n_groups(table[table$verdict == "not tested", ], variant_columns)
  ends <- unique(percent(range(table$rate)))
  ran <- if (length(ends) == 1) {
    glue("stayed at {ends}")
  } else {
    glue("ran from {ends[1]} to {ends[2]}")
  }
  paragraph(
    glue("Under {ways} ways of scoring {name}, {share_name(design)} {ran}."),
    describe_changes(table, design),
    if (untested) glue("Under {untested} of the ways, some claims could not be tested.")
  )
}

describe_changes <- function(table, design) {
  label <- ifelse(
    !table$term %in%
      c("overall preference", vapply(design$contrasts, `[[`, "", "name")),
    glue("the effect of {gsub(':', ' by ', spoken(table$term), fixed = TRUE)}"),
    ifelse(
      table$term == "overall preference",
      "the overall preference",
      in_quotes(table$term)
    )
  )
  if (length(design$by)) {
    label <- glue("{label} in {part_labels(table, design$by)}")
  }
  reliable <- table$verdict == "reliable"
  own <- match_rows(table, table, c(design$by, "term"))
  reversed <- unique(label[table$survives %in% FALSE & reliable & reliable[own]])
  changed <- setdiff(label[table$survives %in% FALSE], reversed)
  c(
    if (length(reversed)) glue("The conclusion reversed for {and_list(reversed)}."),
    if (length(changed)) {
      glue("Whether the result was reliable changed for {and_list(changed)}.")
    } else if (!length(reversed) && any(table$survives & !table$main, na.rm = TRUE)) {
      "No conclusion changed."
    }
  )
}

variant_labels <- function(table) {
  pll <- ifelse(nzchar(table$pll), paste0(", ", table$pll, " PLL"), "")
  paste0(table$measure, ", text ", table$span, pll)
}

sensitivity_headline <- function(analysis) {
  table <- analysis$tables$sensitivity
  if (!all(is.na(table$survives[!as.logical(table$main)]))) {
    models <- model_names(table$model, analysis$design)
    changed <- models[table$survives %in% FALSE]
    answer <- if (length(changed)) {
      glue(
        "Other ways of scoring changed a conclusion for {some_models(changed, models)}."
      )
    } else {
      "Other ways of scoring changed no conclusion."
    }
    headline(answer, NULL)
  }
}

sensitivity_section <- function(parts) {
  table <- parts$tables$sensitivity
  section_if(
    table,
    c(
      "A choice can be scored by the mean or the sum of the tokens' surprisals.",
      if (length(unique(table$span)) > 1) {
        glue(
          "It can also be scored on the text given its context, on both as one string,
          or, if the context ends a sentence, on the text alone."
        )
      },
      "A conclusion survives if a variant gives the same one as the study's own way",
      "of scoring, which is listed first. Variants that cost a masked model further",
      "passes run with --all-variants."
    ),
    parts$figure(
      "sensitivity",
      "Choices under each way of scoring.",
      interval_phrase(parts$design)
    ),
    table_block(
      sensitivity_overview(table),
      "Conclusions under each way of scoring; a cross marks one that changed"
    ),
    parts$table("sensitivity", "The tests under each way of scoring", folded = TRUE),
    parts$table("sensitivity_rates", "Rates under each way of scoring", folded = TRUE)
  )
}

conclusion_overview <- function(table) {
  keys <- names(table)[seq_len(match("rate", names(table)))]
  rows <- unique(table[keys])
  terms <- lapply(split(table, factor(table$term, unique(table$term))), function(one) {
    marked <- paste0(ifelse(one$survives %in% FALSE, "\u2717 ", ""), one$conclusion)
    marked[match_rows(rows, one, keys)]
  })
  plain_frame(c(rows, terms))
}

sensitivity_overview <- function(table) {
  table$span <- variant_labels(table)
  names(table)[names(table) == "span"] <- "scoring"
  conclusion_overview(table[setdiff(names(table), variant_columns)])
}

#' @rdname plot_choices
#' @export
plot_sensitivity <- function(run) {
  run <- as_opened_run(run)
  rates <- plot_table(run, "sensitivity_rates", variant_rates)
  variants <- variant_labels(rates)
  rates$.x <- factor(variants, rev(unique(variants)))
  rates$.series <- rates$.cell
  rates$.panel <- panel_labels(rates, c(".model", ".group"))
  plot <- point_plot(rates, "rate") +
    reference_line(0.5) +
    percent_axis() +
    ggplot2::coord_flip() +
    ggplot2::facet_grid(
      .panel ~ .,
      scales = "free_y",
      space = "free_y",
      labeller = \(x) lapply(x, wrap_labels, 14)
    ) +
    ggplot2::labs(x = NULL, y = capitalised(outcome_name(run$design))) +
    theme_psylm() +
    ggplot2::theme(strip.text.y = ggplot2::element_text(angle = 0))
  lines <- max(group_ids(rates, c(".panel", ".x")))
  sized(plot, text_width, 1.3 + lines * max(0.25, 0.09 * nlevels(rates$.cell)))
}
