# The columns that every table of estimates has.
estimate_table <- function(estimate, std_error, df = Inf, level = 1 - alpha) {
  statistic <- estimate / std_error
  margin <- stats::qt((1 + level) / 2, df) * std_error
  data.frame(
    estimate = estimate,
    std.error = std_error,
    statistic = statistic,
    df = df,
    p.value = 2 * stats::pt(-abs(statistic), df),
    conf.low = estimate - margin,
    conf.high = estimate + margin
  )
}

with_reading_aids <- function(table, fit) {
  plain_frame(cbind(
    table,
    scale = link_scale(fit),
    method = fit$method,
    note = fit_note(fit)
  ))
}

#' Tables of a fit
#'
#' `tidy()` gives the fixed effects, in the coding of the formula's own
#' contrasts also when a prior was used, or the random effects. `glance()` gives
#' one row on the whole fit. The columns are the same for every kind and size of
#' fit.
#'
#' @param x,object A fit from [fit_choice()], [fit_surprisal()] or
#'   [fit_ratings()].
#' @param effects One or more of `"fixed"`, `"ran_pars"` (or `"random"`) for the
#'   standard deviations and correlations, and `"ran_vals"` for the effect of each
#'   item or participant. With several, the column `effect` tells them apart.
#' @param conf.int,conf.level Whether to give Wald intervals, and their level.
#' @param exponentiate Whether to give odds ratios in place of log odds.
#' @param ... Not used.
#' @return A data frame. For fixed effects: `term`, `estimate`, `std.error`,
#'   `statistic`, `df` (`Inf` for a z test), `p.value`, `conf.low`, `conf.high`,
#'   `scale`, `method` and `note`. The thresholds of an ordinal fit come last. In
#'   `glance()`, `gradient` is the steepest slope of the deviance at the estimates.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' fit <- fit_surprisal(trials, difference ~ model + (1 | item))
#' tidy(fit)
#' glance(fit)
#' @export
tidy.psylm_fit <- function(
  x,
  effects = "fixed",
  conf.int = TRUE, # nolint: object_name_linter. These are broom's names.
  conf.level = 0.95, # nolint: object_name_linter.
  exponentiate = FALSE,
  ...
) {
  check_no_dots(...)
  local_utf8()
  tables <- lapply(effects, function(effect) {
    switch(
      effect,
      fixed = fixed_table(x, conf.level, exponentiate),
      random = ,
      ran_pars = random_parameters(x),
      ran_vals = random_values(x),
      refuse(
        "There are no effects ",
        quoted(effect),
        ". ",
        suggest(effect, c("fixed", "ran_pars", "ran_vals"))
      )
    )
  })
  table <- if (length(effects) == 1) {
    tables[[1]]
  } else {
    stack_rows(Map(\(rows, name) with_keys(rows, list(effect = name)), tables, effects))
  }
  if (conf.int) table else table[!names(table) %in% c("conf.low", "conf.high")]
}

fixed_table <- function(fit, level, exponentiate) {
  if (!is_fitted(fit)) {
    table <- cbind(term = "(Intercept)", estimate_table(NA_real_, NA_real_))
    return(with_reading_aids(table, fit))
  }
  fixed <- fixed_effects(fit)
  terms <- names(fixed$estimate)
  each <- diag(length(terms))
  colnames(each) <- terms
  df <- apply(each, 1, \(row) as.numeric(fit_test(fit, rbind(row))$df.residual))
  table <- estimate_table(fixed$estimate, sqrt(diag(fixed$covariance)), df, level)
  table <- cbind(term = unalias(terms, fit$aliases), table)
  thresholds <- if (fit$family == "ratings") names(fit$model$alpha)
  table <- with_reading_aids(table[order(terms %in% thresholds), ], fit)
  if (exponentiate) {
    ends <- c("estimate", "conf.low", "conf.high")
    table[ends] <- exp(table[ends])
    table$std.error <- table$std.error * table$estimate
    table$scale <- if (fit$family == "surprisal") "ratio" else "odds ratio"
  }
  table
}

random_parameters <- function(fit) {
  parts <- if (inherits(fit$model, "merMod")) {
    as.data.frame(lme4::VarCorr(fit$model))
  } else if (is_mixed(fit)) {
    blocks <- structure(ordinal::VarCorr(fit$model), useSc = FALSE)
    stack_rows(Map(covariance_rows, names(blocks), blocks))
  }
  is_sd <- is.na(parts$var2)
  terms <- ifelse(is_sd, parts$var1, paste(parts$var1, "with", parts$var2))
  plain_frame(list(
    group = unalias(as.character(parts$grp), fit$aliases),
    term = unalias(as.character(replace(terms, is.na(terms), "")), fit$aliases),
    parameter = c("correlation", "sd")[is_sd + 1],
    estimate = as.numeric(parts$sdcor)
  ))
}

covariance_rows <- function(group, block) {
  at <- which(upper.tri(block, diag = TRUE), arr.ind = TRUE)
  same <- at[, 1] == at[, 2]
  spread <- sqrt(diag(block))
  data.frame(
    grp = group,
    var1 = colnames(block)[at[, 1]],
    var2 = replace(colnames(block)[at[, 2]], same, NA),
    sdcor = ifelse(same, spread[at[, 1]], (block / tcrossprod(spread))[at])
  )
}

random_values <- function(fit) {
  groups <- if (is_mixed(fit)) lme4::ranef(fit)
  stack_rows(Map(
    function(group, values) {
      data.frame(
        group = group,
        level = rownames(values),
        term = rep(names(values), each = nrow(values)),
        estimate = unlist(values, use.names = FALSE)
      )
    },
    names(groups),
    groups
  ))
}

#' @rdname tidy.psylm_fit
#' @export
glance.psylm_fit <- function(x, ...) {
  check_no_dots(...)
  local_utf8()
  random <- random_parameters(x)
  likely <- has_likelihood(x)
  plain_frame(list(
    formula = formula_text(x$formula),
    method = x$method,
    nAGQ = if (is_mixed(x)) x$nAGQ else NA_integer_,
    nobs = nrow(x$rows),
    n_dropped = x$n_dropped,
    successes = as.numeric(x$counts[[1]] %||% NA),
    rate = as.numeric(x$counts[[1]] %||% NA) / sum(x$counts),
    logLik = if (likely) as.numeric(stats::logLik(x)) else NA_real_,
    AIC = if (likely) stats::AIC(x) else NA_real_,
    BIC = if (likely) stats::BIC(x) else NA_real_,
    singular = if (inherits(x$model, "merMod")) {
      lme4::isSingular(x$model)
    } else if (is_mixed(x)) {
      any(random$estimate[random$parameter == "sd"] < 1e-3)
    } else {
      NA
    },
    gradient = x$gradient %||% NA_real_,
    note = paste(reported_notes(x), collapse = " "),
    call = if (is_fitted(x)) call_text(x$call) else ""
  ))
}

# blme calls a fit singular that is not, and the `singular` column says it anyway.
reported_notes <- function(fit) {
  grep(
    "boundary (singular)",
    fit$notes$message,
    fixed = TRUE,
    invert = TRUE,
    value = TRUE
  )
}

# A prior's penalty is no likelihood to compare.
has_likelihood <- function(fit) {
  fit$method %in% c("glmer", "glm", "lmer", "lm", "clmm", "clm")
}

# All digits, so that running the call again gives the same fit.
call_text <- function(call) {
  control <- c("keepInteger", "showAttributes", "niceNames", "digits17")
  call[[2]] <- as.call(as.list(call[[2]]))
  gsub("\\s+", " ", deparse1(call, control = control))
}

#' @rdname tidy.psylm_fit
#' @export
summary.psylm_fit <- function(object, ...) {
  check_no_dots(...)
  structure(
    list(
      fit = glance(object),
      coefficients = tidy(object),
      random = tidy(object, "random"),
      effects = test_effects(object)
    ),
    class = "psylm_fit_summary"
  )
}

#' @export
print.psylm_fit <- function(x, ...) {
  print_fit(glance(x), list(`Fixed effects` = tidy(x)))
  invisible(x)
}

#' @export
print.psylm_fit_summary <- function(x, ...) {
  print_fit(
    x$fit,
    list(
      `Fixed effects` = x$coefficients,
      `Random effects` = x$random,
      `Tests of terms` = x$effects
    )
  )
  invisible(x)
}

print_fit <- function(fit, tables) {
  cat(fit$formula, "\n", sep = "")
  cat("Method: ", fit$method, ", on ", fit$nobs, " rows\n", sep = "")
  if (!is.na(fit$rate)) {
    cat(sprintf("Successes: %g (%s)\n", fit$successes, percent(fit$rate)))
  }
  for (title in names(Filter(nrow, tables))[fit$method != "none"]) {
    shown <- display_table(tables[[title]], hide = c("method", "note"))
    cat("\n", title, "\n", sep = "")
    print(shown$cells, row.names = FALSE)
    writeLines(strwrap(shown$footnote[nzchar(shown$footnote)]))
  }
  notes <- c(
    if (isTRUE(fit$singular)) "The fit is singular: a variance is estimated as 0.",
    fit$note[nzchar(fit$note)]
  )
  if (length(notes)) writeLines(c("", strwrap(paragraph("Notes:", notes))))
}
