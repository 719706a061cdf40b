# People's responses to words, regions or whole texts, beside what predicts them.

# The `settings`, each model's `parts`, and the `rows` of responses. Whatever a part is,
# its columns are named as a word's.
response_data <- function(run) {
  settings <- run$design$responses
  as_words <- function(table) {
    stats::setNames(table, sub("^part($|_id$|_position$)", "word\\1", names(table)))
  }
  if (!is.null(settings) && NROW(run$words %||% run$parts)) {
    list(
      settings = exact_list(settings),
      parts = run$words %||% as_words(run$parts),
      rows = run$reading_times %||% as_words(run$responses)
    )
  }
}

# The measures, each with its `name`, its `unit`, and whether to take its `log`.
measures_of <- function(settings) {
  measures <- lapply(settings$measures, exact_list)
  stats::setNames(measures, vapply(measures, `[[`, "", "name"))
}

# The names of a predictor for the part itself and for the parts before it.
with_lags <- function(name, settings) {
  paste0(name, c("", sprintf("_lag%d", seq_len(settings$spillover))))
}

without_lag <- function(names) sub("_lag\\d$", "", names)

# fmt: skip
model_predictors <- c(
  "surprisal", "corrected_surprisal", "entropy", "mean_surprisal", "slor",
  "penalised_log_probability"
)
# fmt: skip
response_labels <- c(
  "participant", "item", "word_type", "word_id", "word", "measure", "region", "filler",
  "position", "response"
)

# The responses in one measure, as `time`, with one model's predictors and their lags.
predictor_rows <- function(data, model, measure) {
  settings <- data$settings
  parts <- data$parts[data$parts$model == model, ]
  rows <- data$rows[data$rows$measure == measure, ]
  own <- setdiff(names(rows), response_labels)
  rows[own] <- lapply(rows[own], \(x) {
    as_typed(if (is.factor(x)) as.character(x) else x)
  })
  at <- match(rows$word_id, parts$word_id)
  values <- lapply(
    parts[intersect(c("frequency", model_predictors), names(parts))],
    as_numbers
  )
  values$length <- nchar(parts$word)
  if (isTRUE(settings$corrected)) {
    values$surprisal <- values$corrected_surprisal
  }
  # A part after a gap in its text has no spillover predictor.
  places <- parts[c("stimulus", "word_position")]
  for (lag in 0:settings$spillover) {
    earlier <- replace(places, "word_position", places$word_position - lag)
    before <- match_rows(earlier, places, names(places))[at]
    name_of <- function(name) with_lags(name, settings)[lag + 1]
    for (name in names(values)) {
      rows[[name_of(name)]] <- values[[name]][before]
    }
    for (name in Filter(\(name) !name_of(name) %in% names(rows), own)) {
      rows[[name_of(name)]] <- earlier_values(rows, name, parts$word_id[before])
    }
  }
  rows$surprisal_sum <- rowSums(rows[with_lags("surprisal", settings)])
  rows$time <- rows$response
  rows$stimulus <- parts$stimulus[at]
  rows$word_type <- tolower(gsub("^\\p{P}+|\\p{P}+$", "", parts$word[at], perl = TRUE))
  position <- as_numbers(rows[["position"]] %||% parts$word_position[at])
  rows$position <- position / max(abs(position), na.rm = TRUE)
  rows
}

# A column's value in the part `id`: the same reader's, if readers differ in it.
earlier_values <- function(rows, name, id) {
  by_reader <- !is_nested(group_ids(rows, "word_id"), group_ids(rows, name))
  keys <- intersect(c("word_id", if (by_reader) "participant"), names(rows))
  found <- match_rows(replace(rows[keys], "word_id", id), rows, keys)
  rows[[name]][replace(found, is.na(id), NA)]
}

# Position, length and frequency, with their lags.
control_columns <- function(settings) {
  lagged <- c("length", if (!is.null(settings$frequency)) "frequency")
  c("position", unlist(lapply(lagged, with_lags, settings)))
}

# In an experiment of words, a formula without surprisal models people's effects.
effect_formula <- function(design) {
  formula <- design$analysis$formula
  if (design$kind == "reading times" && length(design$factors) && !is.null(formula)) {
    if (!any(is_surprisal(all.vars(as_model_formula(formula))))) formula
  }
}

is_surprisal <- function(names) grepl("^surprisal(_lag\\d|_sum)?$", names)

response_call <- function(measure) if (measure$log) quote(log(time)) else quote(time)

part_noun <- function(run) {
  if (!is.null(run$words)) {
    "word"
  } else if (!is.null(run$responses[["region"]])) {
    "region"
  } else if (isTRUE(run$design$has_target)) {
    "target"
  } else {
    "text"
  }
}
