test_that("rates, mean differences and the models' contrast equal plain computations", {
  analysis <- analysed("choice")
  tables <- analysis$tables
  trials <- analysis$trials
  expect_equal(
    tables$rates$rate,
    aggregate(outcome ~ head + model, trials, mean)$outcome
  )
  expect_equal(tables$overall_rates$successes, c(rowsum(trials$outcome, trials$model)))
  small <- trials[trials$model == "org/small", ]
  verbs <- tapply(small$difference, small[c("verb", "head")], mean)
  expect_equal(tables$mean_differences$conf.low[1], t.test(verbs[, 1])$conf.int[1])
  expect_equal(tables$difference_bias$p.value[1], t.test(rowMeans(verbs))$p.value)
  planned <- t.test(verbs %*% c(1, -0.5, -0.5))
  expect_equal(tables$difference_planned$conf.high[1], planned$conf.int[2])
  rates <- tapply(trials$outcome, trials[c("verb", "model")], mean)
  pair <- t.test(rates[, 1] - rates[, 2])
  expect_equal(
    unlist(compare_models(analysis)[c("estimate", "statistic", "p.value")]),
    c(pair$estimate, pair$statistic, pair$p.value),
    ignore_attr = TRUE
  )
})

test_that("the regression tables are lme4's and emmeans'", {
  analysis <- analysed("choice")
  of <- function(name) {
    rows_like(analysis$tables[[name]], data.frame(model = "org/large"))
  }
  direct <- suppressMessages(lme4::glmer(
    outcome ~ head + (1 | item) + (1 | verb) + (1 | verb:head),
    model_rows(analysis$trials, "org/large"),
    binomial,
    control = bobyqa
  ))
  expect_equal(of("coefficients")$estimate, unname(fixef(direct)), tolerance = 1e-3)
  expect_equal(of("fits")$logLik, c(logLik(direct)), tolerance = 1e-5)
  sds <- as.data.frame(VarCorr(direct))$sdcor
  expect_equal(of("random_effects")$estimate, sds, tolerance = 1e-2)
  means <- emmeans::emmeans(direct, "head")
  expect_same_contrasts(of("fit_contrasts"), pairs(means), 1e-2)
  expect_equal(
    of("fit_effects")$p.value,
    emmeans::joint_tests(means)$p.value,
    tolerance = 1e-2
  )
  planned <- summary(emmeans::contrast(means, list(c(1, -0.5, -0.5))))
  expect_equal(of("fit_planned")$p.value, planned$p.value, tolerance = 1e-2)
})

test_that("the item-only fit is the textbook call", {
  run <- choice_run()
  run$design$analysis$item_only_model <- TRUE
  run$trials <- model_rows(run$trials, "org/large")
  tables <- textbook_tables(run)
  direct <- lme4::glmer(outcome ~ head + (1 | item), run$trials, binomial)
  expect_equal(
    tables$item_only_coefficients$p.value,
    unname(coef(summary(direct))[, 4])
  )
  expect_equal(tables$item_only_effects$p.value, drop1(direct, test = "Chisq")[2, 4])
  expect_same_contrasts(
    tables$item_only_contrasts,
    pairs(emmeans::emmeans(direct, "head"))
  )
})

test_that("the preference that is named is the one that was tested", {
  withr::local_seed(1)
  d <- rbind(
    expand.grid(cond = "a", set = 1:20, verb = 1:12),
    expand.grid(cond = c("b", "c"), set = 1:3, verb = 1:12)
  )
  d <- transform(
    d,
    item = seq_along(set),
    outcome = rbinom(312, 1, 0.1 + 0.6 * (cond == "a"))
  )
  findings <- function(...) {
    describe_findings(as_run(..., options = c("passive", "active")))
  }
  expect_match(
    findings(d, "cond", "verb"),
    "in 56% of 312.*reliable preference for active"
  )
  five <- transform(expand.grid(set = 1:20, verb = 1:5), item = 1:100, outcome = 1)
  expect_match(findings(five, clusters = "verb"), "reliable preference for passive")
})

test_that("chance is claimed only where it is known, also in an earlier run folder", {
  tables <- analysed("suites")$tables
  expect_equal(tables$rates$chance[1:3], c(0.5, NA, 0.5))
  expect_equal(
    tables$bias$p.value[3],
    binom.test(tables$rates$successes[3], 20)$p.value
  )
  expect_equal(tables$bias$verdict[2], "not tested")
  expect_equal(tables$group_rates$successes[2], sum(tables$rates$successes[2:3]))
  formulas <- c(
    "a < b",
    "[(2;%a b%) + (3;%a b%)] > [(2;%c%) + (3;%c%)]",
    "a < b & a < c",
    "a = b",
    "a < 3",
    "a - b > 0"
  )
  claims <- lapply(formulas, \(x) list(formula = x, chance = 0.5))
  design <- as_design(list(predictions = claims))
  known <- vapply(design$predictions, \(claim) !is.null(claim$chance), NA)
  expect_equal(known, c(TRUE, TRUE, FALSE, FALSE, FALSE, TRUE))
})

test_that("a data frame's prompt trials are kept apart from its surprisal trials", {
  trials <- prompt_run()$trials
  expect_message(alone <- as_run(trials, "head", "verb"), "prompt trials are left out")
  named <- as_run(trials, "head", "verb", options = c("passive", "active"))
  for (run in list(alone, named)) {
    expect_equal(
      outcome_summaries(run)$rates$rate,
      analysed("choice")$tables$rates$rate
    )
  }
  expect_equal(nrow(prompt_trials(named)), 288)
})

test_that("factors may have the names of psylm's own columns", {
  data <- transform(simulated(), ties = cond, mean = set > 1)
  tables <- analyse_run(as_run(data, c("ties", "mean"), "verb"), out = NULL)$tables
  expect_equal(tables$rates$ties, integer(8))
  expect_equal(
    tables$mean_differences$mean,
    aggregate(difference ~ mean + ties, data, base::mean)$difference
  )
  labels <- c(
    "head",
    "verb",
    "length",
    "filler",
    "gap",
    "suite",
    "phenomenon",
    "experiment",
    "pronoun"
  )
  for (kind in setdiff(names(design_runs), "reading times")) {
    by_label <- Filter(\(x) any(labels %in% names(x)), analysed(kind)$tables)
    columns <- unlist(lapply(by_label, names))
    expect_equal(setdiff(columns, c(labels, result_columns)), character())
  }
})

test_that("decimal commas make a covariate, and ambiguous ones are refused", {
  parsed <- \(x) as_typed(with_decimal_points(data.frame(x), "x")$x)
  expect_equal(parsed(c("0,125", "1,250", "2,5", "")), c(0.125, 1.25, 2.5, NA))
  expect_error(parsed(c("1,250", "3")), "decimals or thousands")
  expect_error(parsed(c("1.284", "395,5")), "\"1.284\", whose mark")
  analysis <- analysed("covariates")
  frequency <- as.numeric(analysis$stimuli$frequency[1:72])
  expect_equal(
    analysis$tables$covariates$mean[1],
    mean(frequency[c(TRUE, FALSE, FALSE)])
  )
  rows <- merge(
    analysis$trials,
    cbind(analysis$stimuli[1:72, c("item", "head")], frequency)
  )
  direct <- anova(lmerTest::lmer(difference ~ head + frequency + (1 | verb), rows))
  expect_equal(
    analysis$tables$difference_effects$statistic,
    direct[["F value"]],
    tolerance = 1e-4
  )
})

test_that("a way of scoring that cannot be tested changes no conclusion", {
  run <- choice_run()
  own <- model_rows(run$trials, "org/small")
  run$variants <- rbind(
    cbind(own, span = "alone", measure = "sum", pll = ""),
    cbind(transform(own, outcome = 0), span = "alone", measure = "mean", pll = "")
  )
  tables <- c(
    variant_tests(run),
    variant_rates(run),
    analysed("choice")$tables["effects"]
  )
  expect_equal(tables$sensitivity$survives, c(TRUE, TRUE, TRUE, FALSE, NA, NA))
  expect_equal(tables$sensitivity$p.value[2], tables$effects$p.value[1])
  expect_equal(
    tables$sensitivity_rates$rate[1:3],
    c(tapply(own$outcome, own$head, mean)),
    ignore_attr = TRUE
  )
  expect_match(
    describe_sensitivity("small", tables, run$design),
    "reversed for the overall preference. Under 1 of the ways, some claims could not"
  )
})
