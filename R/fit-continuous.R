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
    return(not_fitted(
      fit,
      glue(
        "Every response is {format(response[1])}, so there is no variation to model."
      )
    ))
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
  fit <- with_model(fit, attempt, if (mixed) "lmer" else "lm")
  if (fit$method == "lmer") with_satterthwaite(fit) else fit
}

# Make the model lmerTest's. That takes time with the square of the number of variances,
# but those that are 0 play no part, so a model with many gets it from one without them.
with_satterthwaite <- function(fit) {
  model <- fit$model
  fit$call[[1]] <- quote(lmerTest::lmer)
  model@call[[1]] <- quote(lmerTest::lmer)
  smaller <- without_zero_variances(fit)
  # lmerTest runs the model's call again in the frame that calls it.
  convert <- function(model) {
    code <- quote(lmerTest::as_lmerModLmerTest(.model))
    with_notes(eval(code, list(.model = model), environment(fit$aliased)))
  }
  tested <- convert(smaller %||% model)
  fit$notes <- unique(rbind(fit$notes, tested$notes))
  if (!is.null(smaller) && !is.null(tested$value)) {
    whole <- methods::as(model, "lmerModLmerTest")
    for (name in c("vcov_varpar", "Jac_list", "vcov_beta", "sigma")) {
      methods::slot(whole, name) <- methods::slot(tested$value, name)
    }
    tested$value <- whole
  }
  fit$model <- tested$value %||% model
  fit
}

without_zero_variances <- function(fit) {
  theta <- lme4::getME(fit$model, "theta")
  terms <- formula_terms(fit$aliased)
  labels <- vapply(terms$random, FUN.VALUE = "", function(term) {
    slope <- sub("^1$", "(Intercept)", sub("^0 \\+ ", "", formula_text(term[[2]][[2]])))
    paste(formula_text(term[[2]][[3]]), slope, sep = ".")
  })
  zero <- theta < 1e-3
  if (length(theta) < 6 || !any(zero) || !setequal(labels, names(theta))) {
    return(NULL)
  }
  kept <- replace(!zero, which.max(theta), TRUE)
  terms$random <- terms$random[match(names(theta)[kept], labels)]
  fit$aliased <- with_terms(fit$aliased, terms)
  attempt <- call_lmer(fit, list(start = list(theta = unname(theta[kept]))))
  criterion <- vapply(c(fit$model, attempt$value), lme4::REMLcrit, 0)
  if (length(criterion) == 2 && abs(diff(criterion)) < 1e-2) attempt$value
}

call_lmer <- function(fit, arguments = list()) {
  until_converged(
    fit,
    quote(lme4::lmer),
    arguments,
    quote(lme4::lmerControl(calc.derivs = FALSE)),
    list("nloptwrap", "bobyqa", "nlminbwrap")
  )
}

# The log-likelihood by maximum likelihood, as a comparison of fixed effects needs
# it. It is missing if that fit does not converge.
maximum_likelihood <- function(fit) {
  if (fit$method != "lmer") {
    return(stats::logLik(fit))
  }
  start <- list(theta = pmax(unname(lme4::getME(fit$model, "theta")), 0.01))
  attempt <- call_lmer(fit, list(REML = FALSE, start = start))
  if (is.null(attempt$value) || !has_converged(attempt)) {
    return(stats::logLik(fit) * NA)
  }
  stats::logLik(attempt$value)
}
