# Bring a folder of an earlier release up to date as it is read.

# Manifests before version 0.3.0 state no kind, and give every formula without a
# stated chance the chance 0.5. That is kept where it compares two plain terms.
migrate_design <- function(study) {
  study$kind <- if (!is.null(study$reading_times)) {
    "reading times"
  } else if (!is.null(study$choice)) {
    "choice"
  } else if (length(study$predictions)) {
    if (length(study$predictions[[1]]$suites)) "suites" else "predictions"
  } else {
    "regions"
  }
  with_known_chance <- function(claim) {
    # Each condition, or region of one, becomes an x.
    shape <- gsub("\\([^;()]+;\\s*%[^%]+%\\s*\\)|%[^%]+%", "x", claim$formula)
    shape <- gsub("[][() ]", "", gsub("[[:alpha:]_][[:alnum:]_.]*", "x", shape))
    plain <- grepl("^(x([-+]x)*)[<>]\\1$|^x-x[<>]0$", shape)
    if (identical(claim$chance, 0.5) && !plain) {
      claim$chance <- NULL
    }
    claim
  }
  if (study$kind != "choice") {
    study$predictions <- lapply(study$predictions, with_known_chance)
  }
  study$comparisons <- lapply(study$comparisons, with_known_chance)
  study
}

# Before version 0.4.0, a study of words had one measure, and no other predictors.
migrate_responses <- function(study) {
  times <- study$reading_times
  if (!is.null(times) && is.null(study$responses)) {
    measure <- list(name = times$response, log = times$log, unit = times$unit %||% "ms")
    study$responses <- c(
      times[intersect(c("spillover", "corrected", "smallest"), names(times))],
      list(measures = list(measure)),
      frequency = sprintf("the column %s", times[["frequency"]])
    )
  }
  study
}

# Before version 0.4.0, the user's columns kept their decimal commas, and a word's text
# and position were only in the table of times.
migrate_tables <- function(tables, design) {
  if (isTRUE(design$numbers_parsed)) {
    return(tables)
  }
  numeric <- c(model_columns(design), design$covariates)
  numeric <- setdiff(numeric, c("item", design$clusters))
  for (name in intersect(c("stimuli", "reading_times"), names(tables))) {
    tables[[name]] <- with_decimal_points(tables[[name]], numeric)
  }
  words <- tables[["words"]]
  if (!is.null(words)) {
    times <- tables$reading_times[match(words$word_id, tables$reading_times$word_id), ]
    whole <- all(times$position %% 1 == 0)
    words$stimulus <- match(times$item, unique(times$item))
    words$word_position <- if (whole) times$position else words$word_id
    tables$words <- words
    tables$reading_times$measure <- design$reading_times$response
  }
  tables
}

# For tables that Python has not parsed. A comma marks decimals if some value of its
# column can be read in no other way.
with_decimal_points <- function(table, columns) {
  for (name in intersect(columns, names(Filter(is.character, table)))) {
    x <- trimws(table[[name]])
    commas <- grepl("^-?\\d*,\\d+(e[-+]?\\d+)? *%?$", x, ignore.case = TRUE)
    grouped <- grepl("^-?[1-9]\\d{0,2}[.,]\\d{3}$", x)
    unclear <- grouped & if (any(commas & !grouped)) !commas else commas
    if (any(unclear)) {
      refuse(glue(
        "{name} holds {quoted(x[unclear][1])}, whose mark could stand for decimals or
        thousands. Write a plain number, such as 1234 or 1.5."
      ))
    }
    table[[name]][commas] <- sub(",", ".", x[commas], fixed = TRUE)
  }
  table
}

# Before version 0.5.0, prompting was one wording of a choice between "1" and "2".
migrate_task <- function(record) {
  if (is.null(record$task)) {
    record$task <- "choice"
    record$wording <- c(record$wording, list(name = "prompt", answers = list("1", "2")))
  }
  exact_list(record)
}
