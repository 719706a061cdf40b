# Bring human data into one form, tied to a run's items and conditions: a data
# frame with `response`, the design's factors, and `item` and `participant` if
# they are known. Its attribute `level` is "conditions", "items" or "trials".
# Where each row is about one of an item's texts, it has the condition column too.
as_human_data <- function(humans, stimuli, design, settings) {
  rows <- seq_len(nrow(humans)) + 1
  source <- settings$file %||% "The human data"
  response <- settings$response %||% "response"
  participant <- settings$participant
  check_columns(humans, c(response, participant), source)
  named <- all.vars(own_formula(settings$formula, "response"))
  if (!isTRUE(settings$parsed)) {
    humans <- with_decimal_points(humans, c(response, "n", setdiff(named, "item")))
    humans[[response]] <- human_responses(humans[[response]], design, settings, source)
  }
  join <- human_join(humans, stimuli, design, unlist(settings$join), source)
  condition <- setdiff(intersect(design$condition, names(humans)), response)
  if (
    length(condition) &&
      any(folded(humans[[condition]]) %in% folded(stimuli[[condition]]))
  ) {
    join <- union(join, condition)
  }
  tidy <- function(data) list2DF(lapply(data[join], folded))
  known <- tidy(stimuli)
  found <- match_rows(tidy(humans), known, join)
  if (anyNA(found)) {
    first <- which(is.na(found))[1]
    values <- vapply(humans[first, join, drop = FALSE], as.character, "")
    refuse(
      source,
      ", row ",
      rows[first],
      ": no stimulus has ",
      toString(paste(join, quoted(values))),
      " (",
      sum(is.na(found)),
      " such rows in all). Correct or remove them."
    )
  }
  # Whatever the joining columns settle about a stimulus carries over.
  ids <- group_ids(known, join)
  settled <- Filter(
    function(name) {
      first <- match(ids, ids)
      all(stimuli[[name]] == stimuli[[name]][first])
    },
    intersect(
      c(design$by, "item", design$factors, design$clusters, design$condition),
      names(stimuli)
    )
  )
  data <- plain_frame(stimuli[found, settled, drop = FALSE])
  data$response <- as_numbers(humans[[response]])
  if (all(is.na(data$response))) {
    refuse(source, " holds no response. Fill it in.")
  }
  if (!is.null(participant)) {
    people <- as.character(humans[[participant]])
    data$participant <- people[match(folded(people), folded(people))]
  }
  data$n <- if ("n" %in% names(humans)) as_numbers(humans$n) else settings$n %||% NA
  for (name in setdiff(named, names(data))) {
    if (name != "difference") {
      check_columns(humans, setdiff(name, names(stimuli)), source)
      data[[name]] <- as_typed(humans[[name]] %||% stimuli[[name]][found])
    }
  }
  if (is.null(participant) && length(c(settings$formula, settings$smallest))) {
    refuse("`formula` and `smallest` are for human trials. Name their `participant`.")
  }
  data <- data[!is.na(data$response), , drop = FALSE]
  structure(
    on_unit_scale(data, unlist(settings$scale), source),
    level = human_level(data, design, source)
  )
}

# As Python's fold(): letter case and spaces do not count, and 1, 01 and 1.0 are one.
folded <- function(x) {
  plain <- tolower(gsub("\\s+", " ", trimws(x)))
  sub("^(\\p{L}+[-_ ]?)?0*(\\d+)([.,]00?)?$", "\\1\\2", plain, perl = TRUE)
}

human_join <- function(humans, stimuli, design, join, source) {
  if (!length(join)) {
    join <- intersect(c(design$by, "item", design$factors), names(humans))
  }
  if (!length(join)) {
    refuse(
      source,
      " needs a column that ties it to the stimuli: ",
      toString(c("item", design$factors)),
      ". Add one, or name others in `join`."
    )
  }
  check_columns(humans, join, source)
  check_columns(stimuli, join, "The stimulus table")
  join
}

# For data that come to R directly.
human_responses <- function(values, design, settings, source) {
  text <- tolower(trimws(values))
  numbers <- if (is.character(values) || is.factor(values)) {
    as_numbers(sub("\\s*%$", "", text)) / ifelse(grepl("%$", text), 100, 1)
  } else {
    as.numeric(values)
  }
  numbers[text %in% c("true", tolower(design$choice$option))] <- 1
  numbers[text %in% c("false", tolower(design$choice$over))] <- 0
  bad <- which(!is.finite(numbers) & !is_blank(values))
  if (length(bad)) {
    refuse(
      source,
      ", row ",
      bad[1] + 1,
      ": the response ",
      quoted(values[bad[1]]),
      " is neither a number nor one of the study's options. Correct it, or ",
      "leave it empty."
    )
  }
  code <- which(numbers %in% (1 - 10^(1:5)))
  if (
    length(code) && !length(settings$scale) && all(numbers[-code] >= 0, na.rm = TRUE)
  ) {
    refuse(glue(
      "{source}, row {code[1] + 1}: the response is {numbers[code[1]]}, and all others
      are positive. If it stands for no response, leave it empty."
    ))
  }
  numbers
}

# `rate` is the response from 0 to 1, and is missing if the scale is unknown.
on_unit_scale <- function(data, scale, source) {
  rate <- if (length(scale)) {
    (data$response - scale[1]) / (scale[2] - scale[1])
  } else {
    data$response
  }
  inside <- isTRUE(all(rate >= 0 & rate <= 1))
  if (length(scale) && !inside) {
    refuse(
      source,
      " has responses from ",
      min(data$response),
      " to ",
      max(data$response),
      ", outside the scale ",
      scale[1],
      " to ",
      scale[2],
      ". Correct `scale`."
    )
  }
  data$rate <- if (inside) rate else NA_real_
  data
}

human_level <- function(data, design, source) {
  if (!is.null(data[["participant"]])) {
    return("trials")
  }
  keys <- c(intersect("item", names(data)), human_factors(data, design))
  if (anyDuplicated(group_ids(data, keys))) {
    refuse(
      source,
      " has several rows for the same ",
      toString(keys),
      ". If they ",
      "are trials, name the `participant` column. If not, average them."
    )
  }
  if ("item" %in% keys) "items" else "conditions"
}

human_cells <- function(data, design) {
  intersect(c(design$by, design$factors), names(data))
}

human_factors <- function(data, design) {
  c(human_cells(data, design), intersect(design$condition, names(data)))
}

# Whether each row is about one of a choice's two options.
rates_options <- function(data, design) {
  is_choice(design) && any(design$condition %in% names(data))
}

# 1 for a row on the choice's option, -1 for one on the other, and else 0.
option_side <- function(data, design) {
  condition <- data[[design$condition]]
  (condition == design$choice$option) - (condition == design$choice$over)
}

# People's preference in each group of rows: the mean of `column`, or where each row is
# about one option, the first option's mean minus the other's.
preferences <- function(data, design, groups, n, column = "response") {
  mean_of <- function(rows) {
    as.vector(tapply(data[[column]][rows], factor(groups[rows], seq_len(n)), mean))
  }
  if (!rates_options(data, design)) {
    return(mean_of(TRUE))
  }
  side <- option_side(data, design)
  mean_of(side == 1) - mean_of(side == -1)
}

run_humans <- function(run) {
  if (!is.null(run$humans)) {
    stimuli <- run$stimuli %||% run$trials
    as_human_data(run$humans, stimuli, run$design, run$design$humans)
  }
}

#' Add human data to a run
#'
#' The data can be a rate for each condition, a mean for each item, or trials.
#' A higher response means a stronger preference for the study's first option.
#' If the data have the study's condition column, each row rates one option, and the
#' preference is the difference between the two.
#'
#' @inheritParams analyse_run
#' @param humans A data frame, or a CSV or TSV file.
#' @param response The column of rates, means, ratings or choices. Choices are 0
#'   and 1, or the names of the study's options.
#' @param participant The column that names participants, for trial-level data.
#' @param join The columns that tie each row to the stimuli. By default, those
#'   of `item` and the study's factors that `humans` has.
#' @param scale The responses that stand for 0% and 100%, such as `c(1, 7)`.
#'   Without it, responses outside 0 to 1 get correlations but no RMSE.
#' @param n The number of responses behind each condition's rate, for its
#'   interval. A column `n` does the same.
#' @param source Where the data come from, for the report.
#' @param formula A formula for the trials, in place of the design's model. It may use
#'   `participant`, `item`, and any column of `humans` or of the stimuli. With the
#'   column `difference`, it is the model that predicts people from a language model.
#' @param smallest The smallest effect of interest: in percentage points for choices,
#'   and else in the response's unit.
#' @return The run, for [analyse_run()], [compare_to_humans()] or
#'   [plot_humans()]. Its folder does not change.
#' @export
add_humans <- function(
  run,
  humans,
  response = "response",
  participant = NULL,
  join = NULL,
  scale = NULL,
  n = NULL,
  source = "",
  formula = NULL,
  smallest = NULL
) {
  local_utf8()
  run <- as_opened_run(run)
  file <- if (is.character(humans)) humans
  run$humans <- if (is.null(file)) humans else read_text_table(file, NULL)
  names(run$humans) <- run_names(names(run$humans), run$design)
  run$design$humans <- list(
    file = file,
    response = response,
    participant = participant,
    join = run_names(join, run$design),
    scale = scale,
    n = n,
    source = source,
    formula = in_run_names(formula, run$design),
    smallest = smallest,
    published = FALSE
  )
  run$tables <- NULL
  run <- exact_list(run, "psylm_run")
  run_humans(run)
  run
}

# The opened run, with `humans` in place of its own human data if they are given.
open_with_humans <- function(run, humans, ...) {
  run <- as_opened_run(run)
  if (is.null(humans)) {
    check_no_dots(...)
    return(run)
  }
  add_humans(run, humans, ...)
}
