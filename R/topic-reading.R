# Whether surprisal predicts the time that people take on each word.
reading_topic <- function() {
  list(
    title = "Reading times",
    tables = list(reading_tests, reading_bins),
    figures = function(analysis) {
      if (!is.null(analysis$tables$reading_bins)) {
        c(reading_times = plot_reading_times, residual_figure(analysis, "reading_"))
      }
    },
    findings = \(x) for_each_model(x, "reading_gain", describe_reading),
    results = \(x) {
      for_each_model(x, "reading_gain", \(...) describe_reading(..., stats = TRUE))
    },
    methods = describe_reading_methods,
    section = reading_section
  )
}

# The names of a predictor for the word itself and for the words before it.
with_lags <- function(name, settings) {
  paste0(name, c("", sprintf("_lag%d", seq_len(settings$spillover))))
}

# The columns that psylm adds to the table of times.
reading_columns <- function(settings) {
  lagged <- c("length", if (!is.null(settings$frequency)) "frequency", "surprisal")
  c("time", "word_type", unlist(lapply(lagged, with_lags, settings)))
}

# One model's words beside the times, with the predictors of the words before.
reading_time_rows <- function(run, model) {
  settings <- run$design$reading_times
  words <- run$words[run$words$model == model, ]
  rows <- run$reading_times
  for (name in setdiff(
    intersect(model_columns(run$design), names(rows)),
    reading_labels
  )) {
    rows[[name]] <- as_typed(rows[[name]])
  }
  first <- rows[match(words$word_id, rows$word_id), ]
  values <- list(
    length = nchar(words$word),
    frequency = first[["frequency"]],
    surprisal = if (settings$corrected) words$corrected_surprisal else words$surprisal
  )
  at <- match(rows$word_id, words$word_id)
  for (lag in 0:settings$spillover) {
    # A word after a gap in its text has no spillover predictor.
    places <- words[c("stimulus", "word_position")]
    earlier <- replace(places, "word_position", places$word_position - lag)
    before <- match_rows(earlier, places, names(places))
    for (name in names(Filter(length, values))) {
      rows[[with_lags(name, settings)[lag + 1]]] <- values[[name]][before][at]
    }
  }
  rows$surprisal_sum <- rowSums(rows[with_lags("surprisal", settings)])
  rows$time <- rows$response
  rows$word_type <- tolower(gsub("^\\p{P}+|\\p{P}+$", "", rows$word, perl = TRUE))
  rows$position <- rows$position / max(abs(rows$position), na.rm = TRUE)
  rows
}

reading_labels <- c("participant", "item", "word_type", "word_id")

# Each model's rows. All models get the same ones, so that their fits can be compared.
common_reading_rows <- function(run) {
  design <- run$design
  if (design$kind != "reading times") {
    return(NULL)
  }
  models <- stats::setNames(nm = unique(as.character(run$words$model)))
  each <- lapply(models, reading_time_rows, run = run)
  needed <- if (is.null(design$analysis$formula)) reading_columns(design$reading_times)
  needed <- c("time", "surprisal", needed, model_columns(design))
  complete <- lapply(each, \(rows) stats::complete.cases(rows[unique(needed)]))
  scored <- vapply(complete, sum, 0) >= 3
  common <- Reduce(`&`, complete[scored])
  if (sum(common) >= 3) lapply(each[scored], \(rows) rows[common, ])
}

# Readers and texts differ in how surprisal affects them. A reader who is sensitive at
# one lag is so at the others too, which the slope of the lags' sum allows for.
reading_formula <- function(rows, design) {
  settings <- design$reading_times
  response <- if (settings$log) quote(log(time)) else quote(time)
  own <- own_formula(design$analysis$formula, response)
  if (!is.null(own)) {
    return(own)
  }
  fixed <- c("position", reading_columns(settings)[-(1:2)], design$analysis$covariates)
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
  any(grepl("^surprisal(_lag\\d|_sum)?$", all.vars(term)))
}

reading_tests <- function(run) {
  each <- common_reading_rows(run)
  tables <- map_parallel(names(each), function(model) {
    formula <- reading_formula(each[[model]], run$design)
    fit <- fit_surprisal(each[[model]], formula)
    tables <- c(reading_claims(fit, run$design), fit_tables(fit))
    lapply(tables, with_keys, list(model = factor(model, names(each))))
  })
  with_prefix(stack_tables(tables), "reading_")
}

reading_claims <- function(fit, design) {
  settings <- design$reading_times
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
  judge$scale$unit <- settings$unit %||% "ms"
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
  each <- common_reading_rows(run)
  bins <- lapply(names(each), function(model) {
    rows <- each[[model]]
    n <- min(10, max(nrow(rows) %/% 10, 2))
    rows$bin <- ceiling(n * rank(rows$surprisal, ties.method = "min") / nrow(rows))
    units <- intersect(c("participant", "word_id"), names(rows))
    with_keys(
      keys = list(model = factor(model, names(each))),
      by_group(rows, "bin", function(x) {
        cbind(surprisal = mean(x$surprisal), summarise_means(x, NULL, units, "time"))
      })
    )
  })
  list(reading_bins = stack_rows(bins))
}

describe_reading <- function(name, tables, design, stats = FALSE) {
  gain <- tables$reading_gain
  settings <- design$reading_times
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
      "On {counted(gain$n, 'time')}, the surprisal of {name} {did} reading
      time{if (length(controls)) paste(' beyond', controls)}, {claim_test(gain)}."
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
      subject <- glue("the cost of one {sub('s$', '', design$scoring$unit)}{over}")
      describe_claim(slope, subject, settings$smallest, stats)
    },
    if (NROW(slope) && settings$log) {
      glue(
        "That is {number(slope$percent)}% of the mean time of
        {number(slope$mean_time, if (slope$mean_time < 10) 2 else 0)} {slope$scale}."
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
    if (fits$nobs[1] < times) {
      glue(
        "Of {counted(times, 'row')}, {count_text(times - fits$nobs[1])} were left out
        because they lacked a time or a predictor{
        if (nrow(fits) > 1) ' in some language model'}."
      )
    },
    if (isTRUE(analysis$design$gaps > 0)) {
      glue(
        "The texts had {counted(analysis$design$gaps, 'gap')} where words were missing,
        and the language models read them with those gaps closed."
      )
    },
    describe_fits(fits, "the times"),
    if (any(fits$method != "none")) {
      glue(
        "The surprisal terms were tested together by an F test in that model. The gain
        in log-likelihood compares it, by maximum likelihood, with the same model
        without their fixed effects."
      )
    }
  )
}

reading_section <- function(parts) {
  section_if(
    parts$tables$reading_gain,
    glue(
      "Position runs from 0 to 1, and a term that ends in lag1 belongs to the word
      before. A slope of log times is given at the mean time."
    ),
    parts$figure(
      "reading_times",
      "Reading time in equal bins of surprisal, with 95% intervals.",
      "Nothing is controlled."
    ),
    parts$table("reading_gain", "What surprisal adds"),
    parts$table(
      "reading_slopes",
      glue("The cost of one {sub('s$', '', parts$design$scoring$unit)}")
    ),
    test_tables(parts, "reading_", "reading times")
  )
}

#' @rdname plot_choices
#' @export
plot_reading_times <- function(run) {
  run <- as_opened_run(run)
  bins <- table_of(run, "reading_bins", reading_bins)
  bins$.panel <- short_names(bins$model)
  plot <- ggplot2::ggplot(bins, aes(.data$surprisal, .data$mean)) +
    ggplot2::geom_pointrange(
      aes(ymin = .data$conf.low, ymax = .data$conf.high),
      colour = okabe_ito[1],
      size = 0.3,
      na.rm = TRUE
    ) +
    ggplot2::labs(
      x = score_title(run$design),
      y = glue("Mean time ({run$design$reading_times$unit %||% 'ms'})")
    )
  in_panels(plot, across = 3)
}
