# A fit has converged where no parameter's change makes the deviance fall faster
# than this. lme4 skips its own check for singular and for large fits, and an
# optimiser can report a normal exit far from the optimum.
max_gradient <- 0.1
gradient_step <- 1e-3

has_converged <- function(attempt) {
  is.null(attempt$gradient) || isTRUE(attempt$gradient <= max_gradient)
}

# The steepest fall of `deviance` along one parameter, within the bounds.
steepest_descent <- function(deviance, at, lower) {
  here <- deviance(at)
  moves <- expand.grid(i = seq_along(at), by = c(-1, 1) * gradient_step)
  moves <- moves[at[moves$i] + moves$by >= lower[moves$i], ]
  there <- mapply(\(i, by) deviance(replace(at, i, at[i] + by)), moves$i, moves$by)
  max(here - there, 0) / gradient_step
}

# The gradient of what lme4 or blme minimised, a prior's penalty included.
lme4_gradient <- function(model, call, home) {
  theta <- lme4::getME(model, "theta")
  call$devFunOnly <- TRUE
  call$start <- list(theta = unname(theta))
  beta <- if (lme4::isGLMM(model) && call$nAGQ > 0) lme4::fixef(model)
  lower <- c(lme4::getME(model, "lower")[seq_along(theta)], rep(-Inf, length(beta)))
  with_notes(steepest_descent(eval(call, home), unname(c(theta, beta)), lower))$value
}

# Fit with each optimiser in turn, until one converges.
until_converged <- function(fit, fitter, arguments, control, optimizers) {
  for (optimizer in optimizers) {
    control$optimizer <- optimizer
    # Its own limit lets nloptwrap search a flat surface for minutes.
    control$optCtrl <- if (identical(optimizer, "nloptwrap")) {
      quote(list(maxeval = 3000))
    }
    attempt <- call_fitter(fit, fitter, c(arguments, list(control = control)))
    if (!is.null(attempt$value)) {
      home <- environment(fit$aliased)
      attempt$gradient <- lme4_gradient(attempt$value, attempt$call, home) %||% NA
      if (has_converged(attempt)) break
    }
  }
  if (!is.null(attempt$value) && !identical(optimizer, optimizers[[1]])) {
    retried <- paste0(
      "The first optimiser failed, so ",
      rev(optimizer)[1],
      " was tried."
    )
    attempt$notes <- rbind(attempt$notes, new_notes("psylm", retried))
  }
  attempt
}
