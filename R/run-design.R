# A run's design, as the manifest gives it. Its `kind` is "choice", "predictions",
# "suites", "regions" or "reading times".
as_design <- function(study) {
  lists <- c("clusters", "factors", "by", "regions", "covariates", "references")
  for (name in lists) {
    study[[name]] <- as.character(unlist(study[[name]]))
  }
  study$levels <- lapply(study[["levels"]], unlist)
  study$analysis <- exact_list(as.list(study[["analysis"]]))
  study$analysis$covariates <- as.character(unlist(study$analysis$covariates))
  study$contrasts <- lapply(study[["contrasts"]], function(contrast) {
    replace(contrast, "factor", list(unlist(contrast[["factor"]])))
  })
  study <- migrate_responses(exact_list(study))
  if (is.null(study$kind)) migrate_design(study) else study
}

is_choice <- function(design) design$kind == "choice"

# The columns of psylm's result tables. A test holds this list to them.
# fmt: skip
result_columns <- c(
  "adjust", "AIC", "baseline_rmse", "BIC", "bin", "by_fit", "call", "ceiling", "chance",
  "comparison", "conclusion", "conf.high", "conf.low", "contrast", "covariate",
  "crossed", "df", "df.residual", "distinct_rate", "estimate", "factor", "family",
  "first", "flagged", "formula", "gradient", "group", "holds_if", "kind", "largest",
  "largest.high", "largest.low", "level", "logLik", "main", "mean", "measure", "method",
  "model", "mse", "n", "n_dropped", "n_missing", "n_option", "n_other", "n_unknown",
  "nAGQ", "nobs", "note", "null", "odds.p.value", "option_share", "order",
  "other_share", "p.value", "parameter", "pll", "prediction", "r", "r.high", "r.low",
  "r.squared", "rank", "rate", "rate_with_ties", "region", "response", "rmse",
  "rmse.high", "rmse.low", "rows", "scale", "scope", "scoring", "sd", "second",
  "singular", "small", "source", "span", "split", "split_words", "statistic",
  "std.error", "successes", "survives", "term", "test", "ties", "unit", "units",
  "value", "verdict", "weighted", "within", "words", "delta_loglik", "folds",
  "heldout_delta_loglik", "label", "observed", "perplexity", "predictor",
  "on_answers", "read_from", "does_task", "share", "coded_as", "distinct_n",
  "within.low", "within.high"
)

# A factor or cluster that has one of the `taken` names gets an underscore after it,
# wherever the run names it. Prose and figures show it without.
with_free_labels <- function(run, taken) {
  design <- run$design
  roles <- c("factors", "by", "clusters", "condition")
  clashes <- intersect(c(unlist(design[roles]), design$analysis$group), taken)
  if (!length(clashes)) {
    return(run)
  }
  renamed <- list(factors = paste0(clashes, "_"))
  free <- function(names) run_names(names, renamed)
  in_formula <- function(text) in_run_names(text, renamed)
  for (name in names(Filter(is.data.frame, unclass(run)))) {
    names(run[[name]]) <- free(names(run[[name]]))
  }
  for (role in roles) {
    design[[role]] <- free(design[[role]])
  }
  names(design$levels) <- free(names(design$levels))
  design$analysis$group <- free(design$analysis$group)
  design$analysis$formula <- in_formula(design$analysis$formula)
  design$contrasts <- lapply(design$contrasts, function(contrast) {
    contrast$factor <- free(contrast$factor)
    contrast
  })
  if (!is.null(design$humans)) {
    design$humans$join <- free(unlist(design$humans$join))
    design$humans$response <- free(design$humans$response)
    design$humans$formula <- in_formula(design$humans$formula)
  }
  run$design <- design
  run
}

# The names under which a design knows some columns.
run_names <- function(names, design) {
  labels <- unlist(design[c("factors", "by", "clusters", "condition")])
  renamed <- paste0(names, "_") %in% labels & !names %in% labels
  if (length(names)) replace(names, renamed, paste0(names, "_")[renamed])
}

# The same for a formula, as text.
in_run_names <- function(formula, design) {
  if (!is.null(formula)) {
    formula <- as_model_formula(formula)
    names <- all.vars(formula)
    symbols <- stats::setNames(lapply(run_names(names, design), as.name), names)
    formula_text(do.call(substitute, list(formula, symbols)))
  }
}

run_title <- function(run) {
  if (nzchar(run$design$title %||% "")) run$design$title else run$design$name
}

run_models <- function(run) {
  tables <- Filter(is.data.frame, unclass(run))
  scored <- tables[intersect(c("scores", "trials", "regions", "words"), names(tables))]
  unique(unlist(lapply(scored, \(table) levels(table$model))))
}

trials_by <- function(run, method) {
  trials <- run$trials[run$trials$method == method, , drop = FALSE]
  with_several_wordings(trials)
}

surprisal_trials <- function(run) trials_by(run, "surprisal")

model_rows <- function(trials, model) {
  known <- as.character(unique(trials$model))
  if (length(model) != 1 || !model %in% known) {
    refuse("Name one of the run's models. ", suggest(c(model, "")[1], known))
  }
  trials[trials$model == model, ]
}

# The columns that say which rows are analysed together.
analysis_keys <- function(design, data) {
  intersect(
    c("model", "prompt_name", "prediction", "comparison", design$by),
    names(data)
  )
}

# Repeated stimuli count once in any test or interval.
without_repeats <- function(trials) {
  distinct <- trials[["distinct_difference"]]
  if (is.null(distinct)) {
    return(trials)
  }
  trials$outcome <- ifelse(is.na(trials$outcome), NA, as.integer(distinct > 0))
  repeated <- is.na(distinct) & !is.na(trials$difference)
  trials$difference <- distinct
  trials[!repeated, ]
}

# The chance rate of the formula behind some rows. It is NA where it is not known.
chance_of <- function(design, rows) {
  if (is_choice(design) && is.null(rows[["comparison"]])) {
    return(0.5)
  }
  claims <- if (is.null(rows[["comparison"]])) {
    design$predictions
  } else {
    design$comparisons
  }
  named <- unique(rows[["comparison"]] %||% rows[["prediction"]] %||% claims[[1]]$name)
  chances <- lapply(claims, function(claim) {
    suites <- unlist(claim$suites)
    if (
      claim$name %in% named && (is.null(suites) || any(suites %in% rows[["suite"]]))
    ) {
      claim$chance %||% NA_real_
    }
  })
  chances <- unique(unlist(chances))
  if (length(chances) == 1) chances else NA_real_
}

# What groups a run's trials. Rows of one item are not independent either.
grouping_columns <- function(design) c("item", design$clusters)

# Item numbers restart in each suite or experiment.
with_distinct_items <- function(rows, design) {
  if (!is.null(rows[["item"]])) {
    rows$item <- group_ids(rows, intersect(c(design$by, "item"), names(rows)))
  }
  rows
}

measure_column <- function(design) {
  if (identical(design$scoring$measure, "mean")) "mean_surprisal" else "surprisal"
}

score_unit <- function(design) {
  unit <- design$scoring$unit
  if (!is.null(unit)) {
    paste0(
      unit,
      switch(design$scoring$measure, mean = " per token", slor = " per word")
    )
  }
}

# A formula of the study file, whose predictors serve any response.
own_formula <- function(text, response) {
  if (!is.null(text)) {
    formula <- as_model_formula(text)
    formula[[2]] <- if (is.character(response)) as.name(response) else response
    formula
  }
}

# The columns that the study's own model names.
model_columns <- function(design) {
  formula <- own_formula(design$analysis$formula, "item")
  c(all.vars(formula), design$analysis$covariates)
}

# A model may use any column of the stimuli. Those of numbers are continuous.
with_stimulus_columns <- function(data, run, columns, type = as_typed) {
  design <- run$design
  if (is.null(data) || is.null(run$stimuli)) {
    return(data)
  }
  keys <- if (is.null(data[["stimulus"]])) {
    intersect(c(design$by, "item", design$factors, design$condition), names(data))
  } else {
    "stimulus"
  }
  for (column in intersect(setdiff(columns, names(data)), names(run$stimuli))) {
    values <- type(run$stimuli[[column]])
    data[[column]] <- values[match_rows(data, run$stimuli, keys)]
  }
  data
}

is_blank <- function(x) is.na(x) | trimws(x) %in% c("", "NA")

# A column as numbers if all its values are, and else as labels.
as_typed <- function(values) {
  if (!is.character(values)) {
    return(values)
  }
  numbers <- as_numbers(values)
  blank <- is_blank(values)
  if (all(blank | !is.na(numbers))) numbers else replace(values, blank, NA)
}

as_numbers <- function(x) {
  suppressWarnings(as.numeric(if (is.factor(x)) as.character(x) else x))
}

# A table of an analysis, computed by `tabulate` if `run` has not been analysed.
table_of <- function(run, name, tabulate, required = TRUE) {
  table <- (run$tables %||% tabulate(run))[[name]]
  if (required && !NROW(table)) {
    refuse("This run has no data for the table ", quoted(name), ".")
  }
  table
}

source_label <- function(settings) {
  source <- if (nzchar(settings$source %||% "")) settings$source else "user's file"
  if (isTRUE(settings$published)) paste("published in", source) else source
}

with_source <- function(table, source) {
  if (NROW(table)) cbind(table, source = source)
}
