# How often each model chose the study's option, or met its predictions.
outcome_topic <- function() {
  list(
    title = "Outcomes",
    question = "Which way did each trial go?",
    tables = list(outcome_summaries, outcome_tests),
    figures = function(analysis) {
      if (!is.null(analysis$tables$rates)) {
        choice <- is_choice(analysis$design)
        if (choice) list(choices = plot_choices) else list(accuracy = plot_accuracy)
      }
    },
    findings = \(analysis) for_each_model(analysis, "rates", describe_outcome_findings),
    results = \(analysis) for_each_model(analysis, "rates", describe_outcome_results),
    methods = describe_outcome_methods,
    headline = outcome_headline,
    items = outcome_items,
    section = outcome_section
  )
}

outcome_summaries <- function(run) {
  trials <- surprisal_trials(run)
  if (is.null(trials)) {
    return(NULL)
  }
  design <- run$design
  keys <- analysis_keys(design, trials)
  group <- design$analysis$group
  list(
    rates = outcome_rates(trials, design, c(keys, design$factors)),
    overall_rates = outcome_rates(trials, design, keys),
    group_rates = if (!is.null(group)) {
      grouped <- with_stimulus_columns(trials, run, group, identity)
      outcome_rates(grouped, design, c("model", group))
    }
  )
}

outcome_tests <- function(run) {
  design <- run$design
  study_tables(run, without_repeats(surprisal_trials(run)), "outcome", function(rows) {
    study_plan(design, rows, "outcome", null = chance_of(design, rows))
  })
}

share_name <- function(design) {
  if (is_choice(design)) paste("the share of", outcome_name(design)) else "accuracy"
}

# "chose passive over active in 16% of 384 trials"
outcome_phrase <- function(rates, design, digits = 0, noun = "trial") {
  did <- if (is_choice(design)) {
    glue("chose {design$choice$option} over {design$choice$over}")
  } else {
    "was correct"
  }
  rate <- percent(sum(rates$successes) / sum(rates$n), digits)
  glue("{did} in {rate} of {counted(sum(rates$n), noun)}")
}

# The rates of some cells: each one if they are few, and else their range.
cell_rates <- function(rates, labels) {
  ends <- c(which.min(rates$rate), which.max(rates$rate))
  if (nrow(rates) < 2) {
    NULL
  } else if (diff(rates$rate[ends]) == 0) {
    " (the same in each)"
  } else if (nrow(rates) <= max_listed_parts) {
    glue(" ({paste(paste0(labels, ': ', percent(rates$rate)), collapse = '; ')})")
  } else {
    ends <- paste(percent(rates$rate[ends]), "for", labels[ends])
    glue(" (from {ends[1]} to {ends[2]})")
  }
}

preferred_option <- function(design, first) {
  design$choice[[if (first) "option" else "over"]]
}

bias_phrase <- function(bias, design) {
  above <- isTRUE(bias$estimate > bias$null)
  chance <- glue("chance ({format(signif(bias$null, 3))}%)")
  smallest <- design$analysis$smallest_points
  if (is.na(bias$null)) {
    return("was not tested, as its chance rate is not known")
  }
  switch(
    bias$verdict,
    "reliable" = paste0(
      if (is_choice(design)) {
        paste("showed a reliable preference for", preferred_option(design, above))
      } else {
        glue("was reliably {if (above) 'above' else 'below'} {chance}")
      },
      if (isTRUE(bias$small)) glue(", but within {smallest} points of chance")
    ),
    "no evidence" = glue("did not differ reliably from {chance}"),
    "identical" = glue("was exactly at {chance}"),
    "no effect" = glue("was within {smallest} points of {chance}"),
    "not enough data" = glue(
      "needs more data, to tell {chance} from a rate {smallest} points away"
    ),
    verdict_phrase(bias, smallest)
  )
}

# The claim about the overall rate. Its estimate is a mean over cells, and so can
# differ from the share of all trials.
describe_bias <- function(tables, design, stats = FALSE) {
  bias <- tables$bias
  how <- c(
    if (nrow(tables$rates) > 1) "averaged over the conditions",
    if (any(tables$effects$kind == "slope")) "at the covariates' means",
    if (
      any(
        tables$rates[["distinct_n"]] != tables$rates$n |
          tables$rates[["distinct_rate"]] != tables$rates$rate
      )
    ) {
      glue(
        "with repeats counted once ({counted(sum(tables$rates$distinct_n), 'trial')})"
      )
    }
  )
  subject <- share_name(design)
  size <- claim_size(bias)
  if (is_choice(design) && bias$verdict == "reliable") {
    size <- paste(subject, "was", size)
    subject <- "it"
  }
  details <- c(if (!is.na(bias$conf.low)) size, if (stats) claim_test(bias))
  claim_sentence(
    toString(c(and_list(how), subject)),
    bias_phrase(bias, design),
    details
  )
}

# The overall rate and the factors' effects, for a study with or without parts.
describe_choices <- function(tables, design, stats) {
  on <- share_name(design)
  smallest <- design$analysis$smallest_points
  if (NROW(tables$bias) == 1) {
    c(describe_bias(tables, design, stats), describe_tests(tables, on, smallest, stats))
  } else if (NROW(tables$bias)) {
    c(
      describe_over_parts(tables$bias, on, design$by, \(x) bias_phrase(x, design)),
      describe_part_tests(tables, on, smallest, design$by)
    )
  }
}

part_keys <- function(design, table) intersect(c(design$by, "prediction"), names(table))

describe_outcome_findings <- function(name, tables, design) {
  rates <- tables$rates
  overall <- tables$overall_rates
  keys <- part_keys(design, rates)
  whole <- nrow(overall) == 1
  cells <- if (whole) {
    cell_rates(rates, cell_labels(rates, design$factors))
  } else {
    cell_rates(overall, part_labels(overall, keys))
  }
  on <- share_name(design)
  paragraph(
    # Experiments can differ widely, so only suites' trials are pooled.
    if (
      whole ||
        design$kind == "suites" ||
        !length(design$by) ||
        nrow(overall) > max_listed_parts
    ) {
      glue("{name} {outcome_phrase(rates, design)}{cells}.")
    } else {
      each <- glue(
        "{percent(overall$rate)} of {counted(overall$n, 'trial')} in
        {part_labels(overall, keys)}"
      )
      glue("For {name}, {on} was {and_list(each)}.")
    },
    if (whole) {
      describe_bias(tables, design)
    } else {
      describe_over_parts(tables$bias, on, keys, \(bias) bias_phrase(bias, design))
    },
    describe_ties(rates, design),
    describe_part_tests(tables, on, design$analysis$smallest_points, keys)
  )
}

describe_ties <- function(rates, design) {
  as <- if (is_choice(design)) design$choice$over else "incorrect"
  if (sum(rates$ties)) {
    glue("{counted(sum(rates$ties), 'trial')} tied, and counted as {as}.")
  }
}

describe_outcome_results <- function(name, tables, design) {
  overall <- tables$overall_rates
  keys <- part_keys(design, overall)
  paragraphs <- lapply(seq_len(nrow(overall)), function(row) {
    here <- part_tables(tables, part = overall[row, keys, drop = FALSE])
    where <- if (nrow(overall) > 1) glue("In {part_labels(overall, keys)[row]}, ")
    paragraph(
      glue("{where}{name} {outcome_phrase(here$rates, design, 1)}."),
      if (!is.null(here$bias)) describe_bias(here, design, stats = TRUE),
      describe_tests(here, share_name(design), design$analysis$smallest_points, TRUE)
    )
  })
  unlist(paragraphs)
}

describe_outcome_methods <- function(analysis) {
  design <- analysis$design
  tables <- analysis$tables
  if (is.null(tables$rates)) {
    return(NULL)
  }
  formulas <- unique(unlist(lapply(design$predictions, `[[`, "formula")))
  paragraph(
    if (is_choice(design) && length(formulas)) {
      with(
        design$choice,
        glue(
          "A model chose {option} when its score was below that of {over}; a tie counted
        as {over}."
        )
      )
    } else if (length(formulas)) {
      held <- if (length(formulas) == 1) formulas else "its prediction held"
      glue("A trial was correct when {held}; a tie counted as incorrect.")
    },
    if (anyNA(tables$rates$chance)) {
      glue(
        "Chance is known only for a single inequality or where the study states it, so
        other predictions were not tested against it."
      )
    },
    if (!is.null(tables$rates[["distinct_rate"]])) {
      "Repeated sentences count in the rates, but only once in tests and intervals."
    },
    describe_fits(tables$fits, "the outcomes")
  )
}

# Adds in how many ways of scoring each claim about `term` has the same conclusion.
with_other_scorings <- function(claims, term, analysis) {
  ways <- analysis$tables$sensitivity
  if (!NROW(claims) || is.null(ways)) {
    return(claims)
  }
  keys <- c("model", analysis$design$by, "term")
  own <- replace(claims, "term", term)
  claims$scoring_holds <- vapply(seq_len(nrow(own)), FUN.VALUE = "", function(i) {
    same <- rows_like(ways, own[i, keys])
    tried <- same$survives
    reversed <- sum(tried %in% FALSE & same$verdict == "reliable")
    held <- tried[!is.na(tried)]
    every <- if (length(held) == 2) "both" else paste("all", length(held))
    if (length(held) < 2) {
      ""
    } else if (reversed && own$verdict[i] == "reliable") {
      glue(
        "reverses in {reversed} of {length(held)}
        {if (anyNA(tried)) 'testable '}scorings"
      )
    } else {
      glue(
        "holds in {if (all(held)) every else paste(sum(held), 'of', length(held))}
        {if (anyNA(tried)) 'testable '}scorings"
      )
    }
  })
  claims
}

outcome_headline <- function(analysis) {
  design <- analysis$design
  tables <- analysis$tables
  keys <- c(design$by, "prediction")
  on <- share_name(design)
  bias <- with_other_scorings(tables$bias, "overall preference", analysis)
  tests <- list(
    effects = with_other_scorings(tables$effects, list(tables$effects$term), analysis),
    planned = with_other_scorings(
      tables$planned,
      list(tables$planned$contrast),
      analysis
    )
  )
  rates <- rate_rows(bias, design, on, keys)
  effects <- effect_rows(tests, design, on, keys)
  headline(
    c(
      if (design$kind == "suites") answer_suites(tables$overall_rates, design),
      answer_rates(rates, design),
      answer_effects(effects)
    ),
    stack_rows(list(rates, effects)),
    if (is_choice(design)) "choices" else "accuracy",
    paragraph(
      glue("{capitalised(on)} for each model, with 95% intervals."),
      if (!all(is.na(tables$rates$chance))) "Chance is dashed."
    )
  )
}

# Test suites are known by their accuracy over all trials.
answer_suites <- function(rates, design) {
  if (!NROW(rates) || n_groups(rates, design$by) < 2) {
    return(NULL)
  }
  each <- by_group(rates, "model", \(x) data.frame(rate = sum(x$successes) / sum(x$n)))
  each <- each[order(-each$rate), ]
  said <- paste(percent(each$rate), "for", model_names(each$model, design))
  if (nrow(each) > max_named_models) {
    glue("Over all suites, accuracy ran from {said[nrow(each)]} to {said[1]}.")
  } else {
    glue("Over all suites, accuracy was {and_list(said)}.")
  }
}

outcome_items <- function(run) {
  design <- run$design
  trials <- surprisal_trials(run)
  if (!is.null(trials)) {
    trials$.outcome <- ifelse(trials$tie %in% 1, 2L, trials$outcome)
    if (all(is.na(trials$difference))) {
      return(item_column(run, trials, "outcome", outcome_name(design)))
    }
    what <- if (is_choice(design)) {
      paste("preference for", design$choice$option)
    } else {
      "margin"
    }
    item_column(run, trials, "difference", what, score_unit(design), 1)
  }
}

outcome_section <- function(parts) {
  design <- parts$design
  tables <- parts$tables
  # The overall rate has one test and interval, in the table of the overall mean.
  tested <- length(design$factors) && !all(is.na(tables$rates$chance))
  section_if(
    tables$rates,
    parts$figure(
      "choices",
      "Choices by condition and model.",
      interval_phrase(design, TRUE)
    ),
    parts$figure(
      "accuracy",
      "Accuracy by condition. Chance is dashed where it is known.",
      interval_phrase(design, TRUE)
    ),
    parts$table(
      "rates",
      paste0(
        capitalised(outcome_name(design)),
        " by condition",
        if (tested) ", with unadjusted p against chance"
      ),
      hide = if (!tested) "p.value"
    ),
    parts$table(
      "group_rates",
      paste(capitalised(outcome_name(design)), "by", spoken(design$analysis$group))
    ),
    parts$table(
      "overall_rates",
      paste(capitalised(outcome_name(design)), "over all conditions"),
      hide = c("p.value", "conf.low", "conf.high"),
      folded = TRUE
    ),
    c(
      "The verdicts rest on differences between rates. The regression model is in log",
      "odds, where a test loses its power near 0% and 100%.",
      if (any(grepl("weak prior", tables$fits$note, fixed = TRUE))) {
        glue(
          "Where its method is bglmer or smoothed, the log odds of a cell at 0% or 100%
          come from a weak prior, so read their sign and not their size."
        )
      }
    ),
    test_tables(parts, "", outcome_name(design))
  )
}

#' Figures of a run
#'
#' Each gives a ggplot object to change or save. Intervals are 95% and allow for
#' the study's clusters. Colours stay distinct under colour blindness.
#'
#' * `plot_choices()`: the share of each option, by condition and model.
#' * `plot_accuracy()`: how often the predictions hold, against chance.
#' * `plot_differences()`: the mean surprisal difference behind those outcomes.
#' * `plot_regions()`: the surprisal profile over regions.
#' * `plot_region_differences()`, `plot_critical()`: the first factor's effect in each
#'   region, and in the critical one and its spillover.
#' * `plot_differentials()`: the study's further comparisons.
#' * `plot_swaps()`: accuracy with the target varied, and with it fixed.
#' * `plot_sensitivity()`: the choices under each way of scoring.
#' * `plot_tokenization()`: the share of words split into several tokens.
#' * `plot_humans()`: the human responses by condition.
#' * `plot_human_comparison()`: models and people, by condition.
#' * `plot_human_items()`: models and people, item by item.
#' * `plot_prompts()`: prompted choices, in each order and in both.
#' * `plot_prompt_fit()`: how close the prompted rates come to people's.
#' * `plot_wordings()`: each wording's preference, beside the direct probabilities.
#' * `plot_ratings()`: the ratings that the models gave.
#' * `plot_production()`: the codes of the replies that they wrote.
#' * `plot_cloze()`: their cloze probabilities against people's.
#' * `plot_reading_times()`: reading time by surprisal.
#' * `plot_gains()`, `plot_perplexity()`: each predictor's held-out gain, by itself and
#'   against its model's perplexity.
#' * `plot_shapes()`: people's response as a smooth of each predictor.
#' * `plot_normalisations()`: responses to whole texts against each of their scores.
#' * `plot_effects()`, `plot_item_effects()`: an experiment's effects on people and on
#'   the models, by region and by item.
#' * `plot_checkpoints()`: the rates of models named `name@@step...`, by step.
#'
#' @param run A run folder, a run, or the result of [analyse_run()].
#' @return A ggplot object.
#' @examples
#' run <- example_run()
#' plot_choices(run)
#' plot_regions(run) + ggplot2::theme(legend.position = "top")
#' @export
plot_choices <- function(run) {
  run <- as_opened_run(run)
  rates <- plot_table(run, "rates", outcome_summaries)
  rates$.panel <- panel_labels(rates, c(".model", ".group"))
  choice_bars(rates, run$design)
}

#' @rdname plot_choices
#' @export
plot_accuracy <- function(run) {
  run <- as_opened_run(run)
  rates <- plot_table(run, "rates", outcome_summaries)
  plot <- models_plot(rates, "rate", run$design)
  plot +
    chance_marks(rates) +
    published_marks(run, rates) +
    percent_axis() +
    ggplot2::labs(y = capitalised(outcome_name(run$design)))
}

# A dash for each model whose accuracy in a cell the study's paper gives.
published_marks <- function(run, rates) {
  design <- run$design
  published <- run$published
  cells <- c(design$by, design$factors)
  if (
    length(design$predictions) != 1 || !all(c(cells, "value") %in% names(published))
  ) {
    return(NULL)
  }
  published <- published[published$statistic == design$predictions[[1]]$name, ]
  marks <- rates[match_rows(published, rates, cells), ]
  shares <- as_numbers(sub("%$", "", published$value))
  marks$rate <- shares / ifelse(endsWith(published$value, "%"), 100, 1)
  marks$.panel <- marks$.group
  marks <- marks[!is.na(marks$.x) & !is.na(marks$rate), ]
  if (nrow(marks) && length(design$factors)) {
    label <- wrap_labels(glue("Published: {toString(unique(published$model))}"), 90)
    list(
      ggplot2::geom_point(
        aes(.data$.x, .data$rate, alpha = label),
        marks,
        inherit.aes = FALSE,
        shape = 95,
        size = 5
      ),
      ggplot2::scale_alpha_manual(NULL, values = 0.5),
      ggplot2::theme(
        legend.box = "vertical",
        legend.spacing.y = grid::unit(0, "pt"),
        legend.margin = ggplot2::margin()
      )
    )
  }
}

# One line if all cells have the same chance, and else a mark for each that has one.
chance_marks <- function(rates) {
  if (length(unique(rates$chance)) == 1) {
    return(reference_line(rates$chance))
  }
  ggplot2::geom_errorbar(
    aes(.data$.x, ymin = .data$chance, ymax = .data$chance),
    inherit.aes = FALSE,
    linetype = "dashed",
    colour = "grey45",
    na.rm = TRUE
  )
}
