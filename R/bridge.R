# R's end of the bridge: the Python worker passes a request in JSON, and gets
# its result or its error back in JSON.
answer_request <- function(json) {
  local_utf8()
  reply <- tryCatch(
    {
      request <- jsonlite::parse_json(json)
      handler <- switch(
        request$request,
        analyse = \(path, out) summary_text(analyse_run(path, out)),
        check = check_request,
        compare = compare_request,
        draw_test = draw_test,
        fit = fit_request,
        plot_words = plot_words_request,
        probe = probe_request,
        self_test = self_test,
        versions = \() as.list(r_versions())
      )
      list(result = do.call(handler, request$arguments))
    },
    error = function(error) {
      list(
        error = conditionMessage(error),
        input = inherits(error, "psylm_input_error")
      )
    }
  )
  json <- jsonlite::toJSON(
    reply,
    auto_unbox = TRUE,
    digits = I(17),
    null = "null"
  )
  enc2utf8(as.character(json))
}

# The same over Rscript's standard input and output. A reply's line begins with `mark`.
serve_requests <- function(mark) {
  load_dependencies()
  input <- file("stdin", "r")
  while (length(request <- readLines(input, 1, encoding = "UTF-8"))) {
    writeLines(paste0("\n", mark, answer_request(request)), useBytes = TRUE)
    flush(stdout())
  }
}

# Called as the worker starts, while Python is busy scoring.
load_dependencies <- function() {
  imports <- strsplit(utils::packageDescription("psylm")$Imports, ",")[[1]]
  lapply(trimws(sub("\\(.*", "", imports)), loadNamespace)
  # The cores that this process may use, unless MC_CORES has set their number.
  if (can_fork() && is.null(getOption("mc.cores"))) {
    options(mc.cores = min(max(length(parallel::mcaffinity()), 2), 8))
  }
}

check_request <- function(study, stimuli, humans) {
  design <- as_design(study)
  stimuli <- from_columns(stimuli)
  columns <- c(model_columns(design), design$analysis$group)
  if (!is.null(design$responses[["baseline"]])) {
    baseline_formula(NULL, design, list(log = FALSE))
  }
  if (design$kind == "reading times") {
    lagged <- c(names(stimuli), "length", "frequency", model_predictors)
    known <- c(
      "time",
      "word_type",
      "surprisal_sum",
      unlist(lapply(lagged, with_lags, design$responses))
    )
    stimuli[setdiff(known, names(stimuli))] <- 0
    terms <- formula_terms(own_formula(
      design$analysis$formula %||% "y ~ surprisal",
      "time"
    ))
    if (
      !any(vapply(terms$fixed, is_surprisal_term, NA)) &&
        is.null(effect_formula(design))
    ) {
      refuse("The formula has no fixed effect of surprisal. Add `surprisal` to it.")
    }
  }
  check_columns(stimuli, columns, "For [analysis], the stimulus table")
  trial <- intersect(c(design$by, "item", design$factors), names(stimuli))
  for (name in setdiff(columns, c(trial, design$clusters))) {
    by_text <- !is_nested(group_ids(stimuli, trial), group_ids(stimuli, name))
    if (by_text && length(c(design$predictions, design$comparisons))) {
      refuse(glue(
        "[analysis] names {quoted(name)}, which differs between the texts of one trial.
        Give them all one value, such as the difference between theirs."
      ))
    }
  }
  if (!is.null(humans)) {
    as_human_data(from_columns(humans), stimuli, design, design$humans)
  }
  TRUE
}

fit_request <- function(kind, data, formula, table, by, within, weights) {
  fit <- do.call(fitter_of(kind), list(from_columns(data), formula, weights))
  to_columns(switch(
    table,
    coefficients = tidy(fit),
    contrasts = contrast_conditions(fit, unlist(by), unlist(within)),
    effects = test_effects(fit),
    fit = glance(fit)
  ))
}

compare_request <- function(data, baseline, predictors, group, folds, pairs) {
  if (is.null(names(predictors))) {
    predictors <- as.character(predictors)
  }
  to_columns(compare_predictors(
    from_columns(data),
    baseline,
    predictors,
    group,
    folds,
    pairs
  ))
}

plot_words_request <- function(scores, file) {
  save_figure(plot_words(from_columns(scores), "text"), file)
  TRUE
}

probe_request <- function(labels, file, factor, group, folds, figure) {
  labels <- from_columns(labels)
  values <- readBin(file, "double", file.size(file) / 4, 4, endian = "little")
  vectors <- as.data.frame(matrix(values, nrow(labels), byrow = TRUE))
  names(vectors) <- tolower(names(vectors))
  probe <- probe_layers(cbind(labels, vectors), factor, group, folds)
  if (!is.null(figure)) {
    save_figure(plot_probe(probe), figure)
  }
  to_columns(probe)
}

# Packages that load can still be broken, as lme4 is by a new Matrix.
self_test <- function() {
  fit <- with_notes(fit_choice(
    lme4::cbpp,
    cbind(incidence, size - incidence) ~ period + (1 | herd)
  ))
  if (!identical(fit$value$method, "glmer")) {
    stop(
      "lme4 cannot fit a model: ",
      toString(c(fit$notes$message, fit$value$notes$message)),
      " It may be built against another Matrix. In R, run: ",
      "install.packages(c(\"Matrix\", \"lme4\"), type = \"source\")"
    )
  }
  paste(
    "glmer fitted, and emmeans gave",
    nrow(contrast_conditions(fit$value)),
    "contrasts"
  )
}

draw_test <- function() {
  plot <- ggplot2::ggplot(data.frame(x = 1), aes(.data$x, .data$x)) +
    ggplot2::geom_point() +
    theme_psylm()
  files <- withr::local_tempfile(fileext = c(".png", ".pdf"))
  save_figure(sized(plot, 2, 2), files)
  "a PNG and a PDF were drawn"
}

# Tables cross both bridges as explicitly typed columns, because the automatic
# conversions of rpy2 and reticulate corrupt missing values.
from_columns <- function(columns) {
  values <- lapply(columns, function(column) {
    cells <- as.list(column$values)
    cells[lengths(cells) == 0] <- NA
    x <- as.vector(unlist(cells) %||% logical(), column$type)
    if (is.null(column$levels)) x else factor(x, unlist(column$levels))
  })
  list2DF(stats::setNames(values, vapply(columns, `[[`, "", "name")))
}

to_columns <- function(data) {
  unname(Map(
    function(name, x) {
      if (is.factor(x)) {
        x <- as.character(x)
      }
      if (is.character(x)) {
        x <- enc2utf8(x)
      }
      cells <- as.list(x)
      cells[is.na(x)] <- list(NULL)
      list(name = name, type = typeof(x), values = unname(cells))
    },
    enc2utf8(names(data)),
    data
  ))
}
