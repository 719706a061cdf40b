#' R's usual functions on a fit
#'
#' A fit from [fit_choice()], [fit_surprisal()] or [fit_ratings()] answers to the
#' functions that an lme4 model does, and to `emmeans::emmeans()`.
#'
#' * `fixef()`, `vcov()` and `confint()` give the fixed effects in the coding of
#'   your formula. The intervals are those of [tidy.psylm_fit()].
#' * `coef()` is lme4's: for each grouping, the fixed plus the random effects.
#'   Without random effects, and for ratings, it is `fixef()`.
#' * `fitted()`, `residuals()` and `predict()` have a value for each row that was
#'   used. For ratings they give the expected rating; `type = "prob"` gives the
#'   probability of each rating, and new data get no random effects.
#' * `anova()` of one fit is [test_effects()]. Of several it is a likelihood-ratio
#'   test, by maximum likelihood. A fit with a prior has no `logLik()`.
#' * `update()` takes a formula such as `. ~ . + x`, `data` or `weights`.
#'
#' @param object A fit.
#' @param newdata A data frame to predict for.
#' @param parm,level The terms to give intervals for, and their level.
#' @param formula. The change to the formula.
#' @param data,weights New data or weights. By default, the fit's own.
#' @param ... For `anova()`, further fits. Otherwise passed to the model's method.
#' @return What these functions give for an lme4 model.
#' @examples
#' fit <- fit_surprisal(lme4::sleepstudy, Reaction ~ Days + (1 | Subject))
#' confint(fit)
#' anova(fit, update(fit, . ~ . - Days))
#' @name psylm_fit
NULL

#' @rdname psylm_fit
#' @export
fixef.psylm_fit <- function(object, ...) {
  estimate <- fixed_effects(object)$estimate
  stats::setNames(estimate, unalias(names(estimate), object$aliases))
}

#' @rdname psylm_fit
#' @export
vcov.psylm_fit <- function(object, ...) {
  covariance <- fixed_effects(object)$covariance
  dimnames(covariance) <- lapply(dimnames(covariance), unalias, object$aliases)
  covariance
}

#' @rdname psylm_fit
#' @export
ranef.psylm_fit <- function(object, ...) {
  model <- as_lme4(object)
  if (!is_mixed(object)) {
    refuse("This fit has no random effects.")
  }
  groups <- lme4::ranef(model, ...)
  groups[] <- lapply(groups, \(x) stats::setNames(x, unalias(names(x), object$aliases)))
  stats::setNames(groups, unalias(names(groups), object$aliases))
}

#' @rdname psylm_fit
#' @export
coef.psylm_fit <- function(object, ...) {
  fixed <- lme4::fixef(object)
  if (!inherits(object$model, "merMod")) {
    return(fixed)
  }
  groups <- lapply(lme4::ranef(object, condVar = FALSE), function(random) {
    fixed[setdiff(names(random), names(fixed))] <- 0
    values <- list2DF(lapply(fixed, rep, nrow(random)))
    values[names(random)] <- values[names(random)] + random
    `rownames<-`(values, rownames(random))
  })
  structure(groups, class = "coef.mer")
}

#' @rdname psylm_fit
#' @export
confint.psylm_fit <- function(object, parm, level = 0.95, ...) {
  check_no_dots(...)
  terms <- names(lme4::fixef(object))
  table <- tidy(object, conf.level = level)
  bounds <- as.matrix(table[match(terms, table$term), c("conf.low", "conf.high")])
  dimnames(bounds) <- list(terms, paste(50 * c(1 - level, 1 + level), "%"))
  if (missing(parm)) bounds else bounds[parm, , drop = FALSE]
}

#' @rdname psylm_fit
#' @export
predict.psylm_fit <- function(object, newdata = NULL, ...) {
  model <- as_lme4(object)
  if (!is.null(newdata)) {
    known <- names(newdata) %in% names(object$aliases)
    names(newdata)[known] <- object$aliases[names(newdata)[known]]
  }
  if (object$family == "ratings") {
    predict_ratings(object, newdata, ...)
  } else if (is.null(newdata)) {
    stats::predict(model, ...)
  } else {
    stats::predict(model, newdata, ...)
  }
}

predict_ratings <- function(fit, newdata, type = c("response", "prob", "link")) {
  model <- fit$model
  terms <- stats::delete.response(model$terms)
  frame <- stats::model.frame(
    terms,
    newdata %||% fit$rows,
    xlev = model$xlevels,
    na.action = NULL
  )
  design <- stats::model.matrix(terms, frame, model$contrasts)
  slopes <- model$beta[!is.na(model$beta)]
  linear <- drop(design[, names(slopes), drop = FALSE] %*% as.numeric(slopes))
  if (is.null(newdata) && is_mixed(fit)) {
    linear <- linear + as.vector(Matrix::crossprod(model$Zt, model$ranef))
  }
  switch(
    match.arg(type),
    link = linear,
    prob = rating_probabilities(model, linear),
    drop(rating_probabilities(model, linear) %*% rating_values(model$y.levels))
  )
}

#' @rdname psylm_fit
#' @export
fitted.psylm_fit <- function(object, ...) {
  model <- as_lme4(object)
  if (object$family == "ratings") stats::predict(object) else stats::fitted(model, ...)
}

#' @rdname psylm_fit
#' @export
residuals.psylm_fit <- function(object, ...) {
  model <- as_lme4(object)
  if (object$family != "ratings") {
    return(stats::residuals(model, ...))
  }
  rating_values(model$y.levels)[model$model[[1]]] - stats::predict(object)
}

#' @rdname psylm_fit
#' @export
nobs.psylm_fit <- function(object, ...) nrow(object$rows)

#' @rdname psylm_fit
#' @export
formula.psylm_fit <- function(x, ...) x$formula

#' @rdname psylm_fit
#' @param x A fit.
#' @export
VarCorr.psylm_fit <- function(x, ...) lme4::VarCorr(as_lme4(x), ...)

#' @rdname psylm_fit
#' @export
sigma.psylm_fit <- function(object, ...) {
  if (object$family == "surprisal") stats::sigma(as_lme4(object)) else 1
}

#' @rdname psylm_fit
#' @export
logLik.psylm_fit <- function(object, ...) {
  model <- as_lme4(object)
  if (!has_likelihood(object)) {
    refuse("A fit with a prior has no likelihood to compare. Use test_effects().")
  }
  likelihood <- stats::logLik(model, ...)
  attr(likelihood, "nobs") <- attr(likelihood, "nobs") %||% stats::nobs(model)
  if (object$method == "glmer" && object$nAGQ > 1) {
    # With quadrature, lme4 leaves out the likelihood of the saturated model.
    counts <- choice_counts(object, fixed_frame(object)[[1]])
    share <- counts[, 1] / rowSums(counts)
    trials <- stats::weights(model)
    size <- if (any(rowSums(counts) > 1)) rowSums(counts) else trials
    saturated <- stats::dbinom(round(size * share), round(size), share, log = TRUE)
    likelihood[] <- likelihood + sum(trials / size * saturated, na.rm = TRUE)
  }
  likelihood
}

#' @rdname psylm_fit
#' @export
update.psylm_fit <- function(
  object,
  formula. = . ~ ., # nolint: object_name_linter. It is stats' name.
  ...,
  data,
  weights
) {
  check_no_dots(...)
  same_rows <- missing(data)
  data <- if (same_rows) object$data else data
  weights <- if (!missing(weights)) {
    row_weights(substitute(weights), data, parent.frame())
  } else if (same_rows) {
    object$weights
  } else if (!is.null(object$weights)) {
    refuse("This fit has weights, so give `weights` for the new data too.")
  }
  formula <- stats::update(object$formula, formula.)
  do.call(fitter_of(object$family), c(list(data, formula, weights), object$settings))
}

#' @rdname psylm_fit
#' @export
anova.psylm_fit <- function(object, ...) {
  if (...length()) {
    calls <- as.list(substitute(list(object, ...)))[-1]
    labels <- make.unique(substr(vapply(calls, formula_text, ""), 1, 40))
    return(compare_likelihoods(stats::setNames(list(object, ...), labels)))
  }
  as_lme4(object)
  tests <- test_effects(object)
  columns <- if (object$family == "surprisal") {
    c(
      NumDF = "df",
      DenDF = "df.residual",
      `F value` = "statistic",
      `Pr(>F)` = "p.value"
    )
  } else {
    c(Df = "df", Chisq = "statistic", `Pr(>Chisq)` = "p.value")
  }
  table <- stats::setNames(tests[columns], names(columns))
  as_anova(table, tests$term, "Type III tests")
}

compare_likelihoods <- function(fits) {
  lapply(fits, check_fit)
  responses <- lapply(fits, \(fit) list(fit$family, unname(fixed_frame(fit)[[1]])))
  if (length(unique(responses)) > 1) {
    refuse(
      "These fits are not of the same responses. Fit all of them to the same rows."
    )
  }
  likelihoods <- lapply(fits, maximum_likelihood)
  size <- vapply(likelihoods, attr, 0, "df")
  likelihoods <- likelihoods[order(size)]
  table <- data.frame(
    npar = sort(size),
    AIC = vapply(likelihoods, stats::AIC, 0),
    BIC = vapply(likelihoods, stats::BIC, 0),
    logLik = vapply(likelihoods, as.numeric, 0)
  )
  table$Chisq <- c(NA, pmax(2 * diff(table$logLik), 0))
  table$Df <- c(NA, diff(table$npar))
  p <- stats::pchisq(table$Chisq, table$Df, lower.tail = FALSE)
  table[["Pr(>Chisq)"]] <- replace(p, table$Df %in% 0, NA)
  formulas <- vapply(fits[order(size)], \(fit) formula_text(fit$formula), "")
  as_anova(table, names(formulas), paste0(names(formulas), ": ", formulas))
}

as_anova <- function(table, labels, heading) {
  rownames(table) <- labels
  structure(table, heading = heading, class = c("anova", "data.frame"))
}
