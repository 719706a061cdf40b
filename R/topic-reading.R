# Whether surprisal predicts the time that people take on each word.
reading_topic <- function() {
  list(
    title = "The cost of surprisal",
    question = "Does surprisal predict people's responses to words?",
    tables = list(reading_tests, reading_bins),
    figures = function(analysis) {
      if (!is.null(analysis$tables$reading_bins)) {
        c(reading_times = plot_reading_times, residual_figure(analysis, "reading_"))
      }
    },
    findings = function(analysis) {
      # With more to compare, the gains of the predictors are the findings.
      settings <- analysis$design$responses
      if (length(settings$measures) == 1 && !length(settings[["predictors"]])) {
        describe_readings(analysis)
      }
    },
    results = \(analysis) describe_readings(analysis, stats = TRUE),
    methods = describe_reading_methods,
    headline = reading_headline,
    section = reading_section
  )
}

reading_labels <- c("participant", "item", "word_type", "word_id")

# The tables that `f` gives for each model's rows in each measure. All models get the
# same rows, so that their fits can be compared. An experiment, or a study with a
# baseline of its own, is fitted only if it has a formula.
reading_tables <- function(run, f) {
  design <- run$design
  other <- length(design$factors) || !is.null(design$responses[["baseline"]])
  own <- !is.null(design$analysis$formula) && is.null(effect_formula(design))
  if (design$kind != "reading times" || other && !own) {
    return(NULL)
  }
  data <- response_data(run)
  measures <- measures_of(data$settings)
  models <- stats::setNames(nm = unique(as.character(data$parts$model)))
  needed <- if (is.null(design$analysis$formula)) reading_terms(data$settings)
  needed <- unique(c("time", "surprisal", needed, model_columns(design)))
  cases <- lapply(measures, function(measure) {
    each <- lapply(models, \(model) predictor_rows(data, model, measure$name))
    complete <- lapply(each, \(rows) stats::complete.cases(rows[needed]))
    scored <- vapply(complete, sum, 0) >= 3
    common <- Reduce(`&`, complete[scored])
    # A linear model does not suit a measure of 0 and 1, such as skipping.
    varied <- !all(each[[1]]$time %in% c(0, 1, NA))
    lapply(if (sum(common) >= 3 && varied) models[scored], function(model) {
      keys <- list(model = factor(model, models), measure = measure$name)
      list(
        rows = each[[model]][common, ],
        measure = measure,
        keys = keys[seq_len(min(length(measures), 2))]
      )
    })
  })
  stack_tables(map_parallel(unlist(unname(cases), recursive = FALSE), function(case) {
    lapply(f(case$rows, case$measure), with_keys, case$keys)
  }))
}

reading_terms <- function(settings) {
  c(control_columns(settings), with_lags("surprisal", settings))
}

# Readers and texts differ in how surprisal affects them. A reader who is sensitive at
# one lag is so at the others too, which the slope of the lags' sum allows for.
reading_formula <- function(rows, design, measure) {
  settings <- exact_list(design$responses)
  response <- response_call(measure)
  own <- own_formula(design$analysis$formula, response)
  if (!is.null(own)) {
    return(own)
  }
  fixed <- c(reading_terms(settings), design$analysis$covariates)
  units <- as.list(intersect(reading_labels, names(rows)))
  units <- estimable_groupings(rows, units, character())
  slopes <- c(with_lags("surprisal", settings), if (settings$spillover) "surprisal_sum")
  build_formula(
    response,
    c(
      as.list(varied_columns(rows, fixed)),
      lapply(units, random_intercept),
      random_slopes(rows, intersect(units, list("participant")), slopes),
      random_slopes(rows, intersect(units, list("item")), "surprisal")
    )
  )
}

is_surprisal_term <- function(term) {
  any(is_surprisal(all.vars(term)))
}

reading_tests <- function(run) {
  tables <- reading_tables(run, function(rows, measure) {
    fit <- fit_surprisal(rows, reading_formula(rows, run$design, measure))
    settings <- exact_list(c(run$design$responses, measure))
    c(reading_claims(fit, settings), fit_tables(fit))
  })
  with_prefix(tables, "reading_")
}

reading_claims <- function(fit, settings) {
  space <- term_space(fit)
  involved <- vapply(formula_terms(fit$aliased)$fixed, is_surprisal_term, NA)
  terms <- space_terms(space)[involved]
  weights <- Filter(length, lapply(terms, term_hypothesis, space = space))
  judge <- list(tester = fit_tester(fit), scale = response_scale("surprisal"))
  joint <- test_of(judge, do.call(rbind, weights))
  gain <- likelihood_gain(fit)
  labels <- vapply(terms, `[[`, "", "label")
  # A bit has one cost only if surprisal is linear. With interactions, it is the mean.
  plain <- labels %in% with_lags("surprisal", settings)
  linear <- !any(grepl("\\([^:]*surprisal", labels))
  list(
    gain = data.frame(
      n = nrow(fit$rows),
      log_likelihood_gain = gain,
      gain_per_1000 = 1000 * gain / nrow(fit$rows),
      statistic = joint$f,
      joint[c("df", "df.residual", "p.value")],
      verdict = verdict_of(judge, joint, joint$p.value, NA),
      note = joint$note
    ),
    slopes = if (
      linear && any(plain) && length(weights) == length(terms) && is_fitted(fit)
    ) {
      weights <- stats::setNames(weights, labels)[plain]
      if (length(weights) > 1) {
        weights$total <- Reduce(`+`, weights)
      }
      reading_slopes(judge, weights, mean(fit$rows$time), settings)
    }
  )
}

# Slopes in the unit of the times. One on their logarithm is given at their mean.
reading_slopes <- function(judge, weights, mean_time, settings) {
  in_unit <- function(x) if (settings$log) expm1(x) * mean_time else x
  judge$smallest <- settings$smallest
  judge$scale$unit <- settings$unit %||% "response"
  rows <- lapply(names(weights), function(term) {
    test <- test_of(judge, weights[[term]])
    percent <- if (settings$log) 100 * expm1(test$estimate) else NA_real_
    bounds <- test$bounds
    test[c("estimate", "std.error", "bounds")] <- list(
      in_unit(test$estimate),
      test$std.error * if (settings$log) exp(test$estimate) * mean_time else 1,
      \(alpha) in_unit(bounds(alpha))
    )
    c(
      list(term = term),
      claim_row(judge, test),
      percent = percent,
      mean_time = mean_time
    )
  })
  claim_table(rows)
}

# What the fixed effects of surprisal add, with both models fitted by maximum
# likelihood. Both keep its random slopes.
likelihood_gain <- function(fit) {
  if (!is_fitted(fit)) {
    return(NA_real_)
  }
  terms <- formula_terms(fit$aliased)
  terms$fixed <- Filter(Negate(is_surprisal_term), terms$fixed)
  baseline <- fit
  baseline$aliased <- with_terms(fit$aliased, terms)
  if (!is_mixed(fit)) {
    baseline$model <- call_fitter(baseline, quote(stats::lm))$value
  }
  as.numeric(maximum_likelihood(fit)) - as.numeric(maximum_likelihood(baseline))
}

reading_bins <- function(run) {
  reading_tables(run, function(rows, measure) {
    n <- min(10, max(nrow(rows) %/% 10, 2))
    rows$bin <- ceiling(n * rank(rows$surprisal, ties.method = "min") / nrow(rows))
    units <- intersect(c("participant", "word_id"), names(rows))
    list(
      reading_bins = by_group(rows, "bin", function(x) {
        cbind(surprisal = mean(x$surprisal), summarise_means(x, NULL, units, "time"))
      })
    )
  })
}

describe_readings <- function(analysis, stats = FALSE) {
  for_each_model(analysis, "reading_gain", function(name, tables, design) {
    lapply(measures_of(design$responses), function(measure) {
      own <- part_tables(tables, part = data.frame(measure = measure$name))
      if (!is.null(own$reading_gain)) {
        describe_reading(name, own, design, measure, stats)
      }
    })
  })
}

describe_reading <- function(name, tables, design, measure, stats) {
  gain <- tables$reading_gain
  settings <- exact_list(c(design$responses, measure))
  what <- measure_name(design, measure$name)
  noun <- if (what == "reading time") "time" else "response"
  if (gain$verdict == "not tested") {
    return(glue("The surprisal of {name} could not be tested, because {gain$note}."))
  }
  terms <- formula_terms(as_model_formula(tables$reading_fits$formula))$fixed
  tested <- vapply(Filter(is_surprisal_term, terms), formula_text, "")
  controls <- unlist(lapply(Filter(Negate(is_surprisal_term), terms), all.vars))
  controls <- and_list(spoken(unique(sub("_lag\\d$", "", controls))))
  did <- if (gain$verdict == "reliable") {
    "reliably predicted"
  } else {
    "did not reliably predict"
  }
  slope <- utils::tail(tables$reading_slopes, 1)
  paragraph(
    glue(
      "On {counted(gain$n, 'response')}, the surprisal of {name} {did}
      {what}{if (length(controls)) paste(' beyond', controls)}, {claim_test(gain)}."
    ),
    if (length(tested) > 1 && !all(tested %in% with_lags("surprisal", settings))) {
      glue("That tests {and_list(tested)} together.")
    },
    if (!NROW(slope)) "This formula gives no single cost of surprisal.",
    if (stats && !is.na(gain$log_likelihood_gain)) {
      glue("It raised the log-likelihood by {number(gain$log_likelihood_gain)}.")
    },
    if (NROW(slope)) {
      over <- if (slope$term == "total") ", summed over the word and its spillover,"
      cost <- if (noun == "time") "cost of" else "change for"
      subject <- glue("the {cost} one {sub('s$', '', design$scoring$unit)}{over}")
      describe_claim(slope, subject, settings$smallest, stats)
    },
    if (NROW(slope) && settings$log) {
      glue(
        "That is {number(slope$percent)}% of the mean {noun} of
        {paste(c(number(slope$mean_time, 2 * (slope$mean_time < 10)), measure$unit),
        collapse = ' ')}."
      )
    }
  )
}

describe_reading_methods <- function(analysis) {
  fits <- analysis$tables$reading_fits
  if (is.null(fits)) {
    return(NULL)
  }
  times <- nrow(analysis$reading_times)
  paragraph(
    if (is.null(fits[["measure"]]) && fits$nobs[1] < times) {
      glue(
        "Of {counted(times, 'row')}, {count_text(times - fits$nobs[1])} were left out
        because they {if (length(analysis$design$exclusions)) 'were excluded or
        '}lacked a time or a predictor{
        if (nrow(fits) > 1) ' in some language model'}."
      )
    },
    describe_fits(fits, "the responses"),
    if (any(fits$method != "none")) {
      glue(
        "The surprisal terms were tested together by an F test in that model. The gain
        in log-likelihood compares it, by maximum likelihood, with the same model
        without their fixed effects."
      )
    }
  )
}

reading_headline <- function(analysis) {
  design <- analysis$design
  slopes <- analysis$tables$reading_slopes
  if (is.null(slopes) || length(design$responses[["predictors"]])) {
    return(NULL)
  }
  keys <- intersect(c("model", "measure"), names(slopes))
  slopes <- slopes[!duplicated(slopes[keys], fromLast = TRUE), ]
  measures <- slopes[["measure"]] %||% names(measures_of(design$responses))
  claim <- glue("change for one {sub('s$', '', design$scoring$unit)} of surprisal")
  claims <- claim_rows(
    slopes,
    design,
    measure_name(design, measures),
    claim,
    contrast = ifelse(slopes$term == "total", "with spillover", "")
  )
  headline(
    lapply(split_rows(claims, "response"), function(rows) {
      answer_claim(
        rows,
        sub(
          " for ",
          glue(" in {rows$response[1]} for "),
          paste("the", claim),
          fixed = TRUE
        )
      )
    }),
    claims,
    "reading_times",
    "People's mean response by each model's surprisal, with 95% intervals."
  )
}

reading_section <- function(parts) {
  section_if(
    parts$tables$reading_gain,
    glue(
      "Position runs from 0 to 1, and a term that ends in lag1 belongs to the word
      before. A slope of log times is given at the mean time."
    ),
    if (!is.null(parts$tables$predictor_gains)) {
      c(
        "The next section fits a baseline of its own, so its gain in log-likelihood",
        "can differ from the one here."
      )
    },
    parts$figure(
      "reading_times",
      "The response in equal bins of surprisal, with 95% intervals.",
      "Nothing is controlled."
    ),
    parts$table(
      "reading_gain",
      "What surprisal adds",
      headers = c(
        log_likelihood_gain = "Gain in log-likelihood (nats)",
        gain_per_1000 = "Gain for 1,000 responses"
      )
    ),
    parts$table(
      "reading_slopes",
      glue(
        "The change in the response for one
        {sub('s$', '', parts$design$scoring$unit)} more"
      )
    ),
    test_tables(parts, "reading_", "the regression on surprisal")
  )
}

#' @rdname plot_choices
#' @export
plot_reading_times <- function(run) {
  run <- as_opened_run(run)
  bins <- table_of(run, "reading_bins", reading_bins)
  bins$.series <- bins$.model <- short_names(bins$model)
  bins$.panel <- cell_labels(bins, intersect(c("measure", ".model"), names(bins)))
  measures <- measures_of(run$design$responses)
  one <- length(measures) == 1
  name <- if (one) measure_name(run$design, names(measures)) else "response"
  plot <- ggplot2::ggplot(bins, aes(.data$surprisal, .data$mean)) +
    ggplot2::geom_linerange(
      aes(ymin = .data$conf.low, ymax = .data$conf.high, colour = .data$.series),
      na.rm = TRUE
    ) +
    model_points(bins$.series, run$design, size = 2) +
    ggplot2::labs(
      x = score_title(run$design),
      y = paste0("Mean ", name, if (one) sprintf(" (%s)", measures[[1]]$unit))
    )
  in_panels(plot, across = 3, scales = if (one) "fixed" else "free_y")
}
