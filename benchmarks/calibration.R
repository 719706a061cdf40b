# Are the report's verdicts right, over designs drawn at random?
#
#   ./run exec Rscript benchmarks/calibration.R [RUNS [COMPARED [SEED]]]
#
# For each kind of response, RUNS designs each get one experiment without an effect and
# one with. The first COMPARED of them also get the standard tests, which are slow. The
# verdicts come from test_design(fit = FALSE). For the first few designs, they must
# equal those of the whole call with its mixed model.
library(psylm)
designs <- new.env()
source("benchmarks/designs.R", local = designs)
invisible(lapply(c("lmerTest", "emmeans"), loadNamespace)) # Once, before the forks.

arguments <- as.integer(commandArgs(trailingOnly = TRUE))
runs <- c(arguments, 1000)[1]
compared <- c(arguments[-1], 250)[1]
seed <- c(arguments[-(1:2)], 1)[1]
fitted_in_full <- 4

judge <- function(design, rows, fit = FALSE, ...) {
  test_design(
    rows,
    names(design$levels),
    design$clusters,
    "y",
    contrasts = list(list(name = "ab", factor = "A", weights = c(a = 1, b = -1))),
    pairs = FALSE,
    binary = design$family == "binary",
    ordinal = design$family == "ordinal",
    covariates = if (design$covariate) "x",
    fit = fit
  )
}

verdict <- function(design, tests) {
  tests$effects$verdict[tests$effects$term == paste(design$term, collapse = ":")]
}

# An effect that a good test finds about half the time, from pilot experiments.
effect_for <- function(design) {
  pilot <- replace(design, c("family", "covariate"), list("continuous", FALSE))
  noise <- switch(
    design$family,
    continuous = 1,
    ordinal = 2,
    binary = min(1 / sqrt(design$rate * (1 - design$rate)), 5)
  )
  pattern <- designs$term_pattern(design, design$layout)
  slopes <- replicate(12, {
    y <- designs$simulate_experiment(pilot, 0)$y +
      rnorm(length(pattern), 0, sqrt(noise^2 - 1))
    if (any(design$within[design$term])) {
      y <- y - ave(y, design$layout$item)
    }
    cov(y, pattern) / var(pattern)
  })
  designs$pick(-1, 1) * 2.5 * sd(slopes)
}

quietly <- function(code) {
  tryCatch(suppressMessages(suppressWarnings(code)), error = \(error) NA_real_)
}

# The standard tests of the term, which owe nothing to psylm. The mixed models have
# the random effects that the data were made with.
standard_tests <- function(design, rows) {
  factors <- names(design$levels)
  term <- paste(design$term, collapse = ":")
  fixed <- paste("y ~", paste(factors, collapse = " * "), if (design$covariate) "+ x")
  groups <- lapply(designs$random_groups(design), `[[`, "columns")
  ids <- lapply(groups, \(x) as.integer(factor(do.call(paste, rows[x]))))
  ids <- lapply(ids, \(x) match(x, unique(x)))
  groups <- groups[!duplicated(ids) & vapply(ids, max, 0) < nrow(rows)]
  random <- sprintf("(1 | %s)", vapply(groups, paste, "", collapse = ":"))
  formula <- as.formula(paste(c(fixed, random), collapse = " + "))
  rows[c("item", design$clusters)] <- lapply(rows[c("item", design$clusters)], factor)
  withr::local_options(contrasts = c("contr.sum", "contr.poly"))
  wald <- function(estimate, covariance) {
    at <- grepl(sprintf("^%s$", gsub("([A-C])", "\\1\\\\d", term)), names(estimate))
    covariance <- as.matrix(covariance)[names(estimate)[at], names(estimate)[at]]
    chi <- sum(estimate[at] * solve(covariance, estimate[at]))
    pchisq(chi, sum(at), lower.tail = FALSE)
  }
  linear <- quietly(
    if (length(random)) {
      control <- lme4::lmerControl(calc.derivs = FALSE)
      anova(lmerTest::lmer(formula, rows, control = control))[term, "Pr(>F)"]
    } else {
      drop1(lm(formula, rows), term, test = "F")[term, "Pr(>F)"]
    }
  )
  logistic <- quietly(
    if (design$family == "binary") {
      fit <- if (length(random)) {
        lme4::glmer(formula, rows, binomial, nAGQ = 0)
      } else {
        glm(formula, binomial, rows)
      }
      wald(coef(summary(fit))[, 1], vcov(fit))
    } else {
      NA
    }
  )
  c(
    lmer = linear,
    glmer = logistic,
    means = quietly(anova_of_means(design, rows, term))
  )
}

# The classical ANOVA of each unit's cell means; with two units, both must agree.
anova_of_means <- function(design, rows, term) {
  factors <- names(design$levels)
  if (design$covariate) {
    rows$y <- rows$y - rows$x * coef(lm(rows[c("y", "x", factors)]))[["x"]]
  }
  units <- c(design$clusters, if (!"verb" %in% design$clusters) "item")
  max(vapply(units, FUN.VALUE = 0, function(unit) {
    means <- aggregate(rows["y"], rows[c(unit, factors)], mean)
    within <- Filter(\(x) any(rowSums(table(means[c(unit, x)]) > 0) > 1), factors)
    cells <- table(means[[unit]])
    means <- droplevels(means[cells[means[[unit]]] == prod(design$levels[within]), ])
    error <- paste(
      c(unit, sprintf("(%s)", paste(c(1, within), collapse = "*"))),
      collapse = "/"
    )
    error <- sub("1*", "", sub("/(1)", "", error, fixed = TRUE), fixed = TRUE)
    formula <- sprintf("y ~ %s + Error(%s)", paste(factors, collapse = "*"), error)
    strata <- do.call(
      rbind,
      lapply(unname(summary(aov(as.formula(formula), means))), `[[`, 1)
    )
    strata[["Pr(>F)"]][trimws(rownames(strata)) == term][1]
  }))
}

covers <- function(claim, truth) {
  if (is.null(claim)) NA else claim$conf.low <= truth & truth <= claim$conf.high
}

groupings <- c("items", "clusters", "crossed", "participants")

one_design <- function(run, family) {
  set.seed(seed * 1e6 + run + 1e5 * nchar(family))
  design <- designs$draw_design(
    family,
    sample(groupings, 1, prob = c(0.4, 0.3, 0.15, 0.15))
  )
  effect <- effect_for(design)
  null <- designs$simulate_experiment(design, 0)
  real <- designs$simulate_experiment(design, effect)
  without <- judge(design, null)
  with <- judge(design, real)
  if (run <= fitted_in_full) {
    claims <- c("bias", "effects", "planned")
    stopifnot(all.equal(judge(design, real, fit = TRUE)[claims], with[claims]))
  }
  standard <- function(rows) {
    if (run > compared) {
      return(c(lmer = NA, glmer = NA, means = NA))
    }
    p <- standard_tests(design, rows)
    !is.na(p) & p < 0.05
  }
  data.frame(
    family,
    grouping = design$grouping,
    interaction = length(design$term) > 1,
    compared = run <= compared,
    false = verdict(design, without) == "reliable",
    found = verdict(design, with) == "reliable",
    difference = covers(with$planned, designs$true_difference(design, effect)),
    mean = covers(with$bias, designs$true_mean(design, effect, real)),
    false = t(standard(null)),
    found = t(standard(real)),
    check.names = FALSE
  )
}

percent <- function(x) {
  if (all(is.na(x))) "" else sprintf("%.1f%%", 100 * mean(x, na.rm = TRUE))
}

# A standard test is valid unless its false positives are reliably above 5%.
print_row <- function(results, label) {
  both <- results[results$compared, ]
  tests <- c("lmer", "glmer", "means")
  false <- colSums(both[paste0("false.", tests)])
  found <- colMeans(both[paste0("found.", tests)])
  valid <- pbinom(false - 1, nrow(both), 0.05, lower.tail = FALSE) > 0.05
  best <- which.max(found * valid)
  cells <- c(
    label,
    nrow(results),
    vapply(results[c("false", "difference", "mean")], percent, ""),
    nrow(both),
    percent(both$found),
    sprintf("%.1f%% (%s)", 100 * found[best], tests[best]),
    sprintf("%.2f", mean(both$found) / found[best])
  )
  cat("|", paste(cells, collapse = " | "), "|\n")
}

cat(
  "| Family | Designs | False positives | Coverage of a difference |",
  "Coverage of the mean | Compared | Power | Best valid standard test | Ratio |\n"
)
cat("|---|--:|--:|--:|--:|--:|--:|--:|--:|\n")
results <- do.call(
  rbind,
  lapply(c("binary", "continuous", "ordinal"), function(family) {
    results <- parallel::mclapply(
      seq_len(runs),
      one_design,
      family,
      mc.preschedule = FALSE
    )
    stopifnot(vapply(results, is.data.frame, NA))
    results <- do.call(rbind, results)
    print_row(results, family)
    results
  })
)
for (grouping in groupings) {
  print_row(results[results$grouping == grouping, ], paste("by", grouping))
}
for (part in split(results, ~ interaction + family)) {
  term <- if (part$interaction[1]) "interactions" else "main effects"
  print_row(part, paste0(part$family[1], ", ", term))
}
