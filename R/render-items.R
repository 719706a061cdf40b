max_browsed_tokens <- 400000

# A searchable list of the stimuli, with each model's outcomes and tokens. The
# page holds them as JSON, and its script shows them as text.
item_browser <- function(run) {
  stimuli <- run$stimuli
  if (is.null(stimuli) || is.null(run$tokens)) {
    return(NULL)
  }
  design <- run$design
  keys <- c(design$by, "item", design$factors)
  cell <- group_ids(stimuli, keys)
  size <- cumsum(tabulate(cell[run$tokens$stimulus], max(cell)))
  last <- max(sum(size <= max_browsed_tokens), 1)
  shown <- stimuli[cell <= last, ]
  cells <- shown[!duplicated(cell[cell <= last]), ]
  labels <- lapply(union(keys, design$clusters), \(name) paste(name, cells[[name]]))
  models <- as.character(unique(run$scores$model))
  data <- list(
    models = as.character(short_names(models)),
    score = score_title(design),
    cells = do.call(paste, c(labels, sep = ", ")),
    cell = cell[cell <= last] - 1,
    condition = as.character(cell_labels(shown, design$condition, "")),
    context = shown$context,
    text = shown$text,
    results = lapply(models, browsed_results, run, shown, cells, keys)
  )
  json <- jsonlite::toJSON(data, na = "null", digits = 3)
  list(
    paragraphs(paste(
      c(
        "Search for words, an item or a condition. Open a row to see each token's",
        "surprisal.",
        if (last < max(cell)) {
          sprintf(
            "This lists the first %s of %s; tokens.csv.gz has them all.",
            count_text(last),
            count_text(max(cell))
          )
        }
      ),
      collapse = " "
    )),
    tag(
      "input",
      id = "item-search",
      type = "search",
      placeholder = "Search the items",
      `aria-label` = "Search the items"
    ),
    tag("p", id = "item-count", class = "note"),
    tag("div", id = "item-list"),
    tag(
      "script",
      id = "item-data",
      type = "application/json",
      htmltools::HTML(gsub("<", "\\u003c", json, fixed = TRUE))
    )
  )
}

browsed_results <- function(model, run, shown, cells, keys) {
  own <- function(table) table[table$model == model, ]
  tokens <- own(run$tokens)
  scores <- own(run$scores)
  trials <- own(run$trials[run$trials$method == "surprisal", ])
  stimulus <- factor(tokens$stimulus, shown$stimulus)
  joined <- function(x) {
    unname(vapply(split(x, stimulus), paste, "", collapse = "\u001f"))
  }
  outcomes <- character(nrow(cells))
  if (nrow(trials)) {
    names <- unlist(run$design$choice) %||% c("correct", "incorrect")
    said <- ifelse(trials$tie == 1, "tie", names[2 - trials$outcome])
    cell <- factor(match_rows(trials, cells, keys), seq_len(nrow(cells)))
    outcomes <- vapply(
      split(replace(said, is.na(said), "no score"), cell),
      toString,
      ""
    )
  }
  list(
    outcome = unname(outcomes),
    score = scores[[measure_column(run$design)]][match(
      shown$stimulus,
      scores$stimulus
    )],
    tokens = joined(tokens$token),
    surprisals = joined(number(tokens$surprisal, 1))
  )
}
