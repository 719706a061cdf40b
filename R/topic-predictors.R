# Which predictors account for people's responses, on texts that their fit has not seen.
predictor_topic <- function() {
  list(
    title = "Predicting people",
    question = "What best predicts people's responses?",
    tables = list(predictor_tables),
    figures = function(analysis) {
      gains <- analysis$tables$predictor_gains
      c(
        if (!is.null(gains)) list(gains = plot_gains),
        if (NROW(perplexity_points(gains))) list(perplexity = plot_perplexity),
        if (!is.null(analysis$tables$predictor_smooths)) list(shapes = plot_shapes)
      )
    },
    findings = \(analysis) describe_gains(analysis, stats = FALSE),
    results = \(analysis) describe_gains(analysis, stats = TRUE),
    methods = describe_gain_methods,
    headline = predictor_headline,
    items = predictor_items,
    section = predictor_section
  )
}

# With fewer texts, the folds are runs of consecutive words.
min_texts_for_folds <- 5

predictor_tables <- function(run) {
  data <- response_data(run)
  if (is.null(data)) {
    return(NULL)
  }
  measures <- measures_of(data$settings)
  models <- stats::setNames(nm = as.character(unique(data$parts$model)))
  stack_tables(lapply(measures, function(measure) {
    each <- lapply(models, \(model) {
      rows <- predictor_rows(data, model, measure$name)
      rows[order(rows$word_id), ]
    })
    baseline <- baseline_formula(each[[1]], run$design, measure)
    # A baseline that holds a model's predictor is another for each model.
    apart <- any(without_lag(all.vars(baseline)) %in% model_predictors)
    tables <- lapply(if (apart) as.list(models) else list(models), function(chosen) {
      compare_models_as_predictors(each[chosen], baseline, measure, run, apart)
    })
    key <- list(measure = factor(measure$name, names(measures)))
    lapply(stack_tables(tables), with_keys, key)
  }))
}

baseline_formula <- function(rows, design, measure) {
  settings <- exact_list(design$responses)
  if (!is.null(settings$baseline)) {
    return(own_formula(
      paste("y ~", sub(".*~", "", settings$baseline)),
      response_call(measure)
    ))
  }
  own <- own_formula(design$analysis$formula, response_call(measure))
  if (
    design$kind == "reading times" && !is.null(own) && is.null(effect_formula(design))
  ) {
    return(without_columns(own, Filter(is_surprisal, all.vars(own))))
  }
  known <- rows[!is.na(rows$time), ]
  covariates <- intersect(design$analysis$covariates, names(rows))
  varies <- function(name) length(unique(stats::na.omit(known[[name]]))) > 1
  readers <- estimable_groupings(
    known,
    as.list(intersect("participant", names(rows))),
    character()
  )
  build_formula(
    response_call(measure),
    c(
      as.list(Filter(varies, c(control_columns(settings), covariates))),
      lapply(readers, random_intercept)
    )
  )
}

# A row for each thing to add to the baseline: its `predictor`, its `model` if it has
# one, and its `columns`.
predictor_sets <- function(settings, models, apart) {
  given <- if (length(settings$predictors)) settings$predictors else list("surprisal")
  sets <- if (is.null(names(given))) {
    lapply(stats::setNames(nm = unlist(given)), with_lags, settings)
  } else {
    lapply(given, unlist)
  }
  stack_rows(Map(
    function(name, columns) {
      of_model <- apart || any(without_lag(columns) %in% model_predictors)
      vctrs::data_frame(
        model = if (of_model) unname(models) else NA_character_,
        predictor = name,
        columns = list(columns)
      )
    },
    names(sets),
    sets
  ))
}

# `each` has the same rows for each language model.
compare_models_as_predictors <- function(each, baseline, measure, run, apart) {
  settings <- exact_list(run$design$responses)
  sets <- predictor_sets(settings, names(each), apart)
  needed <- c(all.vars(baseline), unlist(sets$columns))
  each <- lapply(each, with_stimulus_columns, run, needed)
  rows <- each[[1]]
  terms <- vector("list", nrow(sets))
  for (i in seq_len(nrow(sets))) {
    source <- if (is.na(sets$model[i])) rows else each[[sets$model[i]]]
    values <- source[intersect(sets$columns[[i]], names(source))]
    # A masked model has no corrected surprisal, and an imported one no entropy.
    if (length(values) && sum(stats::complete.cases(values)) >= min_held_out_rows) {
      terms[[i]] <- sprintf(".p%d.%d", i, seq_along(values))
      rows[terms[[i]]] <- values
    }
  }
  sets <- sets[lengths(terms) > 0, ]
  terms <- stats::setNames(Filter(length, terms), predictor_labels(sets, run))
  rows$.text <- group_ids(run$stimuli, c(run$design$by, "item"))[rows$stimulus]
  texts <- length(unique(rows$.text[!is.na(rows$time)]))
  group <- if (texts >= min_texts_for_folds) ".text"
  added <- lapply(terms, \(columns) call("~", joined(columns, "+")))
  gains <- tryCatch(
    predictor_gains(rows, baseline, added, group, settings$folds %||% 10),
    psylm_input_error = conditionMessage
  )
  if (is.character(gains)) {
    note <- if (length(terms)) gains else "No model gives the predictors."
    return(list(predictor_notes = data.frame(note = note)))
  }
  rows <- rows[!is.na(rows$.text) | is.null(group), ][gains$used, ]
  keys <- cbind(sets[c("model", "predictor")], label = names(terms))
  table <- cbind(keys, gain_table(gains)[-1])
  table$verdict <- gain_verdict(table)
  table$perplexity <- perplexities(run, sets$model)
  list(
    predictor_gains = table,
    predictor_pairs = if (nrow(sets) > 1) {
      pairs <- gain_pairs(gains)
      cbind(pairs, verdict = gain_verdict(pairs))
    },
    predictor_folds = data.frame(
      formula = formula_text(baseline),
      folds = length(unique(gains$fold)),
      units = if (is.null(group)) "runs of consecutive rows" else "items",
      n = nrow(rows),
      n_dropped = sum(!is.na(each[[1]]$time)) - nrow(rows)
    ),
    predictor_smooths = stack_rows(lapply(seq_len(nrow(sets)), function(i) {
      with_keys(effect_shape(rows, baseline, terms[[i]], measure), keys[i, ])
    }))
  )
}

gain_verdict <- function(table) {
  verdict <- ifelse(is_significant(table$p.value), "reliable", "no evidence")
  replace(verdict, is.na(table$p.value), "not tested")
}

predictor_name <- function(name) sub("^slor$", "SLOR", spoken(name))

# Whatever was measured, its column in the fits is called time.
time_renamed <- function(formula) sub("time", "response", formula, fixed = TRUE)

predictor_labels <- function(sets, run) {
  every <- run_models(run)
  models <- as.character(short_names(every))[match(sets$model, every)]
  names <- ifelse(
    sets$predictor %in% model_predictors,
    predictor_name(sets$predictor),
    sets$predictor
  )
  make.unique(ifelse(is.na(models), names, glue("{names} of {models}")))
}

# By word, on the words that all models scored, so that tokenizers do not matter.
perplexities <- function(run, models) {
  words <- run$words
  if (is.null(words)) {
    return(NA_real_)
  }
  scored <- tapply(!is.na(words$surprisal), words$model, any)
  words <- words[words$model %in% names(which(scored)), ]
  words <- words[!words$word_id %in% words$word_id[is.na(words$surprisal)], ]
  base <- if (run$design$scoring$unit == "bits") 2 else exp(1)
  as.vector(base^tapply(words$surprisal, words$model, mean)[models])
}

shape_points <- 40
min_values_for_shape <- 30

# The response as a smooth of the first of `columns`, with all else at its mean. It is
# fitted to each part's mean response, and drawn without the predictor's extreme 1%.
effect_shape <- function(rows, baseline, columns, measure) {
  x <- rows[[columns[1]]]
  if (!is.numeric(x) || length(unique(x)) < min_values_for_shape) {
    return(NULL)
  }
  formula <- fixed_formula(baseline)
  formula[[3]] <- joined(c(formula[[3]], as.list(columns[-1])), "+")
  prepared <- model_data(rows, formula)
  frame <- fixed_frame(prepared)
  ids <- group_ids(rows, "word_id")
  by_part <- function(values) rowsum(values, ids) / tabulate(ids)
  controls <- by_part(stats::model.matrix(prepared$aliased, frame))
  data <- list(
    y = by_part(as.numeric(frame[[1]]))[, 1],
    x = by_part(x)[, 1],
    controls = controls
  )
  fit <- with_notes(
    mgcv::gam(y ~ 0 + controls + s(x, bs = "cr", k = 6), data = data, method = "REML")
  )$value
  if (is.null(fit)) {
    return(NULL)
  }
  ends <- stats::quantile(data$x, c(0.005, 0.995))
  at <- seq(ends[1], ends[2], length.out = shape_points)
  held <- matrix(colMeans(controls), shape_points, ncol(controls), byrow = TRUE)
  curve <- stats::predict(fit, list(x = at, controls = held), se.fit = TRUE)
  back <- function(z) {
    as.vector((if (measure$log) exp else identity)(curve$fit + z * curve$se.fit))
  }
  margin <- stats::qnorm(1 - alpha / 2)
  data.frame(
    value = at,
    estimate = back(0),
    conf.low = back(-margin),
    conf.high = back(margin)
  )
}

# A column keeps its spelling, so it cannot open a sentence.
predictor_words <- function(label) {
  ours <- grepl(
    paste0("^(", paste(predictor_name(model_predictors), collapse = "|"), ") of "),
    label
  )
  ifelse(ours, paste("the", label), paste("the predictor", label))
}

gain_size <- function(row, stats, interval = "95% CI") {
  size <- size_text(
    row$heldout_delta_loglik,
    row$conf.low,
    row$conf.high,
    "nats a response",
    interval
  )
  toString(c(size, if (stats && !is.na(row$p.value)) p_claim(row$p.value)))
}

max_listed_gains <- 6

describe_gains <- function(analysis, stats) {
  tables <- analysis$tables
  design <- analysis$design
  c(
    unlist(lapply(split_rows(tables$predictor_gains, "measure"), function(gains) {
      key <- gains[1, "measure", drop = FALSE]
      gains <- gains[order(-gains$heldout_delta_loglik), ]
      listed <- if (stats) gains else utils::head(gains, max_listed_gains)
      opened_by(
        glue(
          "For {measure_name(design, key$measure)}, on {counted(gains$n[1], 'response')}
          and beyond {baseline_words(rows_like(tables$predictor_folds,
          key)$formula[1])}"
        ),
        lapply(seq_len(nrow(listed)), \(i) describe_gain(listed[i, ], stats)),
        if (nrow(listed) < nrow(gains)) {
          glue("Another {nrow(gains) - nrow(listed)} gained less.")
        },
        describe_gain_pairs(
          rows_like(tables$predictor_pairs, key),
          gains$label[1],
          stats
        )
      )
    })),
    if (!is.null(tables$predictor_notes)) {
      with(
        tables$predictor_notes,
        glue("Predictors of {spoken(measure)} could not be compared. {note}")
      )
    }
  )
}

baseline_words <- function(formula) {
  fixed <- formula_terms(as_model_formula(formula))$fixed
  names <- unique(without_lag(unlist(lapply(fixed, all.vars))))
  if (length(names)) and_list(names) else "the mean"
}

describe_gain <- function(row, stats) {
  if (is.na(row$heldout_delta_loglik)) {
    return(glue(
      "The fits with {predictor_words(row$label)} did not converge, so its gain is
      withheld."
    ))
  }
  did <- switch(
    row$verdict,
    "reliable" = "reliably improved held-out predictions, by",
    "no evidence" = "did not reliably improve held-out predictions, with a gain of",
    "not tested" = "had an untested held-out gain of"
  )
  glue(
    "{capitalised(predictor_words(row$label))} {did} {gain_size(row, stats)}
    ({number(row$delta_loglik)} nats in all, in sample)."
  )
}

# The best predictor against each of the others.
describe_gain_pairs <- function(pairs, best, stats) {
  pairs <- pairs[(pairs$first == best | pairs$second == best) & !is.na(pairs$p.value), ]
  if (!NROW(pairs)) {
    return(NULL)
  }
  flipped <- pairs$second == best
  pairs$other <- predictor_words(ifelse(flipped, pairs$first, pairs$second))
  ends <- c("heldout_delta_loglik", "conf.low", "conf.high")
  pairs[flipped, ends] <- -pairs[flipped, ends[c(1, 3, 2)]]
  interval <- if (nrow(pairs) > 1) "adjusted 95% CI" else "95% CI"
  against <- function(rows, last) {
    sizes <- vapply(seq_len(nrow(rows)), \(i) gain_size(rows[i, ], stats, interval), "")
    named <- if (stats || nrow(pairs) <= 2) glue("{rows$other} (by {sizes})")
    and_list(named %||% rows$other, last)
  }
  better <- pairs$verdict == "reliable"
  clauses <- c(
    if (any(better)) paste("was reliably better than", against(pairs[better, ], "and")),
    if (!all(better)) {
      paste("was not reliably better than", against(pairs[!better, ], "or"))
    }
  )
  glue("{capitalised(predictor_words(best))} {paste(clauses, collapse = ', but ')}.")
}

describe_gain_methods <- function(analysis) {
  tables <- analysis$tables
  folds <- tables$predictor_folds
  if (is.null(folds)) {
    return(NULL)
  }
  settings <- exact_list(analysis$design$responses)
  noun <- part_noun(analysis)
  folds <- folds[!duplicated(folds$measure), ]
  named <- c(
    folds$formula,
    unlist(settings$predictors),
    tables$reading_fits$formula,
    as.character(tables$normalisations$scoring)
  )
  uses_frequency <- any(grepl("\\b(frequency|slor)(_lag\\d)?\\b", named, TRUE))
  paragraph(
    if (isTRUE(nzchar(settings$source)) && is.null(tables$human_rates)) {
      glue("The human data are from {settings$source}.")
    },
    if (uses_frequency) {
      glue("Word frequency is from {settings$frequency}.")
    },
    "Each predictor was added in turn to a baseline model, and both were fitted by",
    "maximum likelihood to the responses that had all predictors.",
    if (settings$spillover && is.null(names(settings$predictors))) {
      glue(
        "It entered for the {noun} itself and for {counted(settings$spillover, noun)}
        before it."
      )
    },
    if (isTRUE(settings$corrected)) {
      "Surprisal was corrected for word boundaries (Pimentel & Meister, 2024)."
    },
    glue(
      "For {spoken(folds$measure)}, the baseline was {time_renamed(folds$formula)},
      on {counted(folds$n, 'response')}{ifelse(folds$n_dropped > 0,
      paste0(' (', count_text(folds$n_dropped), ' more lacked a predictor)'), '')}."
    ),
    glue(
      "The gain in log-likelihood was cross-validated in {folds$folds[1]} folds of
      {if (folds$units[1] == 'items') 'whole '}{folds$units[1]}. Its interval is a
      jackknife over {folds$units[1]}, widened for the error of the added coefficients."
    ),
    if (!is.null(tables$predictor_pairs)) {
      glue(
        "Predictors were compared by the same test of their paired gains, with Holm's
        adjustment."
      )
    },
    if (!is.null(tables$predictor_smooths)) {
      glue(
        "The shape of each effect is a cubic regression spline on each {noun}'s mean
        response (mgcv {version_of('mgcv')}; Wood, 2017)."
      )
    }
  )
}

predictor_headline <- function(analysis) {
  design <- analysis$design
  gains <- analysis$tables$predictor_gains
  if (is.null(gains)) {
    return(NULL)
  }
  own <- !is.na(gains$model)
  several <- any(gains$predictor[own] != "surprisal")
  claims <- claim_rows(
    gains,
    design,
    paste("held-out prediction of", measure_name(design, gains$measure)),
    ifelse(
      own & several,
      paste("gain from", spoken(gains$predictor)),
      "gain over the baseline"
    ),
    model = ifelse(own, model_names(gains$model, design), gains$predictor),
    estimate = gains$heldout_delta_loglik,
    scale = "nats a response"
  )
  answer <- lapply(
    split_rows(cbind(claims, label = gains$label), "response"),
    function(rows) {
      found <- rows[rows$verdict == "reliable", ]
      on <- paste("the", rows$response[1])
      if (!nrow(found)) {
        return(glue("No predictor reliably improved {on}."))
      }
      best <- found[which.max(found$estimate), ]
      gain <- predictor_words(best$label)
      if (nrow(rows) == 1) {
        glue("{capitalised(gain)} reliably improved {on}, by {size_range(best)}.")
      } else {
        glue(
          "Of {nrow(rows)} predictors,
          {if (nrow(found) == nrow(rows)) 'all' else nrow(found)}
        reliably improved {on}, with the largest gain from {gain}
        ({size_range(best)})."
        )
      }
    }
  )
  headline(
    answer,
    claims,
    "gains",
    "How much each predictor improves predictions, with 95% intervals."
  )
}

# People's mean response to each text. An experiment shows its effects instead.
predictor_items <- function(run) {
  data <- response_data(run)
  if (is.null(data) || !is.null(run$tables$item_effects)) {
    return(NULL)
  }
  each <- lapply(measures_of(data$settings), function(measure) {
    rows <- data$rows[data$rows$measure == measure$name, c("word_id", "response")]
    rows$stimulus <- data$parts$stimulus[match(rows$word_id, data$parts$word_id)]
    what <- measure_name(run$design, measure$name)
    item_column(run, rows[!is.na(rows$stimulus), ], "response", what, measure$unit, 0)
  })
  do.call(c, unname(each))
}

predictor_section <- function(parts) {
  headers <- c(
    delta_loglik = "Gain in sample (nats)",
    heldout_delta_loglik = "Held-out gain (nats a response)",
    label = "Predictor"
  )
  section_if(
    parts$tables$predictor_gains,
    glue(
      "A predictor's gain is how much likelier it makes people's responses than the
      baseline alone does. The held-out gain is on responses that the fit has not seen.
      A useless predictor makes it slightly negative, so a gain below 0 is given the p
      value 1."
    ),
    parts$figure("gains", "The held-out gain of each predictor, with 95% intervals."),
    parts$table(
      "predictor_gains",
      "What each predictor adds",
      hide = c("model", "predictor"),
      headers = headers
    ),
    parts$table(
      "predictor_pairs",
      "The first predictor's gain minus the second's, with Holm's adjustment",
      headers = headers
    ),
    parts$figure(
      "perplexity",
      glue(
        "Each language model's held-out gain, with its 95% interval, against its
        perplexity on these words."
      )
    ),
    parts$figure(
      "shapes",
      "The response against each predictor, with the controls at their means.",
      "The 95% bands take the mean responses to be independent."
    ),
    parts$table(
      "predictor_folds",
      "Baselines and folds",
      folded = TRUE,
      shown = \(table) replace(table, "formula", list(time_renamed(table$formula)))
    )
  )
}

gain_title <- "Held-out gain in log-likelihood (nats a response)"

gain_points <- function(run) {
  gains <- table_of(run, "predictor_gains", predictor_tables)
  gains$.panel <- factor(spoken(gains$measure), unique(spoken(gains$measure)))
  gains
}

#' @rdname plot_choices
#' @export
plot_gains <- function(run) {
  run <- as_opened_run(run)
  gains <- gain_points(run)
  gains$.series <- ifelse(is.na(gains$model), "", model_names(gains$model, run$design))
  gains$.label <- stats::reorder(
    gains$label,
    gains$heldout_delta_loglik,
    mean,
    na.rm = TRUE
  )
  plot <- ggplot2::ggplot(gains, aes(.data$heldout_delta_loglik, .data$.label)) +
    ggplot2::geom_vline(xintercept = 0, linetype = "dashed", colour = "grey45") +
    ggplot2::geom_linerange(
      aes(xmin = .data$conf.low, xmax = .data$conf.high, colour = .data$.series),
      na.rm = TRUE
    ) +
    model_points(gains$.series, run$design, size = 2.2) +
    ggplot2::scale_x_continuous(n.breaks = 4) +
    ggplot2::scale_y_discrete(NULL, labels = \(x) wrap_labels(x, 32)) +
    ggplot2::labs(x = gain_title)
  plot <- in_panels(
    plot,
    across = 3,
    height = 0.3 + 0.3 * nlevels(gains$.label)
  )
  sized(plot, text_width, attr(plot, "inches")[2])
}

# The gains of the first predictor that three or more models have.
perplexity_points <- function(gains) {
  gains <- gains[!is.na(gains$perplexity) & !is.na(gains$heldout_delta_loglik), ]
  gains <- gains[gains$predictor == gains$predictor[1], ]
  if (length(unique(gains$model)) >= 3) gains
}

#' @rdname plot_choices
#' @export
plot_perplexity <- function(run) {
  run <- as_opened_run(run)
  gains <- perplexity_points(gain_points(run))
  if (is.null(gains)) {
    refuse("This figure needs three or more language models, in a study of words.")
  }
  gains$.series <- short_names(gains$model)
  plot <- ggplot2::ggplot(
    gains,
    aes(
      .data$perplexity,
      .data$heldout_delta_loglik,
      colour = .data$.series,
      shape = .data$.series
    )
  ) +
    reference_line(0) +
    ggplot2::geom_linerange(
      aes(ymin = .data$conf.low, ymax = .data$conf.high),
      na.rm = TRUE
    ) +
    ggplot2::geom_point(size = 2.5) +
    series_scales(gains$.series, run$design) +
    ggplot2::scale_x_log10() +
    ggplot2::labs(
      x = "Perplexity by word (logarithmic; lower is better)",
      y = wrap_labels(gain_title, 32)
    )
  plot <- in_panels(plot, across = 3, scales = "free_y")
  sized(plot, max(attr(plot, "inches")[1], 6), attr(plot, "inches")[2])
}

#' @rdname plot_choices
#' @export
plot_shapes <- function(run) {
  run <- as_opened_run(run)
  curves <- table_of(run, "predictor_smooths", predictor_tables)
  units <- lapply(measures_of(run$design$responses), \(each) {
    sprintf(" (%s)", each$unit)
  })
  titled <- function(names, units) {
    titles <- paste0(names, vapply(units, paste, "", collapse = ""))
    factor(titles, unique(titles))
  }
  curves$.measure <- titled(spoken(curves$measure), units[as.character(curves$measure)])
  scored <- curves$predictor %in% model_predictors
  curves$.predictor <- titled(
    ifelse(scored, spoken(curves$predictor), curves$predictor),
    ifelse(scored, glue(" ({run$design$scoring$unit})"), "")
  )
  curves$.series <- short_names(ifelse(
    is.na(curves$model),
    "from your table",
    curves$model
  ))
  plot <- ggplot2::ggplot(
    curves,
    aes(.data$value, .data$estimate, group = .data$.series)
  ) +
    ggplot2::geom_ribbon(
      aes(ymin = .data$conf.low, ymax = .data$conf.high, fill = .data$.series),
      alpha = 0.18,
      show.legend = FALSE
    ) +
    ggplot2::geom_line(aes(colour = .data$.series), linewidth = 0.7) +
    series_scales(curves$.series, run$design)[1] +
    ggplot2::scale_fill_manual(
      values = series_looks(curves$.series, run$design)$colours
    ) +
    ggplot2::scale_x_continuous(n.breaks = 4) +
    ggplot2::facet_grid(
      .measure ~ .predictor,
      scales = "free",
      switch = "both",
      labeller = \(x) lapply(x, wrap_labels, 20)
    ) +
    ggplot2::labs(x = NULL, y = NULL) +
    theme_psylm() +
    ggplot2::theme(
      strip.placement = "outside",
      strip.background = ggplot2::element_blank(),
      strip.text = ggplot2::element_text(size = 10)
    )
  sized(
    plot,
    min(2.5 + 2.5 * nlevels(curves$.predictor), text_width),
    1.5 + 1.9 * nlevels(curves$.measure)
  )
}
