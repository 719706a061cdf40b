laplace_above_rows <- 20000
max_random_sd <- 4

#' Fit a mixed model to binary choices
#'
#' Fits `formula` with [lme4::glmer()], with the safeguards that a language
#' model's choices need: they are deterministic, often at ceiling, and
#' correlated among items. `vignette("statistical-choices")` gives the reasons.
#'
#' * The fit is checked by its gradient. One that has not converged is tried
#'   again with other optimisers, and is withheld if none succeeds.
#' * [blme::bglmer()] with a weak prior takes over when a cell is all 0 or all
#'   1, when `glmer()` fails, or when the total random-effect SD exceeds 4. A
#'   singular fit is no reason. The prior acts on centred predictors. Without
#'   random effects, and with `nAGQ = 0`, it is one pseudo-trial for each
#'   coefficient.
#' * Standard errors under half those of `vcov(use.hessian = FALSE)` are
#'   replaced by them.
#' * A constant response is counted, not fitted.
#'
#' The fit's `notes` record each of these, and all that lme4 said.
#'
#' @param data A data frame. Rows for which the formula gives no value, such as
#'   the logarithm of a negative number, are dropped and counted.
#' @param formula An lme4 formula, or one as a string. The response is 0 or 1,
#'   logical, a factor whose second level is a success,
#'   `cbind(successes, failures)`, or a proportion with `weights`.
#' @param weights A weight for each row, as in [stats::glm()]: a column, with or
#'   without quotes, or a vector.
#' @param nAGQ As in [lme4::glmer()]. By default, one scalar random effect on up
#'   to 20,000 rows gets 15 quadrature points, and other models get 1, which is
#'   the Laplace approximation. 0 is rougher, and far quicker for large models.
#' @return A `psylm_fit`: see [psylm_fit], [tidy.psylm_fit()] and
#'   [contrast_conditions()].
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' gpt2 <- trials[trials$model == "distilbert/distilgpt2", ]
#' fit_choice(gpt2, outcome ~ animacy + (1 | item))
#' @export
fit_choice <- function(
  data,
  formula,
  weights = NULL,
  nAGQ = NULL # nolint: object_name_linter. It is lme4's name.
) {
  local_utf8()
  weights <- row_weights(substitute(weights), data, parent.frame())
  fit <- new_fit(data, formula, weights, "choice")
  fit$settings <- list(nAGQ = nAGQ)
  frame <- fixed_frame(fit)
  counts <- choice_counts(fit, frame[[1]]) * (fit$rows$.weights %||% 1)
  fit$counts <- colSums(counts)
  if (any(fit$counts == 0)) {
    return(not_fitted(
      fit,
      glue(
        "Every response is {as.integer(fit$counts[[1]] > 0)}, so there is no variation
      to model. Analyse the surprisal difference instead, with fit_surprisal()."
      )
    ))
  }
  reason <- if (has_constant_cell(frame, counts)) "a cell is all 0 or all 1"
  if (!has_random_effects(fit$aliased)) {
    return(fit_logistic(fit, frame, reason))
  }
  fit <- with_standard_predictors(fit, frame)
  parsed <- parse_glmer(fit)
  scalar <- length(parsed$reTrms$theta) == 1 && nrow(frame) <= laplace_above_rows
  fit$nAGQ <- as.integer(nAGQ %||% if (scalar) 15 else 1)
  if (is.null(reason)) {
    attempt <- call_glmer(fit)
    reason <- trouble_with(attempt)
    if (is.null(reason)) {
      return(with_sound_errors(with_model(fit, attempt, "glmer")))
    }
  }
  if (fit$nAGQ == 0) {
    smoothed <- with_pseudo_trials(fit, frame, ncol(parsed$X), reason)
    attempt <- without_count_warning(call_glmer(smoothed))
    return(with_model(smoothed, attempt, "smoothed glmer"))
  }
  fit_with_prior(fit, frame, parsed, reason)
}

# Successes and failures, before any weights.
choice_counts <- function(fit, response) {
  if (is.factor(response) && nlevels(response) <= 2) {
    response <- as.integer(response) - 1
  }
  if (NCOL(response) == 2 && all(response >= 0)) {
    return(response)
  }
  shares <- !is.null(fit$rows$.weights) &&
    is.numeric(response) &&
    all(response >= 0 & response <= 1)
  if (!shares && (is.factor(response) || !all(response %in% 0:1))) {
    refuse(glue(
      "The response {formula_text(fit$formula[[2]])} must be 0 or 1, but holds
      {quoted(setdiff(as.character(response), 0:1)[1])}. For a continuous response,
      use fit_surprisal(), and for ratings, fit_ratings()."
    ))
  }
  cbind(response, 1 - response)
}

has_constant_cell <- function(frame, counts) {
  in_term <- attr(attr(frame, "terms"), "factors") > 0
  categorical <- vapply(frame, is_categorical, NA)
  any(vapply(
    seq_len(NCOL(in_term) * (length(in_term) > 0)),
    function(term) {
      columns <- names(frame)[in_term[, term] & categorical]
      any(rowsum(counts, group_ids(frame, columns)) == 0)
    },
    NA
  ))
}

binomial_family <- list(family = quote(stats::binomial))

parse_glmer <- function(fit, arguments = list()) {
  parsed <- call_fitter(fit, quote(lme4::glFormula), c(binomial_family, arguments))
  if (is.null(parsed$value)) {
    refuse("lme4 cannot use this formula: ", toString(parsed$notes$message))
  }
  parsed$value
}

call_glmer <- function(
  fit,
  fitter = quote(lme4::glmer),
  arguments = list(),
  optimizers = list("bobyqa", "nlminbwrap")
) {
  until_converged(
    fit,
    fitter,
    c(binomial_family, nAGQ = fit$nAGQ, arguments),
    bquote(lme4::glmerControl(calc.derivs = .(fit$nAGQ > 0))),
    optimizers
  )
}

trouble_with <- function(attempt) {
  alarms <- attempt$notes$message[attempt$notes$kind %in% c("warning", "error")]
  alarms <- grep("non-integer", alarms, value = TRUE, invert = TRUE)
  if (length(alarms)) {
    return(paste0("glmer said ", quoted(alarms[1])))
  }
  if (!has_converged(attempt)) {
    return("glmer did not converge")
  }
  parts <- lme4::getME(attempt$value, c("Lambdat", "Zt", "n"))
  spread <- sqrt(sum((parts$Lambdat %*% parts$Zt)^2) / parts$n)
  if (spread > max_random_sd) {
    sprintf("glmer's total random-effect SD was %.1f", spread)
  }
}

# `sds` are those of a prior on the fixed effects.
with_sound_errors <- function(fit, sds = Inf) {
  if (!is_fitted(fit)) {
    return(fit)
  }
  precision <- bquote(diag(1 / .(sds)^2, .(nrow(fit$vcov))))
  code <- bquote(solve(crossprod(lme4::getME(fit, "RX")) + .(precision), tol = 0))
  fallback <- eval(code, list(fit = fit$model))
  collapsed <- !isTRUE(all(diag(fit$vcov) >= diag(fallback) / 4))
  # Without a Hessian, as in a singular fit, lme4's errors leave the prior out.
  if (collapsed || is.null(fit$model@optinfo$derivs) && all(is.finite(sds))) {
    fit$vcov[] <- fallback
    fit$vcov_code <- code
  }
  if (collapsed) {
    fit <- add_note(
      fit,
      "The Hessian gave collapsed standard errors, so they come from ",
      "vcov(use.hessian = FALSE)."
    )
  }
  fit
}

fit_logistic <- function(fit, frame, reason) {
  attempt <- without_count_warning(call_fitter(fit, quote(stats::glm), binomial_family))
  if (is.null(attempt$value) || is.null(reason) && !nrow(attempt$notes)) {
    return(with_model(fit, attempt, "glm"))
  }
  reason <- reason %||% paste0("glm said ", quoted(attempt$notes$message[1]))
  smoothed <- with_pseudo_trials(fit, frame, attempt$value$rank, reason)
  attempt <- call_fitter(smoothed, quote(stats::glm), binomial_family)
  attempt$gradient <- if (isFALSE(attempt$value$converged)) NA
  with_model(smoothed, without_count_warning(attempt), "smoothed glm")
}

without_count_warning <- function(attempt) {
  attempt$notes <- attempt$notes[!grepl("non-integer", attempt$notes$message), ]
  attempt
}
