#' Test a design as psylm's reports do
#'
#' Gives each claim about a design a size, a 95% interval and a verdict, all from
#' one test, and fits the design's mixed model beside them.
#'
#' The test asks how the effect varies over the sampled clusters, or over the
#' items if there are none. In a balanced design it is the t test or the
#' repeated-measures F on cluster means, and with crossed clusters the quasi-F.
#' Where few clusters count unequally, a linear mixed model gives the variance, if the
#' clusters' scatter agrees with it. The test keeps its power at a ceiling. Sizes are in
#' percentage points for choices, in scale points for ratings, and else in the
#' response's unit.
#'
#' The mixed model has, for items and for each cluster, a random intercept and a
#' term for each effect that varies within it. With a `formula`, that is the model,
#' and its terms and groupings replace the design's. For a continuous response its
#' own tests then give the verdicts.
#'
#' A verdict is one of these:
#'
#' * `"reliable"`: p < .05.
#' * `"no evidence"`: p is .05 or more. The interval shows what remains possible.
#' * `"no effect"` and `"not enough data"` take its place where `smallest` is given:
#'   the 90% interval lies within that size, or it does not.
#' * `"depends on scale"`: an interaction in rates or mean ratings that does not
#'   also hold in log odds, so that a ceiling or a floor can explain it.
#' * `"identical"`: the conditions did not differ in any cluster.
#' * `"not tested"`: the data cannot answer, and `note` says why.
#'
#' @param data A data frame with an `item` column, for one language model.
#' @param factors Column names. Several factors are crossed.
#' @param clusters Columns that group rows, such as the verb or the participant.
#' @param response A column of 0 and 1, of ratings, or of continuous scores.
#' @param contrasts Planned contrasts: a list of lists with `name`, `weights`
#'   (named by level) and, if there are several factors, `factor`. With several names in
#'   `factor`, the weights are named by cell, as in `"what, gap"`.
#' @param formula A formula to fit in place of the design's model.
#' @param chance The rate that the overall rate is tested against, or `NA`.
#' @param pairs Whether to compare all pairs of each factor's levels.
#' @param binary,ordinal Whether the response is a choice, or a rating on a scale.
#' @param covariates Columns to control for, each with its own claim.
#' @param smallest The smallest effect of interest, in the unit of the sizes.
#' @param fit Whether to fit the mixed model where no verdict needs it.
#' @return A list. The data frames `bias` (the mean over all cells), `effects`,
#'   `contrasts` (with Tukey's adjustment) and `planned` (with Holm's) hold the
#'   claims. `fit` is the mixed model, and `fit_effects`, `fit_contrasts` and
#'   `fit_planned` hold its own tests.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' gpt2 <- trials[trials$model == "distilbert/distilgpt2", ]
#' test_design(gpt2, "animacy", "verb", response = "difference")$contrasts
#' @export
test_design <- function(
  data,
  factors,
  clusters = character(),
  response = "outcome",
  contrasts = list(),
  formula = NULL,
  chance = 0.5,
  pairs = TRUE,
  binary = all(data[[response]] %in% c(0, 1, NA)),
  ordinal = is_rating(data[[response]]),
  covariates = character(),
  smallest = NULL,
  fit = TRUE
) {
  if (!is.null(formula)) {
    formula <- as_model_formula(formula)
    response <- if (missing(response)) all.vars(formula[[2]])[1] else response
    formula <- with_response(formula, response)
    if (length(covariates)) {
      refuse("A `formula` replaces `covariates`. Write them into the formula.")
    }
  }
  check_columns(data, c("item", response, factors, clusters, covariates))
  local_utf8()
  if (!is.null(smallest) && !(is.numeric(smallest) && isTRUE(smallest > 0))) {
    refuse("`smallest` must be one number above 0.")
  }
  family <- if (is_transformed(formula)) {
    "surprisal"
  } else if (binary) {
    "choice"
  } else if (ordinal) {
    "ratings"
  } else {
    "surprisal"
  }
  data <- as.data.frame(data)
  if (is.ordered(data[[response]])) {
    data[[response]] <- rating_values(levels(data[[response]]))[data[[response]]]
  }
  if (!is.numeric(data[[response]]) && !is.logical(data[[response]])) {
    refuse("Column ", quoted(response), " must hold numbers, or be an ordered factor.")
  }
  plan <- list(
    response = response,
    scale = response_scale(family, data[[response]]),
    factors = factors,
    groupings = as.list(c("item", clusters)),
    covariates = covariates,
    formula = formula,
    contrasts = contrasts,
    null = switch(family, choice = chance %||% NA, surprisal = 0),
    smallest = smallest,
    pairs = pairs,
    fit = fit
  )
  tests <- judge_design(data, plan)
  exact_list(tests[!names(tests) %in% c("cells", "basis")])
}

# The claims and the fit of a `plan`, which has the parts that test_design() gives it.
# `basis` records what was done, for the methods.
judge_design <- function(data, plan) {
  plan <- exact_list(plan)
  model <- design_model(data, plan)
  fit <- if (plan$fit %||% TRUE || model$decides) design_fit(model, plan)
  judge <- new_judge(model, plan, fit)
  compared <- intersect(model$factors, unalias(names(judge$space$grid), model$aliases))
  claims <- \(names, ...) contrast_claims(judge, unname(model$aliases[names]), ...)
  # The factors of planned contrasts: one, or several whose cells they weigh.
  crossed <- lapply(plan$contrasts, \(contrast) contrast[["factor"]])
  crossed <- unique(c(
    as.list(compared),
    Filter(\(x) length(x) > 1 && all(x %in% compared), crossed)
  ))
  planned <- lapply(crossed, \(names) {
    planned_weights(plan$contrasts, names, model$rows)
  })
  crossed <- crossed[lengths(planned) > 0]
  planned <- Filter(length, planned)
  # A factor's pairs over the other factors, and within each of their cells.
  each_pair <- function(f) {
    stack_rows(lapply(if (!isFALSE(plan$pairs)) compared, function(name) {
      within <- unique(list(character(), setdiff(compared, name)))
      with_keys(stack_rows(lapply(within, f, name = name)), list(factor = name))
    }))
  }
  tests <- list(
    bias = if (!is.null(plan$null)) bias_claim(judge, plan$null),
    effects = stack_rows(list(
      effect_claims(judge),
      absent_claims(plan$factors, model$single, model$inert, plan$scale)
    )),
    cells = if (isTRUE(plan$cells)) cell_claims(judge, data, plan),
    contrasts = each_pair(\(within, name) claims(name, unname(model$aliases[within]))),
    planned = stack_rows(Map(claims, crossed, weights = planned))
  )
  tests[-1] <- lapply(tests[-1], without_variation, model$rows[[plan$response]], plan)
  tests$basis <- judge$basis
  if (is.null(fit)) {
    return(tests)
  }
  # No verdict needs these, so contrasts that emmeans cannot make are left out.
  fitted <- function(...) {
    tryCatch(contrast_conditions(fit, ...), psylm_input_error = \(error) NULL)
  }
  c(
    tests,
    list(
      fit = fit,
      fit_effects = test_effects(fit),
      fit_contrasts = each_pair(\(within, name) fitted(name, within)),
      fit_planned = stack_rows(Map(fitted, crossed, weights = planned))
    )
  )
}

# The rows, the formula and the groupings that the design leads to.
design_model <- function(data, plan) {
  own <- plan$formula
  data[plan$factors] <- lapply(data[plan$factors], as.factor)
  groupings <- if (is.null(own)) plan$groupings else formula_groupings(own)
  predictors <- c(plan$factors, plan$covariates)
  fixed <- own %||% build_formula(plan$response, c(predictors, unlist(groupings)))
  used <- model_data(data, fixed)$used
  rows <- droplevels(data[used, , drop = FALSE])
  if (!is.null(own)) {
    predictors <- intersect(all.vars(fixed_formula(own)[[3]]), names(rows))
  }
  single <- setdiff(predictors, varied_columns(rows, predictors))
  factors <- setdiff(intersect(plan$factors, predictors), single)
  nuisance <- Filter(\(name) !is.numeric(rows[[name]]), plan$covariates)
  inert <- inert_factors(
    rows,
    plan$response,
    factors,
    c(unlist(plan$groupings), nuisance),
    plan$scale$tolerance
  )
  changes_nothing <- length(inert) && setequal(inert, factors)
  # Choices that agree may do so by chance, so their claims keep their intervals.
  inert <- inert[!plan$scale$bounded]
  if (length(inert)) {
    distinct <- group_ids(
      rows,
      c(unlist(plan$groupings), nuisance, setdiff(plan$factors, inert))
    )
    rows <- rows[!duplicated(distinct), , drop = FALSE]
  }
  factors <- setdiff(factors, inert)
  formula <- if (is.null(own)) {
    covariates <- setdiff(plan$covariates, single)
    family <- plan$scale$family
    random <- c(factors, plan$random)
    design_formula(rows, plan$response, random, groupings, covariates, family, factors)
  } else {
    without_columns(own, c(single, inert))
  }
  prepared <- model_data(rows, fixed_formula(formula))
  list(
    rows = rows,
    unusable = data[!used, , drop = FALSE],
    formula = formula,
    prepared = prepared,
    aliases = prepared$aliases,
    groupings = groupings,
    factors = factors,
    single = single,
    inert = inert,
    changes_nothing = changes_nothing,
    decides = !is.null(own) && !plan$scale$bounded
  )
}

# Above these sizes a binomial fit takes minutes, unless its fixed effects are
# estimated with the random ones. An ordinal fit has no such shortcut.
max_glmer_parameters <- 14
max_glmer_rows <- 5000
max_ordinal_rows <- 20000

design_fit <- function(model, plan) {
  rows <- rbind(model$rows, model$unusable)
  family <- plan$scale$family
  unfitted <- function(...) {
    fit <- new_fit(rows, fixed_formula(model$formula), NULL, family)
    not_fitted(replace(fit, "formula", list(model$formula)), ...)
  }
  if (
    model$changes_nothing && vctrs::vec_unique_count(model$rows[[plan$response]]) > 1
  ) {
    return(unfitted("The response is identical across conditions."))
  }
  size <- ncol(term_space(model$prepared)$design) +
    length(formula_terms(model$formula)$random)
  large <- size > max_glmer_parameters || nrow(rows) > max_glmer_rows
  tryCatch(
    if (family == "choice") {
      fit_choice(rows, model$formula, nAGQ = if (large) 0)
    } else if (family == "ratings" && nrow(rows) > max_ordinal_rows) {
      add_note(
        fit_surprisal(rows, model$formula),
        "There are too many ratings for an ordinal fit, so they were taken as numbers."
      )
    } else {
      fitter_of(family)(rows, model$formula)
    },
    psylm_input_error = \(error) unfitted(conditionMessage(error))
  )
}

new_judge <- function(model, plan, fit) {
  space <- term_space(model$prepared)
  ids <- grouping_ids(model$rows, model$groupings)
  tester <- if (model$decides) {
    fit_tester(fit)
  } else {
    robust_tester(space, ids, plan$scale, linear_model(model, space, fit))
  }
  units <- names(sampling_units(ids))
  list(
    space = space,
    tester = tester,
    scale = plan$scale,
    smallest = plan$smallest,
    adjust = plan$adjust %||% "tukey",
    basis = data.frame(
      family = plan$scale$family,
      by_fit = model$decides,
      units = and_list(units),
      crossed = length(units) > 1,
      weighted = tester$weighted
    )
  )
}

# The design's model as a linear one, where the test needs it: in an unbalanced design.
linear_model <- function(model, space, fit) {
  groups <- lapply(formula_groupings(model$formula), group_ids, data = model$rows)
  if (is_balanced(space, groups)) {
    return(NULL)
  }
  if (!identical(fit$family, "surprisal")) {
    rows <- model$rows
    response <- all.vars(model$formula[[2]])
    rows[[response]] <- as.numeric(rows[[response]])
    fit <- tryCatch(fit_surprisal(rows, model$formula), psylm_input_error = \(e) NULL)
  }
  if (identical(fit$method, "lmer")) fit
}

# Where every choice or rating is the same, an effect may lie beyond the ceiling.
without_variation <- function(claims, response, plan) {
  if (!is.null(claims) && plan$scale$bounded && all(response == response[1])) {
    claims[intersect(c("statistic", "p.value", "small"), names(claims))] <- NA
    claims$verdict <- "not tested"
    claims$note <- "every response was the same"
  }
  claims
}

# The planned contrasts on some factors whose cells all have data.
planned_weights <- function(contrasts, factors, rows) {
  cells <- levels(cell_labels(unique(rows[factors]), factors))
  contrasts <- Filter(
    function(contrast) {
      identical(contrast[["factor"]] %||% factors[1], factors) &&
        all(names(contrast$weights) %in% cells)
    },
    contrasts
  )
  stats::setNames(
    lapply(contrasts, `[[`, "weights"),
    vapply(contrasts, `[[`, "", "name")
  )
}

# What a report keeps of judge_design(). `fits` carries the rows of each fit, which
# analyse_run() takes out for the script and the residual plots.
design_tables <- function(tests) {
  fit <- tests$fit
  c(tests[names(tests) != "fit"], if (!is.null(fit)) fit_tables(fit))
}

fit_tables <- function(fit) {
  fits <- glance(fit)
  fits$rows <- list(if (is_fitted(fit)) fit_record(fit))
  list(
    fits = fits,
    coefficients = if (is_fitted(fit)) tidy(fit),
    random_effects = tidy(fit, "random")
  )
}

fit_record <- function(fit) {
  linear <- fit$family == "surprisal"
  list(
    rows = fit$rows,
    factors = predictor_aliases(fit),
    renamed = fit$aliases[fit$aliases != names(fit$aliases)],
    vcov_code = fit$vcov_code,
    fitted = if (linear) unname(stats::fitted(fit)),
    residuals = if (linear) unname(stats::residuals(fit))
  )
}
