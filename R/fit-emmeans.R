#' The lme4 and emmeans objects behind a fit
#'
#' In these objects, a column whose name needs backticks has an alias:
#' `fit$aliases` lists them. The model of a fit with a prior has orthonormal
#' contrasts and standardised predictors, so take coefficients from the fit itself.
#'
#' @param fit A fit from [fit_choice()], [fit_surprisal()] or [fit_ratings()].
#' @param by The predictors to give marginal means for, as names or a one-sided
#'   formula. By default, all the factors.
#' @param ... Passed to [emmeans::emmeans()].
#' @return `as_lme4()` gives the fitted model. `as_emmeans()` gives an
#'   `emmGrid` with the fit's covariance matrix and degrees of freedom.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' fit <- fit_surprisal(trials, difference ~ model + (1 | item))
#' lme4::VarCorr(as_lme4(fit))
#' as_emmeans(fit, "model")
#' @export
as_lme4 <- function(fit) {
  check_fit(fit)
  if (!is_fitted(fit)) {
    refuse(fit_note(fit))
  }
  fit$model
}

#' @rdname as_lme4
#' @export
as_emmeans <- function(fit, by = NULL, ...) {
  check_fit(fit)
  local_utf8()
  specs <- predictor_aliases(fit, by)
  if (!length(specs)) {
    specs <- "1"
  }
  call_emmeans(fit, emmeans::emmeans, specs = specs, ...)
}

call_emmeans <- function(fit, f, ...) {
  as_lme4(fit)
  # A user's emm_options() must not change psylm's tables.
  withr::local_options(emmeans = NULL)
  f(fit, ...)
}

#' @exportS3Method emmeans::recover_data
recover_data.psylm_fit <- function(object, data = NULL, ...) {
  emmeans::recover_data(as_lme4(object), data = data %||% object$rows, ...)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.psylm_fit <- function(object, trms, xlev, grid, ...) {
  settings <- switch(
    object$family,
    choice = list(vcov. = object$vcov),
    surprisal = list(lmer.df = "satterthwaite", lmerTest.limit = Inf),
    list()
  )
  arguments <- c(list(...), settings[setdiff(names(settings), ...names())])
  do.call(emmeans::emm_basis, c(list(object$model, trms, xlev, grid), arguments))
}

# The aliases of the named predictors, or of all the factors.
predictor_aliases <- function(fit, names = NULL) {
  predictors <- intersect(all.vars(fixed_formula(fit$aliased)[[3]]), fit$aliases)
  if (is.null(names)) {
    frame <- fixed_frame(fit)[-1]
    categorical <- names(Filter(is_categorical, frame))
    used <- unlist(lapply(categorical, \(label) all.vars(str2lang(label))))
    return(intersect(predictors, used))
  }
  if (inherits(names, "formula")) {
    names <- all.vars(names)
  }
  known <- names(fit$aliases)[fit$aliases %in% predictors]
  for (name in setdiff(names, known)) {
    refuse(quoted(name), " is not a predictor in this fit. ", suggest(name, known))
  }
  unname(fit$aliases[as.character(names)])
}
