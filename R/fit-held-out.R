# A regression that can be fitted to some rows and judged on the others, by maximum
# likelihood. Its matrices are built once, so every fold has the same columns.

# `prepared` is from model_data(). The result is a function of the training rows and the
# last fit's variances. It gives the `total` log-likelihood of those rows, that of
# `each` of the others, and `theta`; or NULL if the fit does not converge.
fold_fitter <- function(prepared) {
  frame <- fixed_frame(prepared)
  y <- stats::model.response(frame)
  if (!is.numeric(y) && !is.logical(y) || NCOL(y) > 1) {
    refuse("The response ", formula_text(prepared$formula[[2]]), " must be a number.")
  }
  x <- stats::model.matrix(fixed_formula(prepared$aliased), frame)
  # Scaling changes no likelihood, and keeps lme4's arithmetic well conditioned.
  size <- sqrt(colMeans(x^2))
  x <- x / rep(replace(size, size == 0, 1), each = nrow(x))
  binary <- all(y %in% 0:1)
  offset <- stats::model.offset(frame) %||% numeric(length(y))
  given <- list(y = as.numeric(y), offset = offset, binary = binary)
  random <- if (has_random_effects(prepared$aliased)) random_terms(prepared)
  function(train, theta = NULL) {
    parts <- qr(x[train, , drop = FALSE])
    kept <- sort(parts$pivot[seq_len(parts$rank)])
    data <- c(given, list(x = x[, kept, drop = FALSE]))
    fit <- if (is.null(random)) {
      fixed_fold(data, train)
    } else {
      mixed_fold(data, random, train, theta)
    }
    if (!is.null(fit)) {
      mean <- drop(data$x[!train, , drop = FALSE] %*% fit$beta) + offset[!train]
      fit$each <- log_density(data$y[!train], mean + fit$known, fit, binary)
      c(fit, size = parts$rank + length(fit$theta))
    }
  }
}

random_terms <- function(prepared) {
  parsed <- with_notes(lme4::lFormula(
    prepared$aliased,
    prepared$rows,
    control = lme4::lmerControl(check.scaleX = "ignore")
  ))
  parsed$value$reTrms %||%
    refuse(glue(
      "lme4 cannot use this formula: {utils::tail(parsed$notes$message, 1)}. Take that
      random effect out."
    ))
}

# `unknown` is the variance of the random effects whose levels the fit has not seen.
log_density <- function(y, mean, fit, binary) {
  if (!binary) {
    return(stats::dnorm(y, mean, sqrt(fit$variance + fit$unknown), log = TRUE))
  }
  # The logistic-normal integral, by its usual probit approximation.
  odds <- mean / sqrt(1 + pi * fit$unknown / 8)
  stats::plogis(ifelse(y == 1, odds, -odds), log.p = TRUE)
}

fixed_fold <- function(data, train) {
  x <- data$x[train, , drop = FALSE]
  y <- data$y[train]
  if (data$binary) {
    fit <- suppressWarnings(
      stats::glm.fit(x, y, offset = data$offset[train], family = stats::binomial())
    )
    total <- -fit$deviance / 2
    variance <- NA
  } else {
    fit <- stats::lm.fit(x, y - data$offset[train])
    variance <- mean(fit$residuals^2)
    total <- -length(y) * (log(2 * pi * variance) + 1) / 2
  }
  if (!isFALSE(fit$converged) && is.finite(total)) {
    beta <- replace(fit$coefficients, is.na(fit$coefficients), 0)
    list(total = total, beta = beta, variance = variance, known = 0, unknown = 0)
  }
}

mixed_fold <- function(data, random, train, theta) {
  held <- random$Zt[, !train, drop = FALSE]
  random$Zt <- random$Zt[, train, drop = FALSE]
  random$flist <- lapply(random$flist, `[`, train)
  frame <- stats::model.frame(
    y ~ offset(offset),
    list2DF(data[c("y", "offset")])[train, ]
  )
  x <- data$x[train, , drop = FALSE]
  for (optimizer in c("nloptwrap", "bobyqa", "nlminbwrap")) {
    # lme4 writes into these as it fits.
    own <- unserialize(serialize(random, NULL))
    attempt <- with_notes({
      deviance <- if (data$binary) {
        # It looks for lme4's own functions where it is called.
        arguments <- list(frame, x, own, stats::binomial())
        do.call(lme4::mkGlmerDevfun, arguments, envir = asNamespace("lme4"))
      } else {
        lme4::mkLmerDevfun(frame, x, own, REML = FALSE)
      }
      start <- if (length(theta)) pmax(theta, environment(deviance)$lower + 0.05)
      optimise <- if (data$binary) lme4::optimizeGlmer else lme4::optimizeLmer
      optimum <- optimise(deviance, optimizer, start = start, calc.derivs = FALSE)
      list(total = -deviance(optimum$par) / 2, theta = optimum$par, conv = optimum$conv)
    })
    if (isTRUE(attempt$value$conv == 0)) {
      state <- environment(deviance)
      squares <- state$resp$wrss() + state$pp$sqrL(1)
      variance <- if (data$binary) 1 else squares / sum(train)
      unseen <- Matrix::rowSums(abs(random$Zt)) == 0
      return(c(
        attempt$value[c("total", "theta")],
        list(
          beta = state$pp$beta(1),
          variance = variance,
          known = as.vector(Matrix::crossprod(held, state$pp$b(1))),
          unknown = variance * Matrix::colSums((state$pp$Lambdat %*% (held * unseen))^2)
        )
      ))
    }
  }
}
