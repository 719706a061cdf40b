max_scale_points <- 11

#' Fit an ordinal mixed model to ratings
#'
#' Fits a cumulative logit model with [ordinal::clmm()], or with
#' [ordinal::clm()] if the formula has no random effects. It does not take the
#' steps of a rating scale to be equal, so ratings that pile up at one end make
#' no false interaction. A positive coefficient means higher ratings. The fit is
#' checked by its gradient. One that has not converged goes on from where it
#' stopped, and is withheld if that fails too.
#'
#' @inheritParams fit_choice
#' @param formula An lme4 formula, or one as a string. The response is an ordered
#'   factor, or numbers with at most 11 different values.
#' @inherit fit_choice return
#' @examples
#' fit_ratings(ordinal::wine, rating ~ temp + (1 | judge))
#' @export
fit_ratings <- function(data, formula, weights = NULL) {
  local_utf8()
  weights <- row_weights(substitute(weights), data, parent.frame())
  fit <- new_fit(data, formula, weights, "ratings")
  response <- fixed_frame(fit)[[1]]
  points <- length(unique(response))
  if (!is.ordered(response) && (!is.numeric(response) || points > max_scale_points)) {
    refuse(glue(
      "The response {formula_text(fit$formula[[2]])} must be an ordered factor, or
      numbers with at most {max_scale_points} different values. For a continuous
      response, use fit_surprisal()."
    ))
  }
  if (points < 2) {
    return(not_fitted(
      fit,
      glue(
        "Every response is {response[1]}, so there is no variation to model."
      )
    ))
  }
  fit <- as_ordinal_data(fit)
  if (!has_random_effects(fit$aliased)) {
    attempt <- call_fitter(fit, quote(ordinal::clm))
    attempt$gradient <- attempt$value$maxGradient
    return(with_model(fit, attempt, "clm"))
  }
  attempt <- call_clmm(fit)
  if (!is.null(attempt$value) && !has_converged(attempt)) {
    reached <- unname(attempt$value$optRes$par)
    fixed <- seq_along(attempt$value$coefficients)
    attempt <- call_clmm(
      fit,
      list(start = list(reached[fixed], reached[-fixed] + 0.05))
    )
  }
  with_model(fit, attempt, "clmm")
}

is_rating <- function(x) {
  values <- unique(x[!is.na(x)])
  is.ordered(x) ||
    is.numeric(x) &&
      length(values) > 2 &&
      all(values == round(values)) &&
      diff(range(values)) < max_scale_points
}

# clmm() needs factors as the response and as groupings. It sorts the random terms
# by their number of levels, and labels them rightly only if they came so.
as_ordinal_data <- function(fit) {
  groupings <- formula_groupings(fit$aliased)
  terms <- formula_terms(fit$aliased)
  for (columns in groupings) {
    if (n_groups(fit$rows, columns) < 3) {
      refuse(glue(
        "An ordinal model needs three levels of
        {unalias(paste(columns, collapse = ':'), fit$aliases)} for a random effect.
        Take that random effect out."
      ))
    }
  }
  labels <- setdiff(unlist(groupings), all.vars(joined(terms$fixed, "+")))
  fit$rows[labels] <- lapply(fit$rows[labels], as.factor)
  assign("rows", fit$rows, environment(fit$aliased))
  sizes <- vapply(terms$random, \(x) n_groups(fit$rows, all.vars(x[[2]][[3]])), 0)
  terms$random <- terms$random[order(-sizes)]
  fit$fitted_formula <- with_terms(fit$aliased, terms)
  fit$fitted_formula[[2]] <- call("ordered", fit$aliased[[2]])
  fit
}

call_clmm <- function(fit, arguments = list()) {
  control <- quote(ordinal::clmm.control(iter.max = 500, eval.max = 1000))
  attempt <- call_fitter(fit, quote(ordinal::clmm), c(arguments, control = control))
  model <- attempt$value
  if (!is.null(model)) {
    # As in steepest_descent(), on the deviance and less what curvature takes back.
    slopes <- 2 * abs(model$gradient) - abs(diag(model$Hessian)) * gradient_step
    attempt$gradient <- max(slopes, 0)
    # An SD at or next to 0 has no curvature, and would make the Hessian singular.
    curved <- diag(model$Hessian) > 1e-2 | !startsWith(rownames(model$Hessian), "ST")
    attempt$value$Hessian <- model$Hessian[curved, curved, drop = FALSE]
  }
  attempt
}

# The probability of each rating, in a row for each value of the linear predictor.
rating_probabilities <- function(model, linear) {
  below <- stats::plogis(outer(-linear, model$alpha, `+`))
  probabilities <- cbind(below, 1) - cbind(0, below)
  colnames(probabilities) <- model$y.levels
  probabilities
}

# Numbers stand for themselves, and other ratings for their place on the scale.
rating_values <- function(levels) {
  numbers <- suppressWarnings(as.numeric(levels))
  if (anyNA(numbers)) seq_along(levels) else numbers
}
