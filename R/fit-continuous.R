#' Fit a linear mixed model to surprisals, their differences or times
#'
#' Fits `formula` by REML with [lmerTest::lmer()], or with [stats::lm()] if it
#' has no random effects. Degrees of freedom are Satterthwaite's at every size.
#' The fit is checked by its gradient. One that has not converged is tried again
#' with other optimisers, and is withheld if none succeeds.
#'
#' @inheritParams fit_choice
#' @param formula An lme4 formula, or one as a string, with a numeric response.
#' @inherit fit_choice return
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' gpt2 <- trials[trials$model == "distilbert/distilgpt2", ]
#' fit_surprisal(gpt2, difference ~ animacy + (1 | item) + (1 | verb))
#' @export
fit_surprisal <- function(data, formula, weights = NULL) {
  local_utf8()
  weights <- row_weights(substitute(weights), data, parent.frame())
  fit <- new_fit(data, formula, weights, "surprisal")
  response <- fixed_frame(fit)[[1]]
  if (!is.numeric(response) || NCOL(response) > 1) {
    refuse(glue(
      "The response {formula_text(fit$formula[[2]])} must be a number in every row.
      For choices, use fit_choice()."
    ))
  }
  if (diff(range(response)) < 1e-12) {
    return(not_fitted(fit, glue(
      "Every response is {format(response[1])}, so there is no variation to model."
    )))
  }
  mixed <- has_random_effects(fit$aliased)
  attempt <- if (mixed) call_lmer(fit) else call_fitter(fit, quote(stats::lm))
  unusable <- grepl("grouping factor|number of obs", attempt$notes$message)
  if (is.null(attempt$value) && any(unusable)) {
    refuse(glue(
      "lme4 cannot use this formula: {attempt$notes$message[unusable][1]}. Take that
      random effect out."
    ))
  }
  residual <- if (!is.null(attempt$value)) stats::sigma(attempt$value)
  if (length(residual) && !isTRUE(residual > 1e-5 * stats::sd(response))) {
    return(not_fitted(fit, "The model's terms leave no residual variation."))
  }
  with_model(fit, attempt, if (mixed) "lmer" else "lm")
}

call_lmer <- function(fit, fitter = quote(lmerTest::lmer), arguments = list()) {
  until_converged(
    fit,
    fitter,
    arguments,
    quote(lme4::lmerControl(calc.derivs = FALSE)),
    list("bobyqa", "nloptwrap", "nlminbwrap")
  )
}

# The log-likelihood by maximum likelihood, as a comparison of fixed effects needs
# it. It is missing if that fit does not converge.
maximum_likelihood <- function(fit) {
  if (fit$method != "lmer") {
    return(stats::logLik(fit))
  }
  start <- list(theta = pmax(unname(lme4::getME(fit$model, "theta")), 0.01))
  attempt <- call_lmer(fit, quote(lme4::lmer), list(REML = FALSE, start = start))
  if (is.null(attempt$value) || !has_converged(attempt)) {
    return(stats::logLik(fit) * NA)
  }
  stats::logLik(attempt$value)
}
