# What Methods says of the tests and fits. All of it is read from their records.

version_of <- function(package) format(utils::packageVersion(package))

release_year <- function(package) format(utils::packageDate(package), "%Y")

# `fits` is a table of glance() rows, and `what` names their responses.
describe_fits <- function(fits, what) {
  if (is.null(fits)) {
    return(NULL)
  }
  share <- function(n) {
    if (n < nrow(fits)) glue(" in {n} of {nrow(fits)} analyses")
  }
  fitted <- fits[fits$method != "none", ]
  withheld <- sum(grepl("is withheld", fits$note, fixed = TRUE))
  formulas <- unique(fitted$formula)
  sizes <- lengths(lapply(formulas, \(text) {
    labels(stats::terms(as_model_formula(text)))
  }))
  c(
    if (length(formulas) == 1) {
      glue("The model of {what} was {formulas}.")
    } else if (length(formulas)) {
      glue(
        "The fullest model of {what} was {formulas[which.max(sizes)]}; each
        analysis left out the terms that its data could not estimate."
      )
    },
    unlist(lapply(split_rows(fitted, c("method", "nAGQ")), function(same) {
      opening <- if (nrow(same) < nrow(fits)) {
        glue("{trimws(share(nrow(same)))}, it")
      } else {
        "it"
      }
      glue("{capitalised(opening)} was fitted {method_phrase(same)}.")
    })),
    if (withheld) {
      glue("The fit was withheld{share(withheld)}, as it did not converge.")
    },
    if (nrow(fits) > nrow(fitted) + withheld) {
      glue(
        "No model of {what} was fitted{share(nrow(fits) - nrow(fitted) - withheld)},
        for want of variation that it could estimate."
      )
    }
  )
}

method_phrase <- function(fits) {
  points <- fits$nAGQ[1]
  lme4 <- glue("lme4 {version_of('lme4')}; Bates et al., 2015")
  integral <- if (isTRUE(points > 1)) {
    glue("{points} quadrature points")
  } else if (isTRUE(points == 1)) {
    "the Laplace approximation"
  } else {
    "nAGQ = 0"
  }
  spread <- if (any(grepl("wishart", fits$call, fixed = TRUE))) {
    "Wishart on the random effects' covariances"
  } else {
    "gamma(2, 0.5) on the random effects' SDs"
  }
  smoothing <- "one pseudo-trial for each coefficient, for cells at or near 0% or 100%"
  ordinal <- glue("ordinal {version_of('ordinal')}")
  switch(
    fits$method[1],
    glmer = glue("as a logistic mixed model with {integral} ({lme4})"),
    `smoothed glmer` = glue(
      "as a logistic mixed model with {integral} ({lme4}) and {smoothing}"
    ),
    bglmer = glue(
      "as a logistic mixed model with {integral} and weak priors (normal with SD 10 on
      the intercept and 2.5 on orthonormal contrasts and standardised predictors, and
      {spread}; blme {version_of('blme')}; Chung et al., 2013)"
    ),
    glm = "by logistic regression",
    `smoothed glm` = glue("by logistic regression with {smoothing}"),
    lmer = glue(
      "by REML ({lme4}), with Satterthwaite's degrees of freedom (lmerTest
      {version_of('lmerTest')}; Kuznetsova et al., 2017)"
    ),
    lm = "by least squares",
    clmm = glue("as a cumulative logit mixed model ({ordinal})"),
    clm = glue("as a cumulative logit model ({ordinal})")
  )
}

# `basis` stacks the records of judge_design(), and `claims` its tables of claims.
describe_basis <- function(basis, claims) {
  if (is.null(basis)) {
    return(NULL)
  }
  robust <- basis[!basis$by_fit, ]
  tests <- unique(claims$test)
  over <- sub("^over ", "", grep("^over ", tests, value = TRUE))
  adjusted <- claims$adjust[!is.na(claims$p.value)]
  paragraph(
    "Each claim's size, 95% interval and verdict come from one two-sided test, and we",
    "call it reliable at p < .05.",
    if (any(basis$by_fit)) {
      "For continuous responses, that is the Type III test in the study's own formula."
    },
    if (length(over)) {
      glue(
        "{if (any(basis$by_fit)) 'Otherwise it' else 'It'} is a t or F test of how the
        effect varies over the levels of {paste(spoken(over), collapse = ', or of ')},
        with a cluster-robust variance (Bell & McCaffrey, 2002){
        if (any(claims[['df.residual']] > 0 & claims$df > 1, na.rm = TRUE))
        ' and Huynh\u2013Feldt degrees of freedom'}."
      )
    },
    if (any(robust$crossed) && any(grepl(" and ", over, fixed = TRUE))) {
      "Crossed groupings add their variances, as in a quasi-F."
    },
    if ("linear mixed model" %in% tests) {
      glue(
        "Where few clusters counted unequally, the variance and Satterthwaite's degrees
        of freedom come from a linear mixed model with the design's random effects, if
        the clusters' scatter agreed with it."
      )
    },
    if (nrow(robust) && any(robust$family != "surprisal")) {
      "The regression models in log odds are given for comparison, and decide nothing."
    },
    if (any(robust$weighted)) {
      glue(
        "Where the design was unbalanced, rows were weighted by a linear mixed model's
        covariance, so a size can differ a little from that between the plain means."
      )
    },
    if (any(grepl("^over |^linear", tests)) && any(robust$family != "surprisal")) {
      kinds <- c(choice = "rates", ratings = "ratings")
      glue(
        "For {and_list(kinds[names(kinds) %in% robust$family])}, the variance is the
        one that the data would have under the hypothesis tested, as in a score test,
        and an interval holds the values that the test does not reject."
      )
    },
    if (!all(is.na(claims[["odds.p.value"]]))) {
      "An interaction in them counts only if it also holds in log odds."
    },
    if ("exact binomial" %in% tests) {
      "A single rate of independent items has an exact binomial test and interval."
    },
    if ("sign test" %in% tests) "A difference that never varied has a sign test.",
    if ("tukey" %in% adjusted) "Pairs of levels have Tukey's adjustment.",
    if ("holm" %in% adjusted) "Other sets of contrasts have Holm's adjustment.",
    if (any(adjusted %in% c("tukey", "holm"))) "Their intervals are adjusted too.",
    if (nrow(basis) > 1) "No adjustment is made across models, responses or analyses.",
    if (!all(is.na(claims[["small"]]))) {
      glue(
        "An effect is under the smallest of interest where two one-sided tests, each at
        .05, both say so."
      )
    }
  )
}
