# What a topic gives the item explorer.

# Columns with the mean of `column` over the rows of each item and cell: one for each
# model and each value of `what`. Where the explorer pairs the levels of a factor, they
# hold their difference. With `versus`, they are compared with people's column: 1 if
# both should rise together, and 0 if that is not known.
item_column <- function(run, rows, column, what, unit = NULL, versus = NA) {
  if (!NROW(rows) || all(is.na(rows[[column]]))) {
    return(NULL)
  }
  design <- run$design
  if (!is.null(rows[["stimulus"]])) {
    labels <- c(design$by, grouping_columns(design), design$factors, design$condition)
    rows <- with_stimulus_columns(rows, run, labels, identity)
  }
  rows$.what <- what
  if (pairs_levels(run) && !is.null(rows[[design$factors[1]]])) {
    rows <- item_differences(
      rows,
      design,
      column,
      intersect(c("model", ".what"), names(rows))
    )
    if (!NROW(rows)) {
      return(NULL)
    }
    rows$.what <- paste0(rows$.what, ", ", contrast_words(rows$contrast))
    column <- "difference"
  }
  rows$.value <- rows[[column]]
  rows$.source <- model_names(rows[["model"]] %||% "people", design)
  rows$.what <- paste0(rows$.what, in_brackets(unit))
  rows$.versus <- versus
  split_rows(rows, c(".what", ".source"))
}

under_wording <- function(what, rows) {
  if (is.null(rows[["prompt_name"]])) what else paste0(what, ", ", rows$prompt_name)
}
