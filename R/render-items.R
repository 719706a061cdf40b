# The item explorer. The page holds its data as JSON, and explorer.js shows it as text.

# Whether a row of the explorer holds all levels of the first factor, as it does where
# their difference is what the study measures.
pairs_levels <- function(run) {
  design <- run$design
  length(design$factors) > 0 &&
    is.null(design$condition) &&
    !NROW(run$trials) &&
    anyDuplicated(unique(run$stimuli[c(design$by, "item", design$factors)])[
      -(length(design$by) + 2)
    ]) >
      0
}

# `columns` come from item_column(). Without any, the result is NULL.
explorer_data <- function(run, columns) {
  if (!length(columns)) {
    return(NULL)
  }
  design <- run$design
  paired <- pairs_levels(run)
  trials <- surprisal_trials(run)
  stimuli <- run$stimuli
  within <- c(
    if (paired) design$factors[1],
    if (NROW(run$trials) || is_choice(design)) design$condition
  )
  keys <- setdiff(c(design$by, "item", design$factors, design$condition), within)
  rows <- if (is.null(trials[["prediction"]])) stimuli %||% trials else trials
  row_keys <- c(keys, intersect("prediction", names(trials)))
  rows <- rows[!duplicated(group_ids(rows, row_keys)), ]
  columns <- lapply(columns, explorer_column, rows, row_keys, design)
  columns <- Filter(\(column) !all(is.na(column$values)), columns)
  varied <- varied_columns(rows, union(row_keys, design$clusters))
  labels <- lapply(if (length(varied)) varied else "item", function(name) {
    values <- rows[[name]]
    values <- if (is.factor(values)) {
      droplevels(values)
    } else {
      factor(values, unique(values))
    }
    list(
      name = spoken(name),
      levels = I(levels(values)),
      codes = I(as.integer(values) - 1L)
    )
  })
  list(
    labels = labels,
    columns = with_disagreement(columns),
    outcomes = I(c(
      unlist(design$choice[c("over", "option")]) %||% c("incorrect", "correct"),
      "tie"
    )),
    texts = if (!is.null(stimuli[["text"]])) {
      list(
        row = I(match_rows(rows, stimuli, keys) - 1L),
        group = I(match_rows(stimuli, stimuli, keys) - 1L),
        text = I(stimuli$text),
        context = I(stimuli[["context"]] %||% character(nrow(stimuli))),
        condition = I(as.character(cell_labels(stimuli, within, ""))),
        minuend = if (paired) design$levels[[within]][1] else design$choice$over
      )
    },
    words = packed_json(explorer_words(run))
  )
}

explorer_column <- function(values, rows, keys, design) {
  values <- values[!is.na(values$.value), ]
  keys <- intersect(keys, names(values))
  ids <- group_ids(values, keys)
  at <- match_rows(rows, values, keys)
  means <- rowsum(values$.value, ids)[, 1] / tabulate(ids)
  list(
    source = values$.source[1],
    what = values$.what[1],
    versus = values$.versus[1],
    values = I(unname(means[ids[at]])),
    outcomes = if (!is.null(values[[".outcome"]])) I(values$.outcome[at])
  )
}

# Adds each model's `gap` from people: how far apart the two are on an item, when each
# is in standard deviations over items. Where the direction of their relation is not
# known, it is taken from their correlation.
with_disagreement <- function(columns) {
  comparable <- Filter(\(column) !is.na(column$versus), columns)
  people <- Find(\(column) column$source == "people", comparable)$values
  lapply(columns, function(column) {
    both <- !is.na(column$values + (people %||% NA))
    if (column$source != "people" && !is.na(column$versus) && sum(both) > 3) {
      standard <- function(x) (x - mean(x[both])) / stats::sd(x[both])
      own <- standard(column$values)
      theirs <- standard(people)
      opposed <- column$versus == 0 && isTRUE(sum(own[both] * theirs[both]) < 0)
      gap <- abs(theirs - if (opposed) -own else own)
      column$gap <- if (any(is.finite(gap))) I(as.vector(gap))
    }
    column[names(column) != "versus"]
  })
}

# The scored words of all texts in order, and each model's surprisal for them.
explorer_words <- function(run) {
  tokens <- run$tokens
  if (!NROW(tokens)) {
    return(NULL)
  }
  place <- c("stimulus", "word_position")
  ids <- group_ids(tokens, place)
  words <- tokens[!duplicated(ids), c(place, "word")]
  in_order <- order(words$stimulus, words$word_position)
  per_token <- identical(run$design$scoring$measure, "mean")
  models <- lapply(split(seq_along(ids), tokens$model, drop = TRUE), function(at) {
    sums <- rep(NA_real_, nrow(words))
    sums[unique(ids[at])] <- rowsum(tokens$surprisal[at], ids[at], reorder = FALSE)
    scored <- tokens$stimulus[at][!is.na(tokens$surprisal[at])]
    list(
      name = model_names(tokens$model[at[1]], run$design),
      hundredths = I(as.integer(round(100 * sums[in_order]))),
      tokens = if (per_token) I(tabulate(scored, nrow(run$stimuli)))
    )
  })
  list(
    unit = run$design$scoring$unit,
    counts = I(tabulate(words$stimulus, nrow(run$stimuli))),
    words = I(words$word[in_order]),
    models = unname(models)
  )
}

page_json <- function(data) {
  jsonlite::toJSON(data, auto_unbox = TRUE, na = "null", null = "null", digits = 6)
}

# The words are most of a large page, and are needed only once an item is opened.
packed_json <- function(data) {
  if (!is.null(data)) base64(memCompress(charToRaw(enc2utf8(page_json(data))), "gzip"))
}

html_explorer <- function(data) {
  json <- gsub("<", "\\u003c", page_json(data), fixed = TRUE)
  list(
    tag("div", id = "explorer"),
    tag(
      "noscript",
      "The explorer needs JavaScript. The run's CSV files hold its data."
    ),
    tag("script", id = "item-data", type = "application/json", htmltools::HTML(json))
  )
}
