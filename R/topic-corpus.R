# Counts from a corpus, beside people's and the models' rates.
corpus_topic <- function() {
  list(
    title = "Corpus",
    question = "Do corpus frequencies explain the pattern?",
    tables = list(corpus_tables),
    section = corpus_section
  )
}

#' Compare a corpus with people and models
#'
#' The regressions over condition means in Table 5 of Li, Cong and Francis
#' (2025): the corpus on the humans, the corpus on each model, and each model
#' on the humans, with and without the corpus. The corpus enters as the rate of
#' the study's first option in each condition. Rows with the count of the other
#' option stand beside them, since the two can tell different stories. With a
#' handful of conditions, all of this is descriptive.
#'
#' @inheritParams analyse_run
#' @param corpus A data frame with the study's factors, its condition column and
#'   a count `n`. By default, the run's own.
#' @return A data frame with `response`, `predictors`, `r`, `r.squared`,
#'   `adj.r.squared`, `statistic` (F), `df`, `df.residual`, `p.value` and
#'   `source`.
#' @examples
#' compare_to_corpus(example_run())
#' @export
compare_to_corpus <- function(run, corpus = NULL) {
  local_utf8()
  run <- as_opened_run(run)
  if (!is.null(corpus)) {
    run$corpus <- corpus
    run$design$corpus <- list(published = FALSE)
  }
  run$tables <- NULL
  table_of(run, "regressions", corpus_tables)
}

corpus_tables <- function(run) {
  corpus <- run$corpus
  design <- run$design
  if (is.null(corpus) || !is_choice(design)) {
    return(NULL)
  }
  check_columns(corpus, c(design$factors, design$condition, "n"), "The corpus")
  source <- source_label(design$corpus)
  definition <- intersect("definition", names(corpus))
  counts <- by_group(corpus, definition, \(rows) corpus_counts(rows, design))
  first <- split_rows(counts, definition)[[1]]
  list(
    corpus = cbind(counts, source = source),
    regressions = with_source(corpus_regressions(run, first), source)
  )
}

corpus_counts <- function(corpus, design) {
  by_group(corpus, design$factors, function(rows) {
    count <- function(option) sum(rows$n[rows[[design$condition]] == option])
    first <- count(design$choice$option)
    second <- count(design$choice$over)
    data.frame(
      n_option = first,
      n_other = second,
      option_share = first / sum(corpus$n),
      other_share = second / sum(corpus$n),
      rate = if (first + second) first / (first + second) else NA_real_,
      n_unknown = rows[["n_unknown"]][1] %||% NA_integer_
    )
  })
}

corpus_regressions <- function(run, counts) {
  design <- run$design
  per_cell <- function(data, column) {
    cell <- factor(match_rows(data, counts, design$factors), seq_len(nrow(counts)))
    as.vector(tapply(data[[column]], cell, mean, na.rm = TRUE))
  }
  corpus <- stats::setNames(
    counts[c("rate", "n_other")],
    c(
      sprintf("corpus (%s rate)", design$choice$option),
      sprintf("corpus (%s count)", design$choice$over)
    )
  )
  trials <- surprisal_trials(run)
  models <- if (!is.null(trials)) {
    lapply(split(trials, trials$model, drop = TRUE), per_cell, "outcome")
  }
  people <- run_humans(run)
  humans <- if (all(design$factors %in% names(people))) {
    cells <- match_rows(people, counts, design$factors)
    list(humans = preferences(people, design, cells, nrow(counts)))
  }
  each <- function(x, f) stack_rows(lapply(seq_along(x), \(i) f(x[i])))
  stack_rows(list(
    each(c(humans, models), \(y) each(corpus, \(x) regress(y, x))),
    each(humans, function(y) {
      each(models, \(x) rbind(regress(y, x), regress(y, c(x, corpus[1]))))
    })
  ))
}

regress <- function(response, predictors) {
  y <- response[[1]]
  x <- do.call(cbind, predictors)
  complete <- stats::complete.cases(x, y)
  varied <- sum(complete) > ncol(x) + 1 && stats::sd(y[complete]) > 0
  fit <- if (varied) suppressWarnings(summary(stats::lm(y ~ x)))
  f <- unname(fit$fstatistic %||% rep(NA_real_, 3))
  known <- function(value) if (is.na(f[1])) NA_real_ else value
  data.frame(
    response = names(response),
    predictors = paste(names(predictors), collapse = " + "),
    r = if (ncol(x) == 1) known(stats::cor(x[complete], y[complete])) else NA_real_,
    r.squared = known(fit$r.squared),
    adj.r.squared = known(fit$adj.r.squared),
    statistic = f[1],
    df = f[2],
    df.residual = f[3],
    p.value = stats::pf(f[1], f[2], f[3], lower.tail = FALSE)
  )
}

# Terms such as "org/model + corpus (passive rate)", with the report's own names.
regression_words <- function(terms, design) {
  words <- c(
    humans = "people",
    stats::setNames(model_names(design$all_models, design), design$all_models)
  )
  vapply(strsplit(terms, " + ", fixed = TRUE), FUN.VALUE = "", function(x) {
    paste(ifelse(x %in% names(words), words[x], x), collapse = " + ")
  })
}

corpus_section <- function(parts) {
  choice <- parts$design$choice
  section_if(
    parts$tables$corpus,
    c(
      "The regressions have one point for each condition, so they are descriptive.",
      sprintf(
        "The corpus enters as its %s rate, and apart as its %s count.",
        choice$option,
        choice$over
      ),
      if (!is.null(parts$tables$corpus[["definition"]])) {
        "The counts depend on the definition; the regressions use the first one."
      }
    ),
    parts$table(
      "corpus",
      "Corpus counts",
      headers = c(
        n_unknown = "Of unknown animacy",
        n_option = capitalised(choice$option),
        n_other = capitalised(choice$over),
        option_share = paste0(capitalised(choice$option), ", of all"),
        other_share = paste0(capitalised(choice$over), ", of all"),
        rate = paste(capitalised(choice$option), "rate")
      )
    ),
    parts$table(
      "regressions",
      "Regressions over conditions",
      headers = c(
        statistic = "F",
        source = "Corpus"
      ),
      shown = function(table) {
        named <- c("response", "predictors")
        table[named] <- lapply(table[named], regression_words, parts$design)
        table
      }
    )
  )
}
