# From surprisal to the time that it predicts, by slopes that other data give.

# The responses to fit the slopes to: another study's, or this one's fillers.
conversion_data <- function(run) {
  design <- run$design
  if (!is.null(run$conversion_words)) {
    settings <- exact_list(design$conversion_responses)
    list(settings = settings, parts = run$conversion_words, rows = run$conversion_times)
  } else if (!is.null(design$conversion)) {
    data <- response_data(run)
    data$rows$response[data$rows$filler == 0] <- NA
    data
  }
}

conversion_columns <- function(data) {
  c(control_columns(data$settings), with_lags("surprisal", data$settings))
}

# The cost of one unit of surprisal at each lag, in the measure's own unit. It is
# fitted to each word's mean response, after each reader's own mean is taken off.
conversion_slopes <- function(run) {
  data <- conversion_data(run)
  settings <- data$settings
  cases <- expand.grid(
    measure = names(measures_of(settings)),
    model = as.character(unique(data$parts$model)),
    stringsAsFactors = FALSE
  )
  by_group(cases, c("model", "measure"), function(case) {
    rows <- predictor_rows(data, case$model, case$measure)
    slopes <- with_lags("surprisal", settings)
    columns <- conversion_columns(data)
    rows <- rows[stats::complete.cases(rows[c("time", columns)]), ]
    binary <- all(rows$time %in% 0:1)
    rows$time <- rows$time * if (binary) 100 else 1
    if (!is.null(rows[["participant"]])) {
      rows$time <- rows$time - stats::ave(rows$time, rows$participant)
    }
    rows$time <- stats::ave(rows$time, rows$word_id)
    rows <- rows[!duplicated(rows$word_id), ]
    if (nrow(rows) > 2 * length(columns)) {
      fit <- fit_surprisal(rows, build_formula("time", varied_columns(rows, columns)))
      found <- if (is_fitted(fit)) tidy(fit)
      found <- found[
        match(slopes, found$term),
        c("term", "estimate", "conf.low", "conf.high")
      ]
      unit <- measures_of(settings)[[case$measure]]$unit %||% "response"
      unit <- if (binary) "percentage points" else unit
      if (NROW(found)) cbind(found, n = nrow(rows), unit = unit)
    }
  })
}

# The time that a model's surprisal predicts for each of its `words`, which have a
# `stimulus` and a `word_position`. What stands before a text adds nothing.
predicted_times <- function(words, slopes) {
  places <- words[c("stimulus", "word_position")]
  each <- lapply(seq_along(slopes), function(i) {
    earlier <- replace(places, "word_position", places$word_position - (i - 1))
    surprisal <- words$surprisal[match_rows(earlier, places, names(places))]
    slopes[i] * replace(surprisal, earlier$word_position < 1, 0)
  })
  Reduce(`+`, each)
}

# A study of regions has no table of words, but its tokens give one.
words_of_tokens <- function(tokens) {
  ids <- group_ids(tokens, c("stimulus", "word_position"))
  words <- tokens[!duplicated(ids), c("stimulus", "word_position", "region")]
  words$surprisal <- rowsum(tokens$surprisal, ids)[, 1]
  words
}
