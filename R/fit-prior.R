prior_sd <- c(intercept = 10, effect = 2.5)
separation_note <- "The log odds of a cell at 0% or 100% come from the prior."

# Centre and scale the continuous predictors inside the fitted formula: all of
# them, or those that an optimiser would stumble on. A formula that centring
# would change, such as one with a slope and no intercept, is only scaled.
with_standard_predictors <- function(fit, frame, all = FALSE, contrasts = NULL) {
  predictors <- frame[-c(1, attr(attr(frame, "terms"), "offset"))]
  chosen <- Filter(
    function(x) {
      spread <- if (is.numeric(x) && NCOL(x) == 1) stats::sd(x) else 0
      spread > 0 && (all || abs(mean(x)) > 5 * spread || abs(log10(spread)) > 1.5)
    },
    predictors
  )
  if (!length(chosen) && is.null(contrasts)) {
    return(fit)
  }
  own <- full_rank(stats::model.matrix(attr(frame, "terms"), frame))
  for (centred in c(TRUE, FALSE)) {
    standard <- Map(
      function(name, x) {
        centre <- signif(mean(x), 12) * centred
        bquote(I((.(str2lang(name)) - .(centre)) / .(signif(stats::sd(x), 6))))
      },
      names(chosen),
      chosen
    )
    formula <- fit$aliased
    formula[[3]] <- replace_parts(formula[[3]], standard)
    changed <- fixed_frame(fit, formula)
    design <- full_rank(stats::model.matrix(attr(changed, "terms"), changed, contrasts))
    recoding <- qr.coef(qr(own, tol = 1e-12), design)
    if (max(abs(own %*% recoding - design)) < 1e-6) break
  }
  fit[c("fitted_formula", "recoding")] <- list(formula, recoding)
  fit
}

# Without the columns that lme4 would drop.
full_rank <- function(design) {
  parts <- qr(design)
  design[, sort(parts$pivot[seq_len(parts$rank)]), drop = FALSE]
}

fit_with_prior <- function(fit, frame, parsed, reason) {
  factors <- Filter(is_categorical, frame[-1])
  coding <- if (length(factors)) {
    list(contrasts = lapply(factors, \(x) orthonormal(length(unique(x)))))
  }
  fit <- with_standard_predictors(fit, frame, all = TRUE, coding$contrasts)
  design <- parse_glmer(fit, coding)$X
  intercept <- colnames(design) == "(Intercept)"
  # The columns of a polynomial or a spline have their own scale.
  continuous <- apply(design, 2, \(x) length(unique(x)) > max(lengths(coding[[1]]), 2))
  spread <- ifelse(continuous, apply(design, 2, stats::sd), 1)
  sds <- unname(ifelse(
    intercept,
    prior_sd[["intercept"]],
    prior_sd[["effect"]] / spread
  ))
  start <- intercept * stats::qlogis(fit$counts[[1]] / sum(fit$counts))
  priors <- list(
    fixef.prior = bquote(normal(sd = .(sds))),
    cov.prior = if (all(lengths(parsed$reTrms$cnms) == 1)) {
      quote(gamma(shape = 2, rate = 0.5, posterior.scale = "sd"))
    } else {
      quote(wishart)
    },
    start = list(theta = parsed$reTrms$theta, fixef = start)
  )
  # bobyqa alone can step onto an SD of 0, where this prior's penalty is infinite.
  optimizers <- list(c("bobyqa", "nlminbwrap"), "nlminbwrap", "Nelder_Mead")
  attempt <- call_glmer(fit, quote(blme::bglmer), c(coding, priors), optimizers)
  fit <- add_note(fit, "A weak prior was used because ", reason, ". ", separation_note)
  with_sound_errors(with_model(fit, attempt, "bglmer"), sds)
}

# With these contrasts the prior treats every level alike.
orthonormal <- function(levels) {
  helmert <- unname(stats::contr.helmert(levels))
  sweep(helmert, 2, sqrt(colSums(helmert^2)), "/")
}

# The weak prior as one pseudo-trial for each coefficient, half a success and half
# a failure (Clogg et al., 1991).
with_pseudo_trials <- function(fit, frame, coefficients, reason) {
  extra <- coefficients / (2 * sum(fit$rows$.weights %||% nrow(frame)))
  response <- fit$aliased[[2]]
  if (NCOL(frame[[1]]) == 1) {
    if (is.factor(frame[[1]])) {
      response <- bquote((as.integer(.(response)) - 1))
    }
    response <- bquote(cbind(.(response), 1 - .(response)))
  }
  fit$fitted_formula <- fit$fitted_formula %||% fit$aliased
  fit$fitted_formula[[2]] <- bquote(.(response) + .(extra))
  add_note(
    fit,
    "A weak prior of one pseudo-trial for each coefficient was used because ",
    reason,
    ". ",
    separation_note
  )
}
