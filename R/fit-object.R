# A psylm_fit holds the prepared data, the `model` that `method` made of it, the
# covariance `vcov` of that model's coefficients, and `notes` on all that happened.
new_fit <- function(data, formula, weights, family) {
  fit <- c(
    model_data(data, formula, weights),
    list(
      data = data,
      weights = weights,
      family = family,
      method = "none",
      nAGQ = NA_integer_,
      notes = new_notes()
    )
  )
  fit <- exact_list(fit, "psylm_fit")
  if (fit$n_dropped) {
    fit <- add_note(
      fit,
      counted(fit$n_dropped, "row"),
      " without a usable value ",
      if (fit$n_dropped == 1) "was" else "were",
      " dropped."
    )
  }
  fit
}

add_note <- function(fit, ...) {
  fit$notes <- rbind(fit$notes, new_notes("psylm", paste0(...)))
  fit
}

not_fitted <- function(fit, ...) add_note(fit, "Nothing was fitted. ", ...)

# Keep an attempt's model, unless it failed or did not converge.
with_model <- function(fit, attempt, method) {
  fit$notes <- unique(rbind(fit$notes, attempt$notes))
  if (is.null(attempt$value)) {
    return(not_fitted(fit, method, " could not estimate this model."))
  }
  if (!has_converged(attempt)) {
    return(add_note(
      fit,
      "The fit is withheld: ",
      method,
      " did not converge with any optimiser. Simplify the random effects."
    ))
  }
  covariance <- with_notes(as.matrix(stats::vcov(attempt$value, complete = FALSE)))
  fit$notes <- unique(rbind(fit$notes, covariance$notes))
  if (is.null(covariance$value) || !all(is.finite(covariance$value))) {
    return(add_note(fit, "The fit is withheld: it has no standard errors."))
  }
  fit[c("model", "method", "vcov", "call", "gradient")] <- list(
    attempt$value,
    method,
    covariance$value,
    attempt$call,
    attempt$gradient
  )
  fit
}

is_fitted <- function(fit) fit$method != "none"

is_mixed <- function(fit) inherits(fit$model, c("merMod", "clmm"))

link_scale <- function(fit) {
  if (fit$family == "surprisal") "response" else "log odds"
}

# What psylm did about a fit, for a table's `note` column.
fit_note <- function(fit) {
  paste(fit$notes$message[fit$notes$kind == "psylm"], collapse = " ")
}

check_fit <- function(fit) {
  if (!inherits(fit, "psylm_fit")) {
    refuse("Give a fit from fit_choice(), fit_surprisal() or fit_ratings().")
  }
}

# The fixed effects and their covariance in the coding of the user's formula,
# which a prior or a badly scaled predictor makes differ from the model's own.
fixed_effects <- function(fit) {
  model <- as_lme4(fit)
  estimate <- if (inherits(model, "merMod")) lme4::fixef(model) else stats::coef(model)
  estimate <- estimate[!is.na(estimate)]
  covariance <- fit$vcov[names(estimate), names(estimate), drop = FALSE]
  if (!is.null(fit$recoding)) {
    covariance <- fit$recoding %*% covariance %*% t(fit$recoding)
    estimate <- stats::setNames(drop(fit$recoding %*% estimate), rownames(covariance))
  }
  list(estimate = estimate, covariance = covariance)
}

# The fitting function of each family.
fitter_of <- function(family) {
  switch(family, choice = fit_choice, surprisal = fit_surprisal, ratings = fit_ratings)
}
