# The effect of a design's first factor within each cell of the others.

# Those rows of a table of contrasts. Where the others have one level, it has no
# `within`.
simple_effects <- function(contrasts, design) {
  if (!NROW(contrasts)) {
    return(NULL)
  }
  rows <- contrasts[contrasts$factor == design$factors[1], ]
  keys <- names(rows)[seq_len(match("factor", names(rows)) - 1)]
  nested <- stats::ave(nzchar(rows$within), group_ids(rows, keys), FUN = any)
  rows[nzchar(rows$within) == nested, ]
}

# For each item, the mean of `column` at the first level of the first factor, minus that
# at each other level. `keys` tell apart all else.
item_differences <- function(rows, design, column, keys) {
  name <- design$factors[1]
  keys <- union(keys, c(design$by, design$factors[-1], grouping_columns(design)))
  rows <- rows[!is.na(rows[[column]]), ]
  ids <- group_ids(rows, keys)
  levels <- levels(factor(rows[[name]]))
  means <- tapply(rows[[column]], list(ids, factor(rows[[name]], levels)), mean)
  cells <- rows[!duplicated(ids), keys, drop = FALSE]
  differences <- stack_rows(lapply(levels[-1], function(level) {
    cbind(
      cells,
      contrast = paste(levels[1], "-", level),
      difference = means[, 1] - means[, level]
    )
  }))
  differences[!is.na(differences$difference), ]
}

# The mean of those differences in each region's score, if the factor is within items.
region_differences <- function(scores, design) {
  if (!length(design$factors)) {
    return(NULL)
  }
  keys <- c("model", design$condition, "region")
  items <- item_differences(scores, design, measure_column(design), keys)
  if (NROW(items)) {
    by <- c(
      "model",
      design$by,
      design$condition,
      design$factors[-1],
      "contrast",
      "region"
    )
    scale <- score_scale(design, items$difference)
    mean_table(
      with_distinct_items(items, design),
      by,
      grouping_columns(design),
      "difference",
      scale
    )
  }
}

# The means of mean_table(). If items have several cells of the `compared` columns, they
# also get `within.low` and `within.high`, from which the differences between items are
# left out (Cousineau's interval, with Morey's correction).
within_item_means <- function(rows, by, compared, clusters, response, scale) {
  means <- mean_table(rows, by, clusters, response, scale)
  item <- group_ids(rows, c(setdiff(by, compared), "item"))
  cell <- combined_ids(item, group_ids(rows, compared))
  cells <- stats::ave(as.integer(!duplicated(cell)), item, FUN = sum)
  if (NROW(means) && all(tapply(cells > 1, group_ids(rows, by), any))) {
    values <- rows[[response]]
    centred <- values - stats::ave(values, item, FUN = \(x) mean(x, na.rm = TRUE))
    rows[[response]] <- ifelse(cells > 1, centred * sqrt(cells / (cells - 1)), NA)
    own <- mean_table(rows, by, clusters, response, scale)
    means$within.low <- means$mean + own$conf.low - own$mean
    means$within.high <- means$mean + own$conf.high - own$mean
  }
  means
}

# "what minus that was 2.7 bits, 95% CI [...] with gap, and ..." `where` names each row.
describe_sizes <- function(claims, where, stats = FALSE) {
  each <- vapply(seq_len(nrow(claims)), FUN.VALUE = "", function(i) {
    claim <- claims[i, ]
    test <- if (stats) claim_test(claim)
    paste0(toString(c(claim_size(claim), test)), where[i])
  })
  paste(contrast_words(claims$contrast[1]), "was", paste(each, collapse = "; "))
}
