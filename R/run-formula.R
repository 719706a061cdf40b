# fmt: skip
formula_functions <- c(
  "~", "+", "-", "*", "/", "^", ":", "|", "||", "(", "%in%", "==", "!=", "<", ">",
  "<=", ">=", "I", "abs", "as.factor", "as.numeric", "c", "cbind", "exp", "factor",
  "log", "log10", "log1p", "log2", "offset", "ordered", "poly", "scale", "sqrt"
)

# A formula given as text may come from a study file, so it may call nothing
# but the functions that formulas need.
as_model_formula <- function(formula) {
  if (is.character(formula) && length(formula) == 1) {
    text <- formula
    formula <- tryCatch(str2lang(text), error = function(error) {
      refuse(
        "Cannot read the formula ",
        quoted(text),
        ". Write it as in lme4, with ",
        "`backticks` around a column name that holds a space."
      )
    })
    for (name in setdiff(called_functions(formula), formula_functions)) {
      refuse(
        "The formula calls ",
        name,
        "(), which a formula given as text may ",
        "not. Compute that column first."
      )
    }
    if (is.call(formula) && identical(formula[[1]], quote(`~`))) {
      formula <- eval(formula, asNamespace("stats"))
      attr(formula, "from_text") <- TRUE
    }
  }
  if (!inherits(formula, "formula") || length(formula) != 3) {
    refuse("Give a formula such as outcome ~ condition + (1 | item).")
  }
  formula
}

called_functions <- function(expression) {
  if (!is.call(expression)) {
    return(character())
  }
  inner <- lapply(as.list(expression)[-1], called_functions)
  c(deparse1(expression[[1]]), unlist(inner))
}

# Formulas are built from symbols, so that a column's name is never parsed as code.
joined <- function(parts, operator) {
  parts <- lapply(parts, \(part) if (is.character(part)) as.name(part) else part)
  Reduce(\(a, b) call(operator, a, b), parts)
}

build_formula <- function(response, terms, home = asNamespace("stats")) {
  right <- joined(terms, "+") %||% 1
  eval(call("~", joined(list(response), "+"), right), home)
}

# The formula for the column `response`. A function such as log() stays.
with_response <- function(formula, response) {
  if (is.null(formula)) {
    return(NULL)
  }
  formula <- as_model_formula(formula)
  name <- all.vars(formula[[2]])
  if (length(name) != 1) {
    refuse("The left side of this formula must name one column, the response.")
  }
  symbol <- stats::setNames(list(as.name(response)), name)
  formula[[2]] <- do.call(substitute, list(formula[[2]], symbol))
  formula
}

is_transformed <- function(formula) is.call(formula[[2]])

random_intercept <- function(columns) bquote((1 | .(joined(columns, ":"))))

has_random_effects <- function(formula) {
  any(c("|", "||") %in% all.names(formula))
}

# The right side's terms as calls, with the random ones in their brackets.
formula_terms <- function(formula) {
  parts <- stats::terms(formula)
  terms <- lapply(attr(parts, "term.labels"), str2lang)
  random <- vapply(terms, has_random_effects, NA)
  list(
    fixed = terms[!random],
    random = lapply(terms[random], \(term) call("(", term)),
    constant = c(
      if (!attr(parts, "intercept")) list(0),
      as.list(attr(parts, "variables"))[1 + attr(parts, "offset")]
    )
  )
}

with_terms <- function(formula, terms) {
  right <- c(terms$constant, terms$fixed, terms$random)
  changed <- build_formula(formula[[2]], right, environment(formula))
  attr(changed, "from_text") <- attr(formula, "from_text")
  changed
}

fixed_formula <- function(formula) {
  with_terms(formula, formula_terms(formula)[c("constant", "fixed")])
}

# The columns that each random term groups by. `(1 | a/b)` has two groupings.
formula_groupings <- function(formula) {
  nested <- lapply(formula_terms(formula)$random, function(term) {
    groups <- stats::terms(eval(call("~", term[[2]][[3]])))
    lapply(attr(groups, "term.labels"), \(label) all.vars(str2lang(label)))
  })
  unique(unlist(nested, recursive = FALSE))
}

# The formula without the terms that use any of `columns`.
without_columns <- function(formula, columns) {
  uses <- function(term) any(all.vars(term) %in% columns)
  if (!uses(formula[[3]])) {
    return(formula)
  }
  terms <- formula_terms(formula)
  terms$fixed <- Filter(Negate(uses), terms$fixed)
  terms$random <- Filter(
    Negate(is.null),
    lapply(terms$random, function(term) {
      slopes <- formula_terms(eval(call("~", term[[2]][[2]])))
      kept <- Filter(Negate(uses), slopes$fixed)
      if (!uses(term[[2]][[3]]) && (length(kept) || !length(slopes$constant))) {
        term[[2]][[2]] <- joined(c(1 - length(slopes$constant), kept), "+")
        term
      }
    })
  )
  with_terms(formula, terms)
}

# Put other expressions in the place of some of a formula's parts, named by text.
replace_parts <- function(expression, replacements) {
  found <- replacements[[formula_text(expression)]]
  if (!is.null(found) || !is.call(expression)) {
    return(found %||% expression)
  }
  if (!as.character(expression[[1]])[1] %in% c("+", "-", "*", "/", ":", "^", "(")) {
    return(expression)
  }
  expression[-1] <- lapply(as.list(expression)[-1], replace_parts, replacements)
  expression
}

formula_text <- function(formula) {
  gsub("\\s+", " ", deparse1(formula))
}
