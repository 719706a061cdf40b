# What the models answer when they are asked to choose, in both orders.
prompt_topic <- function() {
  list(
    title = "Prompting",
    question = "What do the models choose when they are asked?",
    tables = list(prompt_summaries, prompt_tests, log_odds_tests),
    figures = function(analysis) {
      tables <- analysis$tables
      c(
        if (!is.null(on_task(tables$prompt_rates, analysis))) {
          list(prompts = plot_prompts)
        },
        if (!all(is.na(tables$prompt_human_comparison$rmse))) {
          list(prompt_fit = plot_prompt_fit)
        }
      )
    },
    findings = \(analysis) describe_prompting(analysis, stats = FALSE),
    results = \(analysis) describe_prompting(analysis, stats = TRUE),
    methods = describe_prompt_methods,
    headline = prompt_headline,
    items = prompt_items,
    section = prompt_section
  )
}

prompt_summaries <- function(run) {
  trials <- prompt_trials(run)
  tables_by_group(trials, setdiff(wording_keys(trials), "model"), function(rows) {
    wording_summaries(rows, run)
  })
}

wording_summaries <- function(trials, run) {
  design <- run$design
  cells <- c("model", design$by, design$factors)
  rates <- outcome_rates(trials, design, cells)
  humans <- run_humans(run)
  done <- on_task(trials, run)
  c(
    list(
      prompt_rates = rates,
      prompt_rates_by_order = outcome_rates(trials, design, c(cells, "order")),
      prompt_position = by_group(trials, "model", \(rows) position_bias(rows, design)),
      prompt_agreement = by_group(trials, "model", function(rows) {
        method_agreement(rows, surprisal_trials(run), design)
      })
    ),
    if (!is.null(humans) && !is.null(done)) {
      c(
        with_prefix(
          compare_with_people(done, humans, design)["human_comparison"],
          "prompt_"
        ),
        anova_against_humans(
          rates[rates$model %in% done$model, ],
          human_rates(humans, design),
          design
        )
      )
    }
  )
}

# The one-way ANOVA of Li, Cong and Francis (2025), on the conditions' rates.
anova_against_humans <- function(rates, humans, design) {
  if (nrow(humans) < 2 || humans$scale[1] != "proportion") {
    return(NULL)
  }
  sources <- make.unique(c("humans", as.character(unique(rates$model))))
  data <- data.frame(
    source = factor(
      c(rep(1, nrow(humans)), 1 + match(rates$model, unique(rates$model))),
      labels = sources
    ),
    rate = c(humans$mean, rates$rate)
  )
  fit <- fit_surprisal(data, rate ~ source)
  pairs <- contrast_conditions(fit, "source")[seq_along(sources[-1]), ]
  list(
    prompt_anova = test_effects(fit),
    prompt_post_hoc = cbind(
      model = sources[-1],
      contrast = "humans - model",
      pairs[setdiff(names(pairs), c("contrast", "within"))]
    )
  )
}

# The order is controlled for, and is no claim of its own.
prompt_tests <- function(run) {
  design <- run$design
  trials <- on_task(prompt_trials(run), run)
  tables <- study_tables(run, trials, "outcome", function(rows) {
    plan <- study_plan(design, rows, "outcome", null = 0.5)
    plan$covariates <- c(plan$covariates, "order")
    if (!is.null(plan$formula)) {
      plan$formula[[3]] <- call("+", plan$formula[[3]], quote(order))
    }
    plan
  })
  tables$effects <- tables$effects[tables$effects$term != "order", ]
  with_prefix(tables, "prompt_")
}

log_odds_tests <- function(run) {
  design <- run$design
  trials <- over_both_orders(on_task(prompt_trials(run), run), design)
  if (is.null(trials)) {
    return(NULL)
  }
  tables <- study_tables(run, trials, "difference", function(rows) {
    scale <- response_scale("surprisal", 1, design$scoring$unit, score_tolerance)
    study_plan(design, rows, "difference", null = 0, scale = scale, smallest = NULL)
  })
  cells <- c(analysis_keys(design, trials), design$factors)
  tables$means <- summarise_means(trials, cells, grouping_columns(design))
  with_prefix(tables, "prompt_odds_")
}

# With several wordings, the findings leave it to the comparison between them.
describe_prompting <- function(analysis, stats) {
  position <- analysis$tables$prompt_position
  compared <- !is.null(position[["prompt_name"]]) &&
    !is.null(analysis$tables$wording_rates)
  if (is.null(position) || compared && !stats) {
    return(NULL)
  }
  analysis$tables$prompt_position <- on_task(position, analysis)
  for_each_wording(analysis, "prompt_", "position", \(...) {
    describe_prompts(..., stats = stats)
  })
}

describe_log_odds <- function(tables, design, stats) {
  tables <- part_tables(tables, "odds_")
  subject <- glue("averaged over both orders, its log odds for {design$choice$option}")
  if (NROW(tables$bias) == 1) {
    c(
      describe_claim(tables$bias, subject, NULL, stats),
      describe_tests(tables, "the log odds", NULL, stats)
    )
  } else if (NROW(tables$bias)) {
    c(
      describe_over_parts(tables$bias, subject, design$by, \(x) signed_phrase(x, NULL)),
      describe_part_tests(tables, "the log odds", NULL, design$by)
    )
  }
}

describe_prompts <- function(name, tables, design, stats = FALSE) {
  position <- tables$position
  option <- design$choice$option
  unclear <- if (position$n_missing) {
    glue("{counted(position$n_missing, 'prompt')} got no clear answer.")
  }
  if (!isTRUE(position$first_rate >= 0)) {
    return(paragraph(
      glue("When prompted, {name} answered no item in both orders."),
      unclear
    ))
  }
  opening <- glue("When prompted in both orders, {name} showed {position$pattern}")
  if (position$first_rate %in% 0:1) {
    return(paragraph(
      glue(
        "{opening}, so its answers show no preference and no effect of any condition."
      ),
      unclear,
      describe_log_odds(tables, design, stats)
    ))
  }
  agreement <- tables$agreement
  paired <- if (position$n_missing) " whose other order was answered too"
  paragraph(
    glue(
      "{opening}: it chose the first in {percent(position$first_rate)} of
      prompts{paired}{if (stats && !is.na(position$first.p.value))
      paste0(', ', p_claim(position$first.p.value))}. It kept its choice across orders
      for {percent(position$consistency)} of pairs of prompts. With {option} first, it
      chose {option} in {percent(position$option_first_rate)}."
    ),
    unclear,
    describe_choices(tables, design, stats),
    describe_log_odds(tables, design, stats),
    describe_rmse_to_people(tables$human_comparison),
    if (!is.null(agreement)) {
      glue(
        "Its answers agreed with its surprisals in {percent(agreement$rate)} of
        prompts{if (!is.na(agreement$kappa))
        paste0(' (kappa = ', proportion(agreement$kappa), ')')}."
      )
    }
  )
}

describe_prompt_methods <- function(run) {
  paragraph(
    describe_fits(run$tables$prompt_fits, "the answers"),
    describe_fits(run$tables$prompt_odds_fits, "the log odds over both orders")
  )
}

# With several wordings, the comparison between them has the headline.
prompt_headline <- function(analysis) {
  design <- analysis$design
  tables <- part_tables(analysis$tables, "prompt_")
  if (
    is.null(tables$bias) ||
      !is.null(tables$bias[["prompt_name"]]) && !is.null(analysis$tables$wording_rates)
  ) {
    return(NULL)
  }
  keys <- c("prompt_name", design$by)
  on <- glue("prompted {outcome_name(design)}")
  rates <- rate_rows(tables$bias, design, on, keys)
  position <- tables$position[
    match_rows(tables$bias, tables$position, wording_keys(tables$bias)),
  ]
  blind <- position$first_rate %in% 0:1
  rates$finding[blind] <- by_position
  rates[blind, c("conf.low", "conf.high")] <- NA_real_
  scored <- !is.null(analysis$tables$bias)
  effects <- if (!scored) effect_rows(tables, design, on, keys)
  headline(
    c(answer_rates(rates, design, "When asked,"), answer_effects(effects)),
    stack_rows(list(rates, effects)),
    "prompts",
    "What the models chose when asked, in each order, with 95% intervals.",
    leads = TRUE
  )
}

prompt_items <- function(run) {
  design <- run$design
  asked <- prompt_trials(run)
  odds <- if (!is.null(asked)) over_both_orders(asked, design)
  said <- asked[!asked$model %in% odds$model, ]
  option <- design$choice$option
  c(
    item_column(
      run,
      odds,
      "difference",
      under_wording(glue("prompted log odds for {option}"), odds),
      design$scoring$unit
    ),
    item_column(
      run,
      said,
      "outcome",
      under_wording(glue("prompted share of {option}"), said)
    )
  )
}

prompt_section <- function(parts) {
  option <- parts$design$choice$option
  position <- parts$tables$prompt_position
  # Answers that go by position alone leave nothing to test.
  not_by_position <- function(table) {
    own <- match_rows(table, position, wording_keys(position))
    table[!position$first_rate[own] %in% 0:1, ]
  }
  section_if(
    parts$tables$prompt_position,
    c(
      "Each item was put in both orders, to tell a preference for an option from one",
      "for a position. Consistency is the share of items that got the same option",
      "both times. A local model's answer is the likelier of the two answers.",
      "Its log odds, averaged over both orders, can show a preference that a position",
      "bias hides."
    ),
    parts$figure("prompts", "Prompted choices.", interval_phrase(parts$design)),
    parts$table(
      "prompt_position",
      "Preference and position",
      # The rate has one interval, which is in the table of the mean over conditions.
      hide = c("conf.low", "conf.high"),
      headers = c(
        rate = paste("Chose", option),
        option_first_rate = sprintf("Chose %s if it is always first", option)
      )
    ),
    test_tables(parts, "prompt_", "prompted choices", TRUE, not_by_position),
    parts$table(
      "prompt_odds_means",
      glue("Log odds for {option} over both orders, in {parts$design$scoring$unit}")
    ),
    test_tables(parts, "prompt_odds_", "prompted log odds", folded = TRUE),
    parts$table(
      "prompt_agreement",
      "Agreement with the model's own surprisals, item by item"
    ),
    parts$figure(
      "prompt_fit",
      "Prompted rates against people's; the flat line's RMSE is dashed.",
      "A constant rate has no r."
    ),
    parts$table("prompt_human_comparison", "Prompted rates against people's"),
    parts$table(
      "prompt_anova",
      "ANOVA of the conditions' rates, models and people",
      folded = TRUE
    ),
    parts$table(
      "prompt_post_hoc",
      "Post-hoc tests of people's rate minus each model's",
      hide = "contrast",
      folded = TRUE
    ),
    parts$table("prompt_rates", "Prompted rates by condition", folded = TRUE),
    parts$table("prompt_rates_by_order", "Rates by condition and order", folded = TRUE)
  )
}

#' @rdname plot_choices
#' @export
plot_prompts <- function(run) {
  run <- as_opened_run(run)
  rates <- plot_table(run, "prompt_rates_by_order", prompt_summaries)
  pooled <- plot_table(run, "prompt_rates", prompt_summaries)
  pooled$order <- "both orders"
  rates$order <- as.character(rates$order)
  rates <- on_task(stack_rows(list(pooled, rates)), run)
  if (is.null(rates)) {
    refuse("No model of this run did the task.")
  }
  rates$.series <- factor(rates$order, unique(rates$order))
  rates$.panel <- panel_labels(
    rates,
    c(".model", intersect("prompt_name", names(rates)), ".group")
  )
  in_panels(
    point_plot(rates, "rate") +
      reference_line(0.5) +
      percent_axis() +
      ggplot2::labs(
        x = factor_title(run$design),
        y = capitalised(outcome_name(run$design))
      )
  )
}

#' @rdname plot_choices
#' @export
plot_prompt_fit <- function(run) {
  run <- as_opened_run(run)
  fit <- table_of(run, "prompt_human_comparison", prompt_summaries)
  fit <- fit[fit$level == "conditions", ]
  measures <- c(r = "r", r.squared = "R\u00b2", mse = "MSE", rmse = "RMSE")
  fit$.model <- short_names(as.character(fit$model))
  models <- cell_labels(fit, c(".model", intersect("prompt_name", names(fit))))
  table <- stack_rows(lapply(names(measures), function(name) {
    data.frame(
      .x = factor(models, rev(levels(models))),
      .series = fit$.model,
      .panel = factor(measures[[name]], measures),
      value = fit[[name]],
      conf.low = fit[[paste0(name, ".low")]] %||% NA_real_,
      conf.high = fit[[paste0(name, ".high")]] %||% NA_real_
    )
  }))
  # A constant rate has no r.
  table <- droplevels(table[table$.panel %in% table$.panel[!is.na(table$value)], ])
  baseline <- data.frame(
    .panel = factor("RMSE", levels(table$.panel)),
    at = fit$baseline_rmse[1]
  )
  plot <- point_plot(table, "value", design = run$design) +
    ggplot2::guides(colour = "none", shape = "none") +
    ggplot2::geom_hline(
      aes(yintercept = .data$at),
      baseline,
      linetype = "dashed",
      na.rm = TRUE
    ) +
    ggplot2::geom_blank(aes(y = 0)) +
    ggplot2::geom_blank(aes(y = 1)) +
    ggplot2::scale_y_continuous(breaks = c(-1, 0, 0.5, 1), labels = format) +
    ggplot2::scale_x_discrete(labels = \(x) wrap_labels(x, 28)) +
    ggplot2::coord_flip() +
    ggplot2::facet_grid(. ~ .panel, scales = "free_x") +
    ggplot2::labs(x = NULL, y = "Against the human rates") +
    theme_psylm() +
    ggplot2::theme(panel.spacing.x = grid::unit(1, "lines"))
  sized(plot, text_width, 1.1 + 0.3 * nlevels(models))
}
