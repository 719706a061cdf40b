# What people did: their means by condition, and tests of their trials.
people_topic <- function() {
  list(
    title = "People",
    question = "What did people do?",
    tables = list(human_summaries, human_tests),
    figures = function(analysis) {
      by_cell <- any(analysis$design$factors %in% names(analysis$tables$human_rates))
      c(
        if (by_cell) list(humans = plot_humans),
        residual_figure(analysis, "human_", "human_fit")
      )
    },
    findings = \(analysis) describe_people(analysis, stats = FALSE),
    results = \(analysis) describe_people(analysis, stats = TRUE),
    methods = describe_people_methods,
    headline = people_headline,
    items = people_items,
    section = people_section
  )
}

#' Fit a mixed model to human trials
#'
#' Choices get [fit_choice()], ratings on a scale of up to 11 points get
#' [fit_ratings()], and other responses get [fit_surprisal()]. Participants, items
#' and the study's clusters each get a random intercept, and a term for each effect
#' that varies within them.
#'
#' @inheritParams compare_to_humans
#' @param model A language model of the run. Its surprisal difference is then
#'   the predictor, in place of the factors.
#' @param formula A formula to fit in place of that model. The column on its left
#'   is taken to be the response, and may be transformed, as in `log(rt)`.
#'   It may use `participant`, `item`, any column of the human data or
#'   of the stimuli, and with `model`, `difference`.
#' @inherit fit_choice return
#' @export
fit_humans <- function(run, humans = NULL, ..., model = NULL, formula = NULL) {
  local_utf8()
  run <- open_with_humans(run, humans, ...)
  if (!is.null(formula) && !is.null(run$humans)) {
    run$design$humans$formula <- in_run_names(formula, run$design)
  }
  data <- run_humans(run)
  if (!identical(attr(data, "level"), "trials")) {
    refuse("A mixed model needs human trials. Name their `participant` column.")
  }
  data <- human_trials(data, run, model)
  plan <- human_plan(data, run$design, model, always = !is.null(formula))
  prepared <- design_model(data, plan)
  fitter_of(plan$scale$family)(
    rbind(prepared$rows, prepared$unusable),
    prepared$formula
  )
}

# The trials, with a language model's `difference` if one is named. Where a row rates
# one option, it gets half of that difference, for or against it.
human_trials <- function(data, run, model = NULL) {
  design <- run$design
  if (!is.null(model)) {
    check_columns(data, "item", "The human data")
    trials <- model_rows(surprisal_trials(run), model)
    at <- match_rows(data, trials, c("item", human_cells(data, design)))
    side <- if (rates_options(data, design)) option_side(data, design) / 2 else 1
    data$difference <- trials$difference[at] * side
  }
  with_distinct_items(data, design)
}

human_scale <- function(data, design) {
  trials <- identical(attr(data, "level"), "trials")
  if (trials && all(data$response %in% 0:1)) {
    response_scale("choice")
  } else if (trials && is_rating(data$response)) {
    response_scale("ratings", c(data$response, unlist(design$humans$scale)))
  } else {
    response_scale("surprisal", data$response, unlist(design$humans[["unit"]])[[1]])
  }
}

human_groupings <- function(data, design) {
  intersect(c("participant", grouping_columns(design)), names(data))
}

# The study's formula is for the factors, or with `difference` for the prediction
# from a language model, unless it is to be used `always`.
human_plan <- function(data, design, model = NULL, always = FALSE) {
  factors <- varied_columns(data, human_factors(data, design))
  formula <- with_response(design$humans$formula, "response")
  predicts <- !is.null(model)
  if (!always && ("difference" %in% all.vars(formula)) != predicts) {
    formula <- NULL
  }
  fixed <- if (predicts) intersect(factors, design$condition) else factors
  exact_list(list(
    response = "response",
    scale = if (is_transformed(formula)) {
      response_scale("surprisal", 1, paste("in", formula_text(formula[[2]])))
    } else {
      human_scale(data, design)
    },
    factors = fixed,
    # A model's difference is one value for each item and cell, so those get effects.
    random = setdiff(factors, fixed),
    covariates = if (predicts) "difference",
    groupings = as.list(human_groupings(data, design)),
    formula = formula,
    contrasts = if (!predicts && !rates_options(data, design)) {
      Filter(\(contrast) is.null(contrast$comparison), design$contrasts)
    },
    smallest = if (!predicts) design$humans$smallest,
    pairs = !predicts
  ))
}

# Whether the human responses are about what the models' trials are.
is_comparable <- function(data, run) {
  by_text <- any(run$design$condition %in% names(data))
  !is.null(data) && (is_choice(run$design) || !by_text)
}

human_tests <- function(run) {
  data <- run_humans(run)
  if (!identical(attr(data, "level"), "trials")) {
    return(NULL)
  }
  trials <- surprisal_trials(run)
  trials <- trials[!is.na(trials$difference), ]
  one_prediction <- length(unique(trials[["prediction"]])) < 2
  models <- if (
    !is.null(data[["item"]]) && is_comparable(data, run) && one_prediction
  ) {
    as.character(unique(trials$model))
  }
  results <- map_parallel(c(list(NULL), as.list(models)), function(model) {
    rows <- human_trials(data, run, model)
    tables <- design_tables(judge_design(rows, human_plan(rows, run$design, model)))
    if (is.null(model)) {
      names(tables)[names(tables) == "fits"] <- "fit"
      return(with_prefix(tables, "human_"))
    }
    tables <- list(
      human_slopes = tables$effects[grepl("\\bdifference\\b", tables$effects$term), ],
      human_prediction = tables$coefficients,
      human_prediction_fits = tables$fits,
      human_prediction_basis = tables$basis
    )
    lapply(tables, with_keys, list(model = model))
  })
  stack_tables(results)
}

human_summaries <- function(run) {
  data <- run_humans(run)
  if (!is.null(data)) list(human_rates = human_rates(data, run$design))
}

# Each condition's human mean, from 0 to 1 if the scale is known. Where each row rates
# one option, it is the difference between the options.
human_rates <- function(data, design) {
  scale <- if (rates_options(data, design)) {
    "difference"
  } else if (anyNA(data$rate)) {
    "response"
  } else {
    "proportion"
  }
  level <- attr(data, "level")
  rows <- with_distinct_items(data, design)
  cells <- human_factors(data, design)
  rates <- if (scale == "difference") {
    by_group(rows, human_cells(data, design), \(x) {
      option_gap(structure(x, level = level), design)
    })
  } else if (level == "conditions") {
    k <- data$rate * data$n
    bound <- function(p) stats::qbeta(p, k + 0.5, data$n - k + 0.5)
    cbind(
      data[cells],
      n = data$n,
      mean = if (scale == "response") data$response else data$rate,
      conf.low = pmin(bound(alpha / 2), data$rate),
      conf.high = pmax(bound(1 - alpha / 2), data$rate)
    )
  } else {
    groupings <- human_groupings(data, design)
    means <- mean_table(rows, cells, groupings, "response", human_scale(data, design))
    ends <- unlist(design$humans$scale) %||% c(0, 1)
    if (scale == "proportion") {
      shown <- c("mean", "conf.low", "conf.high")
      means[shown] <- lapply(means[shown], \(x) clamp((x - ends[1]) / diff(ends)))
    }
    means[names(means) != "n_missing"]
  }
  plain_frame(cbind(rates, scale = scale, source = source_label(design$humans)))
}

option_gap <- function(rows, design) {
  design$humans$formula <- NULL
  plan <- human_plan(rows, design)
  rows$.side <- factor(option_side(rows, design), c(1, -1))
  plan[c("factors", "formula", "contrasts", "fit")] <- list(".side", NULL, NULL, FALSE)
  gap <- if (length(plan$groupings)) judge_design(rows, plan)$contrasts
  per <- if (plan$scale$family == "choice") 100 else 1
  data.frame(
    n = nrow(rows),
    mean = (gap$estimate %||%
      (per * preferences(rows, design, rep(1, nrow(rows)), 1))) /
      per,
    conf.low = (gap$conf.low %||% NA) / per,
    conf.high = (gap$conf.high %||% NA) / per
  )
}

describe_people <- function(analysis, stats) {
  design <- analysis$design
  tables <- part_tables(analysis$tables, "human_")
  slopes <- tables$slopes
  unit <- sub("s( |$)", "\\1", score_unit(design) %||% "unit")
  names <- as.character(short_names(slopes$model))
  c(
    paragraph(describe_tests(
      tables,
      "people's response",
      design$humans$smallest,
      stats
    )),
    paragraph(lapply(seq_len(NROW(slopes)), function(row) {
      if (slopes$term[row] != "difference") {
        effect <- describe_effects(slopes[row, ], "people's response", NULL, stats)
        return(opened_by(glue("For {names[row]}"), effect))
      }
      subject <- glue(
        "the change in people's
        {if (tables$rates$scale[1] == 'difference') 'preference' else 'response'} for
        each {unit} of {difference_name(design)} of {names[row]}"
      )
      describe_claim(slopes[row, ], subject, NULL, stats)
    }))
  )
}

describe_people_methods <- function(analysis) {
  tables <- analysis$tables
  design <- analysis$design
  source <- design$humans$source
  if (is.null(tables$human_rates)) {
    return(NULL)
  }
  paragraph(
    if (isTRUE(nzchar(source))) glue("The human data are from {source}."),
    if (tables$human_rates$scale[1] == "difference") {
      with(
        design$choice,
        glue(
          "People responded to each option apart, so their preference is the response to
        {option} minus that to {over}."
        )
      )
    },
    if (!is.null(design$humans$n) && is.null(tables$human_fit)) {
      glue("We assumed {design$humans$n} human responses behind each rate.")
    },
    describe_fits(tables$human_fit, "the human trials"),
    describe_fits(
      tables$human_prediction_fits,
      "their prediction from a language model"
    )
  )
}

people_headline <- function(analysis) {
  design <- analysis$design
  tables <- part_tables(analysis$tables, "human_")
  claims <- effect_rows(tables, design, "people's response")
  headline(answer_effects(claims)[1], claims)
}

people_items <- function(run) {
  design <- run$design
  data <- run_humans(run)
  if (
    !is.null(data[["item"]]) && is_comparable(data, run) && is.null(response_data(run))
  ) {
    keys <- c("item", human_cells(data, design))
    ids <- group_ids(data, keys)
    rows <- data[!duplicated(ids), keys, drop = FALSE]
    rows$response <- preferences(data, design, ids, nrow(rows))
    what <- if (rates_options(data, design)) "preference" else "mean response"
    item_column(run, rows, "response", what, versus = 1)
  }
}

people_section <- function(parts) {
  section_if(
    parts$tables$human_rates,
    parts$figure("humans", "The human responses, with 95% intervals."),
    parts$table("human_rates", "Human means by condition"),
    test_tables(parts, "human_", "human trials"),
    parts$table(
      "human_fit",
      "Human trials: how the model was fitted",
      hide = c("rate", "logLik", "AIC", "BIC", "call"),
      folded = TRUE
    ),
    parts$table(
      "human_slopes",
      "Human trials predicted from each model's difference",
      hide = "kind"
    ),
    parts$table("human_prediction", "Those predictions' coefficients", folded = TRUE)
  )
}

#' @rdname plot_choices
#' @export
plot_humans <- function(run) {
  run <- as_opened_run(run)
  rates <- plot_table(run, "human_rates", human_summaries)
  rates$.panel <- rates$.group
  caption <- ggplot2::labs(caption = wrap_labels(human_caption(rates), 64))
  if (
    rates$scale[1] == "proportion" &&
      is_choice(run$design) &&
      is.null(run$design$humans$scale)
  ) {
    rates$rate <- rates$mean
    return(choice_bars(rates, run$design) + caption)
  }
  rates$.series <- cell_labels(rates, intersect(run$design$condition, names(rates)), "")
  title <- switch(
    rates$scale[1],
    proportion = "\n(from 0 to 1)",
    difference = paste0(
      ",\n",
      run$design$choice$option,
      " minus ",
      run$design$choice$over
    )
  )
  in_panels(
    point_plot(rates, "mean") +
      caption +
      ggplot2::labs(
        x = factor_title(run$design),
        y = paste0(
          "Mean human response",
          title %||% sprintf(" (%s)", unlist(run$design$humans[["unit"]]))
        )
      )
  )
}

human_caption <- function(rates) paste0("Human data: ", rates$source[1], ".")
