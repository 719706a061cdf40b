#' Treat your own trials as a run
#'
#' Gives any data frame the analyses, figures and report of a run folder. Trials
#' whose `method` is `"prompt"`, as in a run's own, are kept apart from the others.
#'
#' @param data A data frame with a row for each model, item and condition.
#' @param factors Columns of the design's factors, within or between items.
#' @param clusters Columns that group items, such as the verb.
#' @param outcome,difference The columns with the choice (0 or 1) and with the
#'   continuous score. One of them may be absent.
#' @param item,model The columns that name the item and the language model.
#'   Without a model column, all rows belong to one model.
#' @param options What outcomes 1 and 0 are called.
#' @param title The report's title.
#' @param by Columns of parts that are analysed apart, such as experiments.
#' @param analysis A list with keys of a study file's `[analysis]` section, such as
#'   `formula`, `covariates` or `smallest_points`.
#' @return A `psylm_run`, for [analyse_run()] and the `plot_*()` functions.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' as_run(trials, factors = "animacy", clusters = "verb")
#' @export
as_run <- function(
  data,
  factors = character(),
  clusters = character(),
  outcome = "outcome",
  difference = "difference",
  item = "item",
  model = "model",
  options = c("first option", "second option"),
  title = "Reanalysis",
  by = character(),
  analysis = list()
) {
  local_utf8()
  roles <- c(outcome = outcome, difference = difference, model = model)
  named <- !c(missing(outcome), missing(difference), missing(model))
  check_columns(data, c(item, factors, clusters, by, roles[named]))
  if (!any(c(outcome, difference) %in% names(data))) {
    check_columns(data, outcome)
  }
  keys <- c("formula", "covariates", "smallest_points", "smallest_surprisal", "group")
  for (key in setdiff(names(analysis), keys)) {
    refuse("`analysis` has no key ", quoted(key), ". ", suggest(key, keys))
  }
  if (inherits(analysis$formula, "formula")) {
    analysis$formula <- formula_text(analysis$formula)
  }
  in_order <- function(x) if (is.factor(x)) droplevels(x) else factor(x, unique(x))
  trials <- as.data.frame(data)
  trials[c(by, factors)] <- lapply(trials[c(by, factors)], in_order)
  design <- as_design(list(
    kind = "choice",
    name = "reanalysis",
    title = title,
    factors = factors,
    clusters = setdiff(clusters, item),
    by = by,
    analysis = analysis,
    choice = list(option = options[1], over = options[2]),
    predictions = list(list(name = options[1], chance = 0.5)),
    levels = lapply(trials[c(by, factors)], levels)
  ))
  check_columns(data, c(setdiff(model_columns(design), "item"), analysis$group))
  own <- c("item", "outcome", "difference", "tie", "credit", "repeat")
  run <- with_free_labels(
    new_run(list(trials = trials), design),
    c(own, result_columns)
  )
  trials <- run$trials
  column <- function(name, otherwise) {
    if (name %in% c(factors, by)) otherwise else data[[name]] %||% otherwise
  }
  methods <- as.character(column("method", "surprisal"))
  kept_apart <- setequal(methods, c("surprisal", "prompt"))
  trials$model <- in_order(column(model, "model"))
  trials$method <- if (kept_apart) methods else "surprisal"
  trials$item <- as.character(data[[item]])
  trials$difference <- column(difference, NA_real_)
  trials$outcome <- column(outcome, trials$difference > 0) * 1L
  trials$tie <- column("tie", as.integer(trials$difference %in% 0))
  if (kept_apart && !all(paste(options, "first") %in% trials[["order"]])) {
    message("The prompt trials are left out. To analyse them, name the `options`.")
    trials <- trials[trials$method == "surprisal", ]
  }
  run$trials <- trials
  run
}
