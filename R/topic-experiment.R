# An experiment's effects on people, region by region, beside those of the models.
experiment_topic <- function() {
  list(
    title = "People's effects and the models'",
    question = "Do the models show people's effects?",
    tables = list(experiment_tables),
    figures = function(analysis) {
      tables <- analysis$tables
      c(
        if (!is.null(tables$compared_effects)) list(effects = plot_effects),
        if (!is.null(tables$item_effect_correlations)) {
          list(item_effects = plot_item_effects)
        }
      )
    },
    findings = \(analysis) describe_experiment(analysis, stats = FALSE),
    results = \(analysis) describe_experiment(analysis, stats = TRUE),
    methods = describe_experiment_methods,
    headline = experiment_headline,
    items = experiment_items,
    section = experiment_section
  )
}

experiment_tables <- function(run) {
  design <- run$design
  observed <- observed_rows(run)
  if (is.null(observed) && is.null(design$conversion)) {
    return(NULL)
  }
  slopes <- conversion_slopes(run)
  scored <- scored_rows(run, observed)
  predicted <- predicted_rows(run, scored, slopes, observed)
  units <- lapply(measures_of(design$responses), \(each) each$unit)
  of_people <- function(rows) {
    unit <- units[[as.character(rows$measure[1])]]
    people_plan(plan_in_unit(design, rows, unit), design)
  }
  of_surprisal <- function(rows) {
    study_plan(
      design,
      rows,
      "surprisal",
      covariates = NULL,
      formula = NULL,
      fit = FALSE
    )
  }
  of_predictions <- function(rows) {
    replace(plan_in_unit(design, rows, rows$unit[1]), "fit", FALSE)
  }
  tables <- c(
    list(conversion_slopes = slopes),
    region_claims(observed, design, "observed_", "measure", of_people),
    region_claims(
      if (!is.null(observed)) scored,
      design,
      "surprisal_",
      "model",
      of_surprisal
    ),
    region_claims(
      predicted,
      design,
      "predicted_",
      c("model", "measure"),
      of_predictions
    )
  )
  tables$compared_effects <- compared_effects(run, tables, predicted)
  c(tables, item_effects(run, observed, predicted, scored))
}

with_conditions <- function(rows, run) {
  design <- run$design
  labels <- unique(c(design$by, design$factors, grouping_columns(design)))
  rows[labels] <- lapply(run$stimuli[labels], `[`, rows$stimulus)
  rows$region <- factor(rows$region, design$regions)
  rows[!is.na(rows$region), ]
}

# The responses to the regions of the experimental items.
observed_rows <- function(run) {
  data <- response_data(run)
  design <- run$design
  if (is.null(data$rows[["region"]]) || !length(design$factors)) {
    return(NULL)
  }
  measures <- names(measures_of(data$settings))
  rows <- stack_rows(lapply(measures, \(name) {
    predictor_rows(data, data$parts$model[1], name)
  }))
  rows <- rows[
    !is.na(rows$response + rows$word_id) & !(rows[["filler"]] %||% 0) %in% 1,
  ]
  rows <- with_stimulus_columns(rows, run, model_columns(design))
  kept <- c("measure", "participant", "region", "response", "stimulus", "word_id")
  with_conditions(rows[intersect(c(kept, model_columns(design)), names(rows))], run)
}

# Each model's surprisal in those regions.
scored_rows <- function(run, observed) {
  rows <- run$regions
  if (!is.null(run$words)) {
    rows <- run$words[run$words$word_id %in% observed$word_id, ]
    rows$region <- observed$region[match(rows$word_id, observed$word_id)]
  }
  rows <- rows[rows$n_tokens > 0, ]
  with_conditions(
    rows[intersect(
      c("model", "stimulus", "word_id", "region", "surprisal"),
      names(rows)
    )],
    run
  )
}

# The same with the `response` that it predicts.
predicted_rows <- function(run, scored, slopes, observed) {
  corrected <- isTRUE(conversion_data(run)$settings$corrected)
  predicted <- by_group(slopes, c("model", "measure"), function(own) {
    of_model <- function(table) {
      table[table$model == own$model[1], names(table) != "model"]
    }
    rows <- of_model(scored)
    words <- if (is.null(run$words)) {
      words_of_tokens(of_model(run$tokens))
    } else {
      of_model(run$words)
    }
    if (corrected) {
      words$surprisal <- words$corrected_surprisal
    }
    keys <- if (is.null(run$words)) c("stimulus", "region") else "word_id"
    times <- stats::ave(
      predicted_times(words, own$estimate),
      group_ids(words, keys),
      FUN = sum
    )
    rows$response <- replace(
      times[match_rows(rows, words, keys)],
      is.na(rows$surprisal),
      NA
    )
    cbind(rows, unit = own$unit[1])
  })
  # One measure stands for the other, whatever two files call them.
  names <- unique(observed$measure)
  if (length(names) == 1 && length(unique(predicted$measure)) == 1) {
    predicted$measure <- names
  }
  predicted
}

plan_in_unit <- function(design, rows, unit) {
  binary <- all(rows$response %in% c(0, 1, NA))
  study_plan(
    design,
    rows,
    "response",
    scale = response_scale(
      if (binary) "choice" else "surprisal",
      rows$response,
      unit,
      if (!is.null(rows[["surprisal"]])) score_tolerance
    ),
    groupings = as.list(intersect(
      c("participant", grouping_columns(design)),
      names(rows)
    )),
    covariates = NULL,
    formula = NULL,
    smallest = NULL
  )
}

# People's effects are controlled for the study's covariates, or have its formula.
people_plan <- function(plan, design) {
  formula <- with_response(effect_formula(design), "response")
  smallest <- design$responses[["smallest"]]
  if (is_transformed(formula)) {
    smallest <- NULL
    plan$scale <- response_scale(
      "surprisal",
      1,
      paste("in", formula_text(formula[[2]]))
    )
  }
  own <- list(design$analysis$covariates, formula, smallest)
  replace(plan, c("covariates", "formula", "smallest"), own)
}

region_claims <- function(rows, design, prefix, keys, plan_for) {
  tables <- tables_by_group(rows, c(keys, design$by, "region"), function(rows) {
    plan <- plan_for(rows)
    if (!all(is.na(rows[[plan$response]]))) design_tables(judge_design(rows, plan))
  })
  with_prefix(tables, prefix)
}

# Effects that someone else estimated, of the first level minus the second.
given_effects <- function(run, by_item) {
  effects <- run$human_effects
  design <- run$design
  if (is.null(effects) || by_item != "item" %in% names(effects)) {
    return(NULL)
  }
  numbers <- intersect(c("estimate", "conf.low", "conf.high"), names(effects))
  effects[numbers] <- lapply(effects[numbers], as_numbers)
  effects[setdiff(c("conf.low", "conf.high"), numbers)] <- NA_real_
  effects$region <- factor(effects$region, design$regions)
  cbind(effects, contrast = paste(design$levels[[design$factors]], collapse = " - "))
}

given_source <- function(design) {
  if (isTRUE(design$human_effects$published)) "people (published)" else "people (given)"
}

# The first factor's effect in each region, from each source.
compared_effects <- function(run, tables, predicted) {
  design <- run$design
  from <- function(prefix, source) {
    rows <- simple_effects(tables[[paste0(prefix, "contrasts")]], design)
    if (NROW(rows)) {
      cbind(rows, source = source(as.character(short_names(rows[["model"]] %||% ""))))
    }
  }
  given <- given_effects(run, by_item = FALSE)
  rows <- stack_rows(list(
    from("observed_", \(name) "people"),
    if (!is.null(given)) {
      cbind(
        given,
        measure = predicted$measure[1] %||% "",
        within = "",
        adjust = "none",
        p.value = NA_real_,
        scale = predicted$unit[1] %||% "response",
        source = given_source(design)
      )
    },
    from("predicted_", \(name) paste("predicted from", name)),
    from("surprisal_", \(name) paste("surprisal of", name))
  ))
  columns <- c(
    "source",
    "measure",
    design$by,
    "within",
    "contrast",
    "region",
    "estimate",
    "conf.low",
    "conf.high",
    "statistic",
    "df",
    "p.value",
    "adjust",
    "scale"
  )
  rows[intersect(columns, names(rows))]
}

# In a Latin square, an item's conditions have different readers, so each reader's own
# level is taken off. The differences between groups of readers stay. Choices are in
# points.
without_readers <- function(rows, design) {
  mean_by <- function(x, keys) {
    stats::ave(x, group_ids(rows, c("measure", design$by, keys)))
  }
  if (!is.null(rows[["participant"]])) {
    readers <- group_ids(rows, "participant")
    between <- Filter(\(name) is_nested(readers, group_ids(rows, name)), design$factors)
    own <- mean_by(rows$response, "participant") - mean_by(rows$response, between)
  }
  binary <- as.logical(stats::ave(rows$response %in% 0:1, rows$measure, FUN = all))
  rows$response <- (rows$response - if (is.null(rows[["participant"]])) 0 else own) *
    ifelse(binary, 100, 1)
  rows
}

# People's effect and the model's for each item, and their correlation.
item_effects <- function(run, observed, predicted, scored) {
  design <- run$design
  people <- given_effects(run, by_item = TRUE)
  if (!is.null(people)) {
    people$difference <- people$estimate
  } else if (!is.null(observed)) {
    people <- item_differences(
      without_readers(observed, design),
      design,
      "response",
      c("measure", "region")
    )
  }
  rows <- predicted %||% transform(scored, response = scored$surprisal)
  own <- item_differences(
    rows,
    design,
    "response",
    intersect(c("model", "measure", "region"), names(rows))
  )
  if (!NROW(people) || !NROW(own)) {
    return(NULL)
  }
  keys <- intersect(setdiff(names(own), "difference"), names(people))
  people <- cbind(
    people[union(keys, intersect("measure", names(people)))],
    observed = people$difference
  )
  both <- merge(own, people, by = keys, sort = FALSE)
  both <- both[!is.na(both$observed), ]
  parts <- intersect(
    c("model", "measure", design$by, "contrast", "region"),
    names(both)
  )
  list(
    item_effects = both,
    item_effect_correlations = by_group(both, parts, function(rows) {
      cells <- group_ids(rows, design$factors[-1])
      if (nrow(rows) > max(cells) + 2 && stats::sd(rows$difference) > score_tolerance) {
        ids <- grouping_ids(rows, as.list(grouping_columns(design)))
        clustered_correlation(rows$difference, rows$observed, ids, cells)
      }
    })
  )
}

describe_experiment <- function(analysis, stats) {
  design <- analysis$design
  tables <- analysis$tables
  effects <- tables$compared_effects
  effects <- effects[!is.na(effects$estimate), ]
  if (!NROW(effects)) {
    return(NULL)
  }
  several <- length(unique(stats::na.omit(effects[["measure"]]))) > 1
  # The critical region comes first.
  critical <- effects$region %in% if (is.character(design$critical)) design$critical
  sizes <- lapply(
    split_rows(effects[order(!critical), ], c(design$by, "within")),
    function(part) {
      where <- toString(c(
        if (length(design$by)) part_labels(part, design$by)[1],
        if (nzchar(part$within[1])) {
          paste(
            c(
              if (length(design$factors) == 2) spoken(design$factors[2]),
              part$within[1]
            ),
            collapse = " "
          )
        }
      ))
      keys <- intersect(c("source", "measure", "contrast"), names(part))
      sentences <- lapply(split_rows(part, keys), function(claims) {
        who <- if (startsWith(claims$source[1], "predicted")) {
          "As"
        } else if (startsWith(claims$source[1], "people")) {
          "For"
        } else {
          "In the"
        }
        measure <- if (several && !is.na(claims$measure[1])) {
          glue(", in {spoken(claims$measure[1])}")
        }
        places <- paste0(
          " in ",
          ifelse(grepl("^spillover", claims$region), "", "region "),
          claims$region
        )
        places[claims$region == "critical"] <- " at the critical word"
        glue(
          "{who} {claims$source[1]}{measure}, {describe_sizes(claims, places, stats)}."
        )
      })
      opened_by(if (nzchar(where)) glue("In {where}"), sentences)
    }
  )
  # The intervals above say all that the test of a single factor would.
  more <- !all(tables$observed_effects$verdict %in% c("reliable", "no evidence")) ||
    length(unique(tables$observed_effects$term)) > 1
  tests <- if (more || !is.null(tables$observed_planned)) {
    lapply(split_rows(tables$observed_effects, "measure"), function(rows) {
      own <- part_tables(tables, "observed_", rows[1, "measure", drop = FALSE])
      on <- paste("people's", measure_name(design, rows$measure[1]))
      paragraph(describe_part_tests(
        own,
        on,
        design$responses$smallest,
        c(design$by, "region")
      ))
    })
  }
  unlist(c(
    sizes,
    tests,
    if (stats) describe_item_effects(tables$item_effect_correlations, design)
  ))
}

describe_item_effects <- function(table, design) {
  table <- table[!is.na(table$r), ]
  if (!NROW(table)) {
    return(NULL)
  }
  table$name <- short_names(table$model)
  table$ceiling <- NA
  keys <- setdiff(
    names(table)[seq_len(match("region", names(table)))],
    c("model", "region")
  )
  keys <- c(varied_columns(table, keys), "region")
  lapply(split_rows(table, "name"), function(rows) {
    each <- paste(correlation_text(rows, stats = TRUE), "in", part_labels(rows, keys))
    glue(
      "Over items{if (length(design$factors) > 1) ' within conditions'}, people's effect
      correlated with that of {rows$name[1]} at
      {paste(each, collapse = '; ')}."
    )
  })
}

describe_experiment_methods <- function(analysis) {
  design <- analysis$design
  tables <- analysis$tables
  slopes <- tables$conversion_slopes
  if (is.null(tables$compared_effects)) {
    return(NULL)
  }
  paragraph(
    if (!is.null(tables$observed_effects)) {
      "People's effects were tested in each region apart."
    },
    if (
      !is.null(tables$observed_effects) &&
        !is.null(tables$item_effects) &&
        "participant" %in% names(response_data(analysis)$rows)
    ) {
      "For the effects by item, each participant's mean was first taken off."
    },
    describe_fits(tables$observed_fits, "those responses"),
    if (!is.null(design$human_effects)) {
      glue(
        "People's effects {if (design$human_effects$published) 'are as published in'
        else 'are from'} {design$human_effects$source}."
      )
    },
    if (!is.null(slopes)) {
      from <- if (is.null(design$conversion_title)) {
        "the fillers"
      } else {
        in_quotes(design$conversion_title)
      }
      glue(
        "Surprisal was converted into predicted responses by a linear regression on
        {from}. It predicted the mean responses to {counted(slopes$n[1], 'word')} from
        {and_list(unique(without_lag(conversion_columns(conversion_data(analysis)))))},
        with {counted(length(unique(slopes$term)) - 1, 'word')} of spillover. A
        predicted effect is the part that is due to surprisal. Its interval is over
        items, and takes the regression's slopes as known."
      )
    }
  )
}

# A model is there by what it predicts, or else by its surprisal.
experiment_headline <- function(analysis) {
  design <- analysis$design
  effects <- analysis$tables$compared_effects
  effects <- effects[!is.na(effects$estimate), ]
  if (!NROW(effects)) {
    return(NULL)
  }
  predicts <- any(startsWith(effects$source, "predicted"))
  effects <- effects[!predicts | !startsWith(effects$source, "surprisal"), ]
  effects$model <- sub("^(predicted from|surprisal of) ", "", effects$source)
  named <- !is.na(effects[["measure"]] %||% rep(NA, nrow(effects)))
  several <- length(unique(effects[["measure"]][named])) > 1
  people <- startsWith(effects$source, "people")
  response <- if (predicts) {
    "observed, or predicted from surprisal"
  } else {
    "people's response, or a model's surprisal"
  }
  if (several) {
    response <- ifelse(named, spoken(effects$measure), "surprisal")
  }
  claims <- claim_rows(
    effects,
    design,
    response,
    contrast_words(effects$contrast),
    c(design$by, "region")
  )
  claims$part <- joined_texts(claims$part, effects$within, ", ")
  given <- effects$source == given_source(design)
  claims$finding[given] <- if (isTRUE(design$human_effects$published)) {
    "as published"
  } else {
    "as given"
  }
  first <- claims$claim == claims$claim[1] &
    (claims$response == claims$response[1] | !named)
  own <- claims[first & !people, ]
  theirs <- claims[first & people, ]
  headline(
    c(
      if (nrow(theirs)) answer_people_effect(theirs[theirs$model == theirs$model[1], ]),
      if (nrow(own)) {
        answer_claim(
          own,
          if (predicts) {
            "the effect that surprisal predicts"
          } else {
            "the effect on surprisal"
          }
        )
      },
      if (predicts) answer_shortfall(own, theirs)
    ),
    claims,
    "effects",
    "People's effect and the models', region by region, with 95% intervals.",
    leads = TRUE
  )
}

answer_people_effect <- function(claims) {
  if (all(is.na(claims$p.value))) {
    glue("For {claims$model[1]}, {claims$claim[1]} was {size_range(claims)}.")
  } else {
    answer_claim(claims, glue("people's effect, {claims$claim[1]},"))
  }
}

answer_shortfall <- function(own, people) {
  people <- people[match_rows(own, people, "part"), ]
  known <- !is.na(people$conf.low)
  sides <- c(
    below = sum(own$estimate[known] < people$conf.low[known]),
    within = sum(
      own$estimate[known] >= people$conf.low[known] &
        own$estimate[known] <= people$conf.high[known]
    ),
    above = sum(own$estimate[known] > people$conf.high[known])
  )
  if (any(known)) {
    glue(
      "Of {counted(sum(known), 'prediction')}, {max(sides)} fell
      {names(which.max(sides))} the 95% interval of people's effect."
    )
  }
}

# People's effect for each item, in the critical region, or else in the first.
experiment_items <- function(run) {
  design <- run$design
  effects <- run$tables$item_effects
  if (is.null(effects) || !pairs_levels(run)) {
    return(NULL)
  }
  moved <- effects$region[abs(effects$difference) > score_tolerance]
  regions <- c(
    if (is.character(design$critical)) design$critical,
    "critical",
    levels(droplevels(moved))
  )
  region <- c(intersect(regions, effects$region), as.character(effects$region))[1]
  first <- effects[1, intersect(c("measure", "contrast"), names(effects)), drop = FALSE]
  effects <- rows_like(effects[effects$region == region, ], first)
  what <- glue(
    "{contrast_words(first$contrast)} in {claim_parts(effects[1, ], 'region')}"
  )
  units <- stats::na.omit(unique(run$tables$compared_effects$scale))
  unit <- setdiff(units[1], "response")
  c(
    item_column(run, effects[names(effects) != "model"], "observed", what, unit, 0),
    if (is.null(design$conversion)) {
      item_column(run, effects, "difference", what, design$scoring$unit, 0)
    } else {
      item_column(run, effects, "difference", paste("predicted", what), unit, 1)
    }
  )
}

experiment_section <- function(parts) {
  section_if(
    parts$tables$compared_effects,
    parts$figure(
      "effects",
      "The effect in each region, with 95% intervals.",
      if (!is.null(parts$design$conversion)) {
        "A model's effect on the response is predicted from its surprisal."
      }
    ),
    parts$table(
      "compared_effects",
      "The effects side by side",
      hide = c("statistic", "df")
    ),
    parts$table(
      "conversion_slopes",
      glue(
        "The cost of one {sub('s$', '', parts$design$scoring$unit)} in the conversion"
      )
    ),
    parts$figure("item_effects", "People's effect for each item, against the model's."),
    parts$table(
      "item_effect_correlations",
      "Correlations of the effects over items",
      hide = "r.squared"
    ),
    test_tables(parts, "observed_", "people", folded = TRUE),
    test_tables(parts, "surprisal_", "surprisal", folded = TRUE),
    test_tables(parts, "predicted_", "predicted responses", folded = TRUE)
  )
}

# Regions along the axis. Effects in one unit share a row of panels.
#' @rdname plot_choices
#' @export
plot_effects <- function(run) {
  run <- as_opened_run(run)
  design <- run$design
  effects <- table_of(run, "compared_effects", experiment_tables)
  measure <- as.character(effects[["measure"]] %||% NA)
  several <- length(unique(stats::na.omit(measure))) > 1
  row <- ifelse(
    is.na(measure),
    "Surprisal",
    if (several) spoken(measure) else "Response"
  )
  row <- ifelse(effects$scale == "response", row, glue("{row} ({effects$scale})"))
  effects$.row <- factor(row, unique(row))
  effects$.x <- effects$region
  effects$within <- factor(effects$within, unique(effects$within))
  source <- sub("^(predicted from|surprisal of) ", "", effects$source)
  effects$.series <- factor(source, unique(source))
  contrasts <- unique(effects$contrast)
  effects$.column <- panel_labels(
    effects,
    c(design$by, "within", if (length(contrasts) > 1) "contrast")
  )

  across <- nlevels(effects$.column)
  plot <- point_plot(effects, "estimate", lines = TRUE, design) +
    reference_line(0) +
    ggplot2::facet_grid(
      if (across > 1) .row ~ .column else .row ~ .,
      scales = "free_y",
      labeller = \(x) lapply(x, wrap_labels, 22)
    ) +
    ggplot2::labs(
      x = "Region",
      y = if (length(contrasts) > 1) {
        "Difference"
      } else {
        capitalised(contrast_words(contrasts))
      }
    ) +
    theme_psylm() +
    cell_axis(effects$.x, text_width / across)
  sized(plot, min(3 + 2.2 * across, text_width), 1.7 + 1.95 * nlevels(effects$.row))
}

#' @rdname plot_choices
#' @export
plot_item_effects <- function(run) {
  run <- as_opened_run(run)
  design <- run$design
  items <- table_of(run, "item_effects", experiment_tables)
  # Before the manipulation, a model has no effect to show.
  moved <- stats::ave(abs(items$difference), items$region, FUN = max) > score_tolerance
  items <- items[moved | !any(moved), ]
  items$.model <- short_names(items$model)
  items$.row <- cell_labels(
    items,
    c(".model", varied_columns(items, intersect("measure", names(items))))
  )
  items$.series <- cell_labels(
    items,
    c(design$by, design$factors[-1], varied_columns(items, "contrast")),
    ""
  )
  by_model <- nlevels(items$.series) == 1
  if (by_model) {
    items$.series <- items$.model
  }
  converted <- !is.null(design$conversion)
  units <- unique(c(unlist(lapply(
    c(design$responses$measures, design$conversion_responses$measures),
    `[[`,
    "unit"
  ))))
  several <- length(unique(items[["measure"]])) > 1
  unit <- if (length(units) == 1 && !several) glue(" ({units})")
  published <- if (isTRUE(design$human_effects$published)) ", as published"
  plot <- ggplot2::ggplot(
    items,
    aes(.data$difference, .data$observed, colour = .data$.series, shape = .data$.series)
  ) +
    reference_line(0) +
    ggplot2::geom_point(size = 1.5, alpha = 0.8) +
    series_scales(items$.series, if (by_model) design, legend = !by_model) +
    ggplot2::scale_x_continuous(n.breaks = 4) +
    ggplot2::facet_wrap(
      ~ .row + region,
      ncol = length(unique(items$region)),
      scales = if (several) "free" else "free_x",
      labeller = \(x) list(wrap_labels(paste(x$.row, x$region, sep = ", "), 28))
    ) +
    ggplot2::labs(
      x = if (converted) {
        paste0("Predicted effect", unit)
      } else {
        score_title(design, "effect on surprisal")
      },
      y = paste0("People's effect", published, unit)
    ) +
    theme_psylm()
  sized(plot, text_width, 1.6 + 1.9 * nlevels(items$.row))
}
