column_headers <- c(
  std.error = "SE",
  p.value = "p",
  df.residual = "df (error)",
  df = "df",
  n = "n",
  n_missing = "Missing",
  nobs = "Rows",
  n_dropped = "Dropped",
  adjust = "Adjustment",
  pll = "PLL",
  sd = "SD",
  nAGQ = "nAGQ",
  AIC = "AIC",
  BIC = "BIC",
  odds.p.value = "p (log odds)",
  largest = "Largest difference",
  small = "Below the smallest effect",
  null = "Tested against",
  ceiling = "Noise ceiling",
  rmse = "RMSE",
  baseline_rmse = "Flat-line RMSE",
  mse = "MSE",
  r = "r",
  r.squared = "R\u00b2",
  adj.r.squared = "Adjusted R\u00b2",
  rate_with_ties = "With tie credit",
  distinct_rate = "Rate (repeats once)",
  distinct_n = "n (repeats once)",
  prompt_name = "Wording",
  on_answers = "On the answers",
  does_task = "Did the task",
  first_rate = "Chose the first",
  first.p.value = "p (position)"
)
percent_columns <- c(
  "rate",
  "rate_with_ties",
  "distinct_rate",
  "chance",
  "option_share",
  "other_share",
  "power",
  "first_rate",
  "consistency",
  "option_first_rate",
  "on_answers",
  "agreement",
  "share",
  "top_share",
  "same_top",
  "overlap",
  "unseen"
)
# What people read for each verdict of a table.
verdict_words <- c(
  "reliable" = "reliable",
  "no evidence" = "not reliable",
  "no effect" = "absent or small",
  "not enough data" = "inconclusive",
  "depends on scale" = "possibly due to a ceiling or a floor",
  "identical" = "exactly zero",
  "not tested" = "not tested"
)

# If such a column holds one value, it moves to the table's footnote.
aid_columns <- c(
  "adjust",
  "scale",
  "test",
  "method",
  "source",
  "chance",
  "factor",
  "level",
  "formula",
  "note",
  "unit",
  "n_missing",
  "n_dropped"
)

# A table as people read it: `cells` as text under plain headers, which columns
# are `numeric`, and a `footnote` that says what is the same in every row.
display_table <- function(table, hide = character(), headers = character()) {
  table <- table[setdiff(names(table), hide)]
  empty <- vapply(table, \(x) all(is.na(x) | x %in% c("", Inf)), NA)
  empty <- empty |
    names(table) %in%
      c("n_missing", "n_dropped") &
      vapply(table, \(x) all(x %in% 0), NA)
  # R's name for a scale with no transformation tells a reader nothing.
  empty <- empty | names(table) == "scale" & all(table[["scale"]] %in% "response")
  table <- table[!empty]
  # Stacking tables of different tests can part the two degrees of freedom.
  place <- stats::setNames(seq_along(table), names(table))
  if (all(c("df", "df.residual") %in% names(table))) {
    place["df.residual"] <- place["df"] + 0.5
  }
  table <- table[order(place)]
  cells <- Map(format_column, table, names(table))
  numeric <- vapply(table, is.numeric, NA)
  headers <- c(headers, column_headers)
  for (stem in c("conf", "rmse", "r", "largest", "within")) {
    bounds <- paste0(stem, c(".low", ".high"))
    if (all(bounds %in% names(table))) {
      like <- interval_subject(table, stem)
      ends <- c(table[[bounds[1]]], table[[bounds[2]]])
      digits <- if (like == "rate") {
        percent_digits(ends, 1)
      } else {
        decimals_for(table[[like]] %||% ends)
      }
      cells[[bounds[1]]] <- interval_text(
        table[[bounds[1]]],
        table[[bounds[2]]],
        \(x) format_column(x, like, whole = FALSE, digits)
      )
      cells[[bounds[2]]] <- NULL
      headers[bounds[1]] <- switch(
        stem,
        largest = "Its adjusted 95% CI",
        within = "Within-item 95% CI",
        "95% CI"
      )
    }
  }
  header <- ifelse(
    names(cells) %in% names(headers),
    headers[names(cells)],
    spoken(names(cells))
  )
  plain <- !names(cells) %in% names(headers) & !grepl("(", header, fixed = TRUE)
  substr(header[plain], 1, 1) <- toupper(substr(header[plain], 1, 1))
  same <- names(cells) %in% aid_columns & lengths(lapply(cells, unique)) == 1
  said <- sub("\\.$", "", vapply(cells[same], `[`, "", 1))
  list(
    cells = stats::setNames(list2DF(cells[!same]), header[!same]),
    numeric = unname(numeric[names(cells)][!same]),
    footnote = paste(sprintf("%s: %s.", header[same], said), collapse = " ")
  )
}

# The column that an interval is of, and is written like.
interval_subject <- function(table, stem) {
  subjects <- c("estimate", "heldout_delta_loglik", "rate", "mean")
  if (!stem %in% c("conf", "within")) {
    stem
  } else {
    c(intersect(subjects, names(table)), "")[1]
  }
}

format_column <- function(
  x,
  name,
  whole = all(x == round(x), na.rm = TRUE),
  digits = NULL
) {
  if (name == "model") {
    x <- short_names(x)
  }
  if (name == "verdict" && all(x %in% names(verdict_words))) {
    x <- unname(verdict_words[as.character(x)])
  }
  if (name == "adjust") {
    x <- ifelse(x %in% c("holm", "tukey", "bonferroni"), capitalised(x), x)
  }
  if (is.logical(x)) {
    return(or_dash(ifelse(x, "yes", "no"), x))
  }
  if (!is.numeric(x)) {
    return(replace(as.character(x), is.na(x), ""))
  }
  name <- sub("^(odds|first)\\.", "", name)
  if (name %in% percent_columns) {
    percent(x, digits %||% percent_digits(x, 1))
  } else if (name == "p.value") {
    p_text(x)
  } else if (name %in% c("df", "df.residual")) {
    df_text(x)
  } else if (
    name %in% c("r", "r.squared", "adj.r.squared", "kappa", "ceiling", "entropy_r")
  ) {
    proportion(x)
  } else if (name %in% c("rmse", "baseline_rmse", "mse")) {
    number(x, 3)
  } else if (whole && all(is.finite(x) | is.na(x))) {
    count_text(x)
  } else {
    number(x, digits %||% decimals_for(x))
  }
}

# R names a coefficient by joining its factor and its level, as in "orderactive first".
with_spoken_terms <- function(table, design) {
  if (is.character(table[["term"]]) && is.null(table[["verdict"]])) {
    levels <- design$levels
    levels$order <- paste(unlist(design$choice), "first")
    names <- rep(names(levels), lengths(levels))
    joined <- paste0(names, unlist(levels))
    apart <- paste0(spoken(names), " (", unlist(levels), ")")
    table$term <- vapply(strsplit(table$term, ":", fixed = TRUE), FUN.VALUE = "", \(x) {
      at <- match(gsub("`", "", x, fixed = TRUE), gsub("`", "", joined, fixed = TRUE))
      paste(ifelse(is.na(at), x, apart[at]), collapse = " \u00d7 ")
    })
  }
  table
}
