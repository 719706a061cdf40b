# Are the report's verdicts right, over designs drawn at random?
#
#   ./run exec Rscript benchmarks/calibration.R [RUNS [COMPARED [SEED]]]
#
# For each family, RUNS designs each get one experiment without an effect and one with.
# The first COMPARED of them also get the standard tests, which are slow, and the whole
# of test_design() with its mixed model, whose verdicts must equal the quick ones.
library(psylm)
source("benchmarks/designs.R")

arguments <- as.integer(commandArgs(trailingOnly = TRUE))
runs <- c(arguments, 1000)[1]
compared <- c(arguments[-1], 200)[1]
seed <- c(arguments[-(1:2)], 1)[1]
fitted_in_full <- min(compared, 3)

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

# An effect that a good test finds about half the time, from a pilot experiment.
effect_for <- function(design) {
  pilot <- replace(design, "family", "continuous")
  noise <- switch(
    design$family,
    continuous = 1,
    ordinal = 2,
    binary = min(1 / sqrt(design$rate * (1 - design$rate)), 5)
  )
  rows <- simulate_experiment(pilot, 0)
  rows$y <- rows$y + rnorm(nrow(rows), sd = sqrt(noise^2 - 1))
  error <- judge(pilot, rows)$planned$std.error
  pick(-1, 1) * 2.5 * length(design$term) * c(error[!is.na(error)], 1)[1]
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
  groups <- lapply(random_groups(design), `[[`, "columns")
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

one_design <- function(run, family, grouping) {
  set.seed(seed * 1e6 + run)
  design <- draw_design(family, grouping)
  effect <- effect_for(design)
  null <- simulate_experiment(design, 0)
  real <- simulate_experiment(design, effect)
  without <- judge(design, null)
  with <- judge(design, real)
  if (run <= fitted_in_full) {
    claims <- c("bias", "effects", "planned")
    stopifnot(all.equal(judge(design, real, fit = TRUE)[claims], with[claims]))
  }
  standard <- function(rows) {
    p <- if (run <= compared) standard_tests(design, rows) else rep(NA, 3)
    !is.na(p) & p < 0.05
  }
  c(
    false = verdict(design, without) == "reliable",
    found = verdict(design, with) == "reliable",
    untested = verdict(design, with) == "not tested",
    difference = covers(with$planned, true_difference(design, effect)),
    mean = covers(with$bias, true_mean(design, effect, real)),
    standard_false = unname(standard(null)),
    standard_found = unname(standard(real))
  )
}

percent <- function(x) {
  if (all(is.na(x))) "" else sprintf("%.1f%%", 100 * mean(x, na.rm = TRUE))
}

# A standard test is valid unless its false positives are reliably above 5%.
summarise <- function(results) {
  both <- results[seq_len(min(compared, runs)), , drop = FALSE]
  false <- colSums(both[, paste0("standard_false", 1:3)])
  found <- colMeans(both[, paste0("standard_found", 1:3)])
  valid <- pbinom(false - 1, nrow(both), 0.05, lower.tail = FALSE) > 0.05
  best <- which.max(found * valid)
  c(
    apply(results[, c("false", "difference", "mean", "untested")], 2, percent),
    percent(both[, "found"]),
    sprintf(
      "%s: %.1f%% (%.1f%%)",
      c("lmer", "glmer", "means")[best],
      100 * found[best],
      100 * false[best] / nrow(both)
    ),
    sprintf("%.2f", mean(both[, "found"]) / found[best])
  )
}

cat(
  "| Response | Grouping | False positives | Coverage: difference | Coverage: mean |",
  "Not tested | Power | Best valid standard test (its false positives) | Ratio |\n"
)
cat("|---|---|--:|--:|--:|--:|--:|---|--:|\n")
for (family in c("binary", "continuous", "ordinal")) {
  for (grouping in c("items", "clusters", "crossed", "participants")) {
    results <- parallel::mclapply(seq_len(runs), one_design, family, grouping)
    stopifnot(!vapply(results, inherits, NA, "try-error"))
    cells <- c(family, grouping, summarise(do.call(rbind, results)))
    cat("|", paste(cells, collapse = " | "), "|\n")
  }
}
