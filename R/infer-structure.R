# From a design to its random effects. A grouping is a vector of columns, such as
# "item", "verb" or "participant".

# More variances than this take minutes to fit, and are seldom told apart.
max_random_terms <- c(choice = 16, surprisal = 16, ratings = 8)

# `response ~ factors + covariates`, and for each grouping an intercept and a term
# for each effect that varies within it. `fixed` are the factors that get fixed
# effects.
design_formula <- function(
  data,
  response,
  factors,
  groupings,
  covariates = character(),
  family = "surprisal",
  fixed = factors
) {
  slopes <- Filter(\(name) is.numeric(data[[name]]), covariates)
  nuisance <- setdiff(covariates, slopes)
  candidates <- function(deepest) {
    unlist(
      recursive = FALSE,
      lapply(groupings, function(grouping) {
        within <- varying_within(data, grouping, factors)
        effects <- c(
          Filter(\(x) length(x) <= deepest || identical(x, within), subsets(within)),
          as.list(varying_within(data, grouping, nuisance))
        )
        lapply(effects, \(effect) c(grouping, effect))
      })
    )
  }
  for (deepest in seq(max(length(factors), 1), 1)) {
    intercepts <- estimable_groupings(data, candidates(deepest), c(fixed, nuisance))
    if (length(intercepts) <= min(max_random_terms[[family]], nrow(data) / 10)) break
  }
  if (family == "ratings") {
    intercepts <- Filter(\(columns) n_groups(data, columns) > 2, intercepts)
  }
  build_formula(
    response,
    c(
      joined(fixed, "*"),
      as.list(covariates),
      lapply(intercepts, random_intercept),
      random_slopes(data, intersect(groupings, intercepts), slopes)
    )
  )
}

varying_within <- function(data, grouping, columns) {
  groups <- group_ids(data, grouping)
  Filter(\(name) !is_nested(groups, group_ids(data, name)), columns)
}

# Leave out a grouping with one row in each level, one that repeats another, and one
# whose levels are the fixed effects' own cells.
estimable_groupings <- function(data, groupings, fixed) {
  ids <- lapply(groupings, group_ids, data = data)
  cells <- group_ids(data, fixed)
  useful <- vapply(ids, \(x) max(x) < nrow(data) && !is_nested(cells, x), NA)
  groupings[useful & !duplicated(ids)]
}

# Slopes of standardised predictors, uncorrelated with the intercepts.
random_slopes <- function(data, groupings, slopes) {
  unlist(lapply(groupings, function(grouping) {
    if (nrow(data) >= 3 * n_groups(data, grouping)) {
      lapply(varying_within(data, grouping, slopes), function(name) {
        bquote((0 + scale(.(as.name(name))) | .(joined(grouping, ":"))))
      })
    }
  }))
}

# A number for each row's level of each grouping, named by the grouping. One with a
# single level says nothing, and one that repeats an earlier one adds nothing.
grouping_ids <- function(data, groupings) {
  ids <- lapply(groupings, group_ids, data = data)
  names(ids) <- vapply(groupings, paste, "", collapse = ":")
  ids <- Filter(\(x) max(x) > 1, ids[!duplicated(ids)])
  if (length(ids)) ids else list(row = seq_len(nrow(data)))
}

# The groupings that lie within no other. Their levels are the study's sample.
sampling_units <- function(ids) {
  within_other <- function(i) any(vapply(ids[-i], is_nested, NA, inner = ids[[i]]))
  ids[!vapply(seq_along(ids), within_other, NA)]
}

# The factors that change nothing: rows that differ only in one of them have the same
# response, as in a region that comes before the manipulation.
inert_factors <- function(data, response, factors, others, tolerance) {
  constant <- diff(range(data[[response]])) <= tolerance
  Filter(x = factors, function(name) {
    same <- group_ids(data, c(others, setdiff(factors, name)))
    first <- match(same, same)
    paired <- same %in% same[data[[name]] != data[[name]][first]]
    gaps <- abs(data[[response]] - data[[response]][first])
    constant || mean(paired) > 0.5 && all(gaps <= tolerance)
  })
}
