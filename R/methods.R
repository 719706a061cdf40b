#' @rdname describe_findings
#' @export
describe_methods <- function(x) {
  local_utf8()
  x <- as_analysis(x)
  paragraphs <- list(
    materials_methods(x),
    scoring_methods(x),
    statistics_methods(x),
    human_methods(x),
    prompt_methods(x)
  )
  paragraphs <- lapply(paragraphs, \(text) paste(Filter(nzchar, text), collapse = " "))
  enc2utf8(Filter(nzchar, unlist(paragraphs)))
}

materials_methods <- function(run) {
  design <- run$design
  rows <- run$stimuli %||% run$trials
  varied <- c(design$by, design$factors, design$condition)
  listed <- vapply(
    varied,
    function(name) {
      levels <- design$levels[[name]]
      shown <- if (length(levels) > 8) {
        counted(length(levels), "level")
      } else {
        toString(levels)
      }
      sprintf("%s (%s)", name, shown)
    },
    ""
  )
  clusters <- vapply(
    design$clusters,
    function(name) {
      paste(counted(length(unique(rows[[name]])), "value"), "of", name)
    },
    ""
  )
  c(
    paste0(
      "The study had ",
      counted(max(group_ids(rows, c(design$by, "item"))), "item"),
      if (!is.null(run$stimuli)) paste(" and", counted(nrow(rows), "text")),
      if (length(clusters)) paste(", clustered by", and_list(clusters)),
      if (length(listed)) paste(", and varied", and_list(listed)),
      "."
    ),
    design$materials
  )
}

scoring_methods <- function(run) {
  manifest <- run$manifest
  if (!length(manifest$models)) {
    return(NULL)
  }
  design <- run$design
  scoring <- design$scoring
  rescored <- sum(run$scores[["rescored"]], na.rm = TRUE)
  kinds <- vapply(manifest$models, `[[`, "", "kind")
  models <- vapply(
    manifest$models,
    function(model) {
      sprintf(
        "%s (%s, revision %s)",
        model$name,
        model$kind,
        substr(model$revision, 1, 7)
      )
    },
    ""
  )
  c(
    sprintf(
      "We scored %s with psylm %s, in %s.",
      and_list(models),
      manifest$versions$psylm,
      manifest$options$precision
    ),
    if (rescored > 0) {
      sprintf(
        "For near-ties, %s were computed again in float32.",
        counted(rescored, "score")
      )
    },
    sprintf(
      "The score was the %s of %s, in %s%s.",
      if (scoring$measure == "mean") "mean surprisal per token" else "summed surprisal",
      if (design$has_target) "the target" else "the text",
      scoring$unit,
      if (design$has_context) ", given its context" else ""
    ),
    scoring$note,
    if ("causal" %in% kinds) {
      if (scoring$bos) {
        "A causal model first read its start token, if it has one."
      } else {
        "Causal models read no start token, so a string's first token was not scored."
      }
    },
    if ("masked" %in% kinds) {
      paste0(
        "Masked models were scored by ",
        switch(
          scoring$pll,
          original = "the original pseudo-log-likelihood (Salazar et al., 2020).",
          "within-word left-to-right pseudo-log-likelihood (Kauf & Ivanova, 2023)."
        )
      )
    },
    outcome_methods(design)
  )
}

outcome_methods <- function(design) {
  formulas <- vapply(design$predictions, `[[`, "", "formula")
  if (!is.null(design$choice)) {
    sprintf(
      "A model chose %s when its score was below that of %s; a tie counted as %2$s.",
      design$choice$option,
      design$choice$over
    )
  } else if (length(formulas) == 1) {
    paste0("A trial was correct when ", formulas, "; a tie counted as incorrect.")
  } else if (length(formulas)) {
    "A trial was correct when its prediction held; a tie counted as incorrect."
  }
}

statistics_methods <- function(run) {
  tables <- run$tables
  versions <- r_versions()
  fits <- tables$fits
  linear <- tables$difference_fits %||% tables$region_fits %||% tables$reading_fits
  unit <- and_list(cluster_columns(run$design))
  shrunk <- fits$method %in% "bglmer"
  c(
    sprintf("Statistics were computed in R %s.", versions[["R"]]),
    if (!is.null(tables$rates)) {
      paste(
        "Intervals of rates are exact binomial ones on the effective number of",
        "trials, given their clustering by",
        unit,
        "(Korn & Graubard, 1998)."
      )
    },
    if (!is.null(fits)) {
      sprintf(
        paste(
          "Each model's outcomes were fitted by logistic regression, %s, with lme4",
          "%s (Bates et al., 2015), and terms were tested by Wald tests."
        ),
        fits$formula[1],
        versions[["lme4"]]
      )
    },
    if (any(shrunk)) {
      sprintf(
        paste(
          "In %d of %d fits, a cell was at 0%% or 100%% or the estimates were",
          "unstable, so weak priors were added with blme %s (Chung et al., 2013):",
          "normal with SD 10 on the intercept and 2.5 on orthonormal contrasts,",
          "and gamma(2, 0.5) on the random effects' SDs."
        ),
        sum(shrunk),
        length(shrunk),
        versions[["blme"]]
      )
    },
    if (!is.null(linear)) {
      sprintf(
        paste(
          "Continuous scores were fitted by REML, %s, with Satterthwaite's degrees",
          "of freedom (lmerTest %s; Kuznetsova et al., 2017)."
        ),
        linear$formula[1],
        versions[["lmerTest"]]
      )
    },
    if (!is.null(fits %||% tables$region_fits)) {
      sprintf(
        paste(
          "Contrasts came from emmeans %s, with Tukey's adjustment for pairs and",
          "Holm's for planned contrasts. Each test was repeated on %s means, with t",
          "tests and Greenhouse\u2013Geisser F tests, and we call an effect reliable",
          "only where both reach p < .05."
        ),
        versions[["emmeans"]],
        unit
      )
    },
    if (!is.null(tables$reading_fits)) {
      paste0(
        "Times were ",
        if (!run$design$reading_times$log) "not ",
        "log-transformed, words",
        " without all predictors were left out, and the surprisal terms were tested",
        " together by a likelihood-ratio test."
      )
    },
    if (!is.null(tables$differentials)) {
      paste(
        "Each further comparison's mean difference, and each contrast of those",
        "differences within items, was tested as the intercept of a linear mixed",
        "model with random intercepts for",
        paste0(unit, ","),
        "with Holm's",
        "adjustment over pairs."
      )
    },
    if (!is.null(run$trials[["distinct_difference"]])) {
      "Repeated sentences count in the rates, but only once in tests and intervals."
    }
  )
}

human_methods <- function(run) {
  settings <- run$design$humans
  if (is.null(run$tables$human_comparison)) {
    return(NULL)
  }
  c(
    if (nzchar(settings$source)) {
      paste0("The human data are from ", settings$source, ".")
    },
    paste(
      "Models were ranked by the RMSE between their rates and the human ones, beside",
      "that of a flat line at the human mean. Its interval is approximate: it",
      "resamples the model's",
      cluster_columns(run$design)[1],
      "values and the human",
      "data",
      count_text(bootstrap_draws),
      "times."
    ),
    if (!is.null(settings$n)) {
      sprintf("We assumed %d human responses in each condition.", settings$n)
    },
    if (!is.null(run$tables$human_fit)) {
      paste0("The human trials were fitted as ", run$tables$human_fit$formula, ".")
    }
  )
}

prompt_methods <- function(run) {
  prompted <- run$manifest$prompted
  if (!length(prompted)) {
    return(NULL)
  }
  models <- vapply(
    prompted,
    function(model) {
      if (model$kind != "hosted") {
        return(sprintf(
          "%s (the probabilities of 1 and 2, after the %s)",
          model$name,
          model$read_as
        ))
      }
      settings <- paste(names(model$requested), "=", unlist(model$requested))
      sprintf(
        "%s (served as %s on %s; %s; %s)",
        model$name,
        toString(unlist(model$returned)),
        toString(unlist(model$dates)),
        counted(model$repeats, "sample"),
        if (length(model$requested)) {
          toString(settings)
        } else {
          "the provider's default settings"
        }
      )
    },
    ""
  )
  c(
    paste0("Every item was put, in both orders, to ", and_list(models), "."),
    paste0(
      "The prompt was \u201c",
      gsub("\n+", " / ", prompted[[1]]$wording$template),
      "\u201d."
    ),
    if (prompted[[1]]$wording$name_options) {
      "The options were labelled with their names."
    },
    if (!is.null(run$replies)) "An unclear reply counted as missing.",
    if (!is.null(run$tables$prompt_fits)) {
      paste0("The answers were fitted as ", run$tables$prompt_fits$formula[1], ".")
    }
  )
}
