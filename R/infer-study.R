# How a run's analyses use judge_design(), and how a report shows its tables.

# Float32 scores of the same text differ by less than this.
score_tolerance <- 1e-3

score_scale <- function(design, values) {
  unit <- score_unit(design)
  response_scale("surprisal", values, unit, if (!is.null(unit)) score_tolerance)
}

# The plan for one response of a study's rows. `...` changes or adds parts.
study_plan <- function(design, rows, response, ...) {
  analysis <- design$analysis
  choice <- response == "outcome"
  plan <- list(
    response = response,
    scale = if (choice) {
      response_scale("choice")
    } else {
      score_scale(design, rows[[response]])
    },
    factors = design$factors,
    groupings = as.list(grouping_columns(design)),
    covariates = analysis$covariates,
    formula = own_formula(analysis$formula, response),
    contrasts = Filter(\(contrast) is.null(contrast$comparison), design$contrasts),
    smallest = if (choice) analysis$smallest_points else analysis$smallest_surprisal
  )
  replace(plan, ...names(), list(...))
}

# The tables of each group of rows that is analysed together, by `plan_for(its rows)`.
study_tables <- function(run, data, response, plan_for, keys = character()) {
  design <- run$design
  data <- with_stimulus_columns(data, run, model_columns(design))
  tables_by_group(data, c(analysis_keys(design, data), keys), function(rows) {
    if (!all(is.na(rows[[response]]))) design_tables(judge_design(rows, plan_for(rows)))
  })
}

# `rate` covers every stimulus. If some repeat, the interval and the test belong to
# `distinct_rate`, which counts them once.
outcome_rates <- function(trials, design, by, chance = NULL) {
  by_group(trials, by, function(rows) {
    if (all(is.na(rows$outcome))) {
      return(NULL)
    }
    chance <- chance %||% chance_of(design, rows)
    rows <- with_distinct_items(rows, design)
    summarise <- \(x) {
      summarise_rates(x, clusters = grouping_columns(design), chance = chance)
    }
    rates <- summarise(rows)
    rates$ties <- sum(rows$tie, na.rm = TRUE)
    if (!is_choice(design) && !is.null(rows[["credit"]]) && !is.na(chance)) {
      rates$rate_with_ties <- mean(rows$credit, na.rm = TRUE)
    }
    if (any(rows[["unknown"]] %in% 1) && identical(design$scoring$unknown, "flag")) {
      rates$flagged <- sum(rows$unknown, na.rm = TRUE)
    }
    if (!is.null(rows[["distinct_difference"]])) {
      distinct <- summarise(without_repeats(rows))
      inferred <- c("conf.low", "conf.high", "p.value")
      rates[c("distinct_rate", inferred)] <- distinct[c("rate", inferred)]
      rates$distinct_n <- distinct$n
    }
    rates
  })
}

# What to call the `n` of a table that counts repeated texts once.
distinct_header <- function(parts) {
  if (!is.null(parts$tables$rates[["distinct_n"]])) {
    c(n = column_headers[["distinct_n"]])
  }
}

# The tables of one prefix, for a section of the report. `of` names the response.
test_tables <- function(parts, prefix, of, folded = FALSE, shown = identity) {
  table <- function(name, caption, hide = NULL, fold = TRUE) {
    hide <- c(hide, "kind", "first", "second")
    parts$table(
      paste0(prefix, name),
      paste0(capitalised(of), ": ", caption),
      hide = hide,
      folded = fold,
      # Only the table of fits lists a model that was not fitted, with the reason.
      shown = \(x) shown(if (name == "fits") x else without_unfitted(x))
    )
  }
  list(
    table("effects", "tests of the factors", "std.error", FALSE),
    table("bias", "the mean over conditions", fold = folded),
    table("planned", "planned contrasts", fold = folded),
    table("contrasts", "pairs of levels", fold = folded),
    table("fit_effects", "the regression model's tests", "note", folded),
    table(
      "fit_contrasts",
      "the regression model's pairs, from emmeans",
      "note",
      folded
    ),
    table("fit_planned", "the regression model's planned contrasts", "note"),
    table("coefficients", "coefficients", "note"),
    table("random_effects", "random effects"),
    table(
      "fits",
      "how each model was fitted",
      c("rate", "logLik", "AIC", "BIC", "call")
    ),
    parts$figure(
      paste0(prefix, "residuals"),
      glue("{capitalised(of)}: residuals. They should lie along the dashed lines.")
    )
  )
}

without_unfitted <- function(table) {
  if (is.null(table[["method"]])) table else table[!table$method %in% "none", ]
}

max_residual_panels <- 6

# The entry of a topic's figures for the residuals of one table of fits.
residual_figure <- function(analysis, prefix, table = paste0(prefix, "fits")) {
  records <- analysis$fit_records[[table]]
  linear <- !vapply(records, \(record) is.null(record$residuals), NA)
  if (!any(linear)) {
    return(NULL)
  }
  fits <- analysis$tables[[table]][linear, ]
  keys <- names(fits)[seq_len(match("formula", names(fits)) - 1)]
  if (nrow(fits) > max_residual_panels) {
    keys <- intersect(keys, "model")
  }
  if (length(keys)) {
    fits$model <- short_names(fits$model)
  }
  records <- stats::setNames(records[linear], cell_labels(fits, keys, ""))
  stats::setNames(list(\(analysis) residual_plot(records)), paste0(prefix, "residuals"))
}
