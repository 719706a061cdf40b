# A number for each combination of values, in order of first appearance.
group_ids <- function(data, columns) {
  as.vector(vctrs::vec_group_id(data[columns]))
}

n_groups <- function(data, columns) vctrs::vec_unique_count(data[columns])

# The same numbers for vectors that are in no table.
combined_ids <- function(...) {
  parts <- list(...)
  group_ids(list2DF(stats::setNames(parts, seq_along(parts))), seq_along(parts))
}

# Whether all rows of a group of `inner` are in one group of `outer`.
is_nested <- function(inner, outer) all(outer == outer[match(inner, inner)])

varied_columns <- function(data, columns) {
  Filter(\(name) vctrs::vec_unique_count(data[[name]]) > 1, columns)
}

# For each row of `x`, the first row of `table` with the same values.
match_rows <- function(x, table, columns) {
  as_text <- function(data) list2DF(lapply(data[columns], as.character), nrow(data))
  vctrs::vec_match(as_text(x), as_text(table))
}

# The rows of `table` that agree with `key`, a row, in the columns that both have.
rows_like <- function(table, key) {
  if (!is.null(table)) {
    shared <- intersect(names(key), names(table))
    table[!is.na(match_rows(table, key, shared)), , drop = FALSE]
  }
}

# Factors are in the order of their levels, and texts in order of appearance.
split_rows <- function(data, columns) {
  if (!NROW(data)) {
    return(list())
  }
  if (length(columns)) {
    rank <- lapply(data[columns], function(values) {
      if (is.character(values)) match(values, unique(values)) else values
    })
    data <- vctrs::vec_slice(data, do.call(order, unname(rank)))
  }
  vctrs::vec_split(data, data[columns])$val
}

# Stack data frames, filling in the columns that some lack.
stack_rows <- function(frames) {
  frames <- unname(Filter(NROW, frames))
  if (length(frames)) plain_frame(do.call(vctrs::vec_rbind, frames))
}

plain_frame <- function(data) {
  marked <- lapply(data, \(x) if (is.character(x)) enc2utf8(x) else x)
  list2DF(lapply(marked, unname))
}

# A key that has the name of one of the result's columns gets an underscore.
with_keys <- function(result, keys) {
  if (!NROW(result)) {
    return(NULL)
  }
  keys <- lapply(keys, \(values) rep(values[1], nrow(result)))
  taken <- names(keys) %in% names(result)
  names(keys)[taken] <- paste0(names(keys)[taken], "_")
  plain_frame(c(keys, result))
}

# Apply `f`, which returns a data frame, to each group of rows.
by_group <- function(data, columns, f, map = lapply) {
  stack_rows(map(split_rows(data, columns), \(rows) with_keys(f(rows), rows[columns])))
}

# The same for an `f` that returns a named list of data frames.
tables_by_group <- function(data, columns, f) {
  stack_tables(map_parallel(split_rows(data, columns), function(rows) {
    lapply(f(rows), with_keys, rows[columns])
  }))
}

stack_tables <- function(results) {
  names <- unique(unlist(lapply(results, names)))
  sapply(names, \(n) stack_rows(lapply(results, `[[`, n)), simplify = FALSE)
}

with_prefix <- function(tables, prefix) {
  if (length(tables)) stats::setNames(tables, paste0(prefix, names(tables)))
}

system_name <- function() Sys.info()[["sysname"]]

# Windows cannot fork, and on macOS the fonts and the algebra crash in a child. Nor is
# it safe once torch's threads run here.
can_fork <- function() system_name() == "Linux" && is.null(python$module)

# Fits are independent and use no random numbers, so forking changes no result. It is
# not safe under a graphical front end.
map_parallel <- function(x, f) {
  cores <- if (can_fork()) getOption("mc.cores", 2L - interactive()) else 1L
  results <- parallel::mclapply(
    x,
    \(each) list(tryCatch(f(each), error = identity)),
    mc.cores = cores,
    mc.allow.recursive = FALSE
  )
  lapply(results, function(result) {
    if (is.null(result)) {
      stop("A worker process ended before its fit did.")
    }
    if (inherits(result[[1]], "error")) {
      stop(result[[1]])
    }
    result[[1]]
  })
}

# A label for each row's combination of factor levels.
cell_labels <- function(data, factors, otherwise = "all") {
  if (!length(factors)) {
    return(factor(rep(otherwise, nrow(data))))
  }
  labels <- do.call(paste, c(unname(as.list(data[factors])), sep = ", "))
  factor(labels, unique(labels[do.call(order, unname(as.list(data[factors])))]))
}

# All combinations of the factors' levels, in emmeans' order.
level_grid <- function(data, factors) {
  if (!length(factors)) {
    return(data.frame(row.names = 1))
  }
  levels <- lapply(data[factors], \(x) levels(factor(x)))
  expand.grid(levels, KEEP.OUT.ATTRS = FALSE)
}

# Every choice of the names, from none to all.
subsets <- function(names) {
  sizes <- seq(0, length(names))
  chosen <- lapply(sizes, \(n) utils::combn(length(names), n, simplify = FALSE))
  lapply(unlist(chosen, recursive = FALSE), \(at) names[at])
}
