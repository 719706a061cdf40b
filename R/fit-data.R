# The rows and columns that a formula uses, ready for lme4 and emmeans.
#
# Both break on column names that need backticks, so such columns get an alias,
# and `aliases` (named by the user's columns) leads back.
model_data <- function(data, formula, weights = NULL) {
  formula <- as_model_formula(formula)
  check_columns(data, character())
  names(data) <- enc2utf8(names(data))
  is_constant <- function(name) {
    value <- get0(name, environment(formula))
    is.null(attr(formula, "from_text")) &&
      is.atomic(value) &&
      length(value) %in% seq_len(max(nrow(data) - 1, 0))
  }
  columns <- Filter(\(v) v %in% names(data) || !is_constant(v), all.vars(formula))
  check_columns(data, columns)
  aliases <- safe_names(columns)
  rows <- stats::setNames(as.data.frame(data)[columns], aliases)
  rows$.weights <- weights
  aliased <- as.call(as.list(
    do.call(substitute, list(formula, lapply(aliases, as.name)))
  ))
  used <- usable_rows(rows, eval(aliased, environment(formula)), columns)
  rows <- list2DF(lapply(rows[used, , drop = FALSE], as_model_column))
  home <- list2env(list(rows = rows), parent = environment(formula))
  list(
    formula = formula,
    aliased = eval(aliased, home),
    rows = rows,
    used = which(used),
    aliases = aliases,
    n_dropped = sum(!used)
  )
}

safe_names <- function(columns) {
  safe <- make.names(columns)
  lost <- safe != columns & grepl("[^ -~]", columns, perl = TRUE)
  lost <- lost | grepl("^[.][.]", safe)
  safe[lost] <- sprintf("column%d.", which(lost))
  changed <- safe != columns
  safe[order(changed)] <- make.unique(safe[order(changed)])
  stats::setNames(safe, columns)
}

# A row needs a value in each column, and in what the formula makes of them: the
# logarithm of a negative number is missing too.
usable_rows <- function(rows, formula, columns) {
  used <- stats::complete.cases(rows) & !(rows$.weights %||% 1) %in% 0
  for (i in which(vapply(rows, \(x) any(is.infinite(x[used])), NA))) {
    refuse("Column ", quoted(columns[i]), " holds infinite values. Remove those rows.")
  }
  terms <- formula_terms(formula)
  slopes <- lapply(terms$random, \(term) term[[2]][[2]])
  computed <- with_terms(formula, list(fixed = c(terms$constant, terms$fixed, slopes)))
  if (any(used)) {
    frame <- with_notes(
      stats::model.frame(computed, rows[used, , drop = FALSE], na.action = NULL)
    )
    if (is.null(frame$value)) {
      refuse(
        "Cannot compute the formula's terms: ",
        toString(frame$notes$message),
        ". Check that each column holds what the formula does with it."
      )
    }
    absent <- lapply(frame$value, function(values) {
      rowSums(as.matrix(is.na(values) | is.infinite(values))) > 0
    })
    used[used] <- !Reduce(`|`, absent)
  }
  if (!any(used)) {
    refuse("No row has a value in all of ", toString(columns), ".")
  }
  used
}

as_model_column <- function(x) {
  if (is.character(x)) {
    return(factor(enc2utf8(x)))
  }
  if (is.factor(x)) {
    if (!all(levels(x) %in% x)) {
      x <- droplevels(x)
    }
    levels(x) <- enc2utf8(levels(x))
  }
  x
}

# `weights` as lm() takes it, or as the name of a column.
row_weights <- function(expression, data, caller) {
  check_columns(data, character())
  weights <- tryCatch(eval(expression, data, caller), error = function(error) {
    check_columns(data, all.vars(expression))
    stop(error)
  })
  if (is.character(weights) && length(weights) == 1) {
    check_columns(data, weights)
    weights <- data[[weights]]
  }
  fits <- is.numeric(weights) && length(weights) == nrow(data)
  if (!is.null(weights) && (!fits || any(weights < 0 | weights == Inf, na.rm = TRUE))) {
    refuse("`weights` needs a number of 0 or more for each row of the data.")
  }
  weights
}

# The model frame of the fixed effects.
fixed_frame <- function(prepared, formula = prepared$aliased) {
  frame <- stats::model.frame(fixed_formula(formula), prepared$rows, na.action = NULL)
  for (name in names(frame)[-1]) {
    if (is_categorical(frame[[name]]) && length(unique(frame[[name]])) < 2) {
      refuse(
        "The factor ",
        quoted(unalias(name, prepared$aliases)),
        " has one level only. Take it out of the formula."
      )
    }
  }
  frame
}

is_categorical <- function(x) is.factor(x) || is.logical(x)

unalias <- function(labels, aliases) {
  changed <- aliases[aliases != names(aliases)]
  changed <- changed[order(-nchar(changed))]
  if (!length(changed)) {
    return(labels)
  }
  pattern <- paste0("(?<![\\w.])(", paste0("\\Q", changed, "\\E", collapse = "|"))
  found <- gregexpr(paste0(pattern, ")"), labels, perl = TRUE)
  regmatches(labels, found) <- lapply(
    regmatches(labels, found),
    \(x) names(changed)[match(x, changed)]
  )
  labels
}

# Call a fitting function so that the model's stored call can be run again.
call_fitter <- function(prepared, fitter, arguments = list()) {
  formula <- prepared$fitted_formula %||% prepared$aliased
  if (!is.null(prepared$rows$.weights)) {
    arguments$weights <- quote(.weights)
  }
  call <- as.call(c(fitter, formula, data = quote(rows), arguments))
  c(with_notes(eval(call, environment(formula))), list(call = call))
}
