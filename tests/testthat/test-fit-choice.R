test_that("coefficients and contrasts equal those of lme4 and emmeans", {
  data <- simulated()
  formulas <- c(
    outcome ~ cond + (1 | item),
    outcome ~ cond + x + (1 | item) + (1 | verb)
  )
  for (i in 1:2) {
    fit <- fit_choice(data, formulas[[i]])
    direct <- lme4::glmer(
      formulas[[i]],
      data,
      binomial,
      control = bobyqa,
      nAGQ = c(15, 1)[i]
    )
    expect_equal(
      glance(fit)[c("method", "nAGQ")],
      data.frame(method = "glmer", nAGQ = c(15L, 1L)[i])
    )
    expect_equal(
      as.matrix(tidy(fit)[c(2:4, 6)]),
      coef(summary(direct)),
      ignore_attr = TRUE,
      tolerance = 1e-5
    )
    expect_same_contrasts(
      contrast_conditions(fit, "cond"),
      pairs(emmeans::emmeans(direct, "cond"))
    )
  }
})

test_that("a cell at ceiling gets a labelled prior, in the formula's own coding", {
  data <- simulated()
  data$outcome[data$cond == "IA"] <- 1
  fit <- fit_choice(data, outcome ~ cond + (1 | item))
  direct <- blme::bglmer(
    outcome ~ cond + (1 | item),
    data,
    binomial,
    control = bobyqa,
    nAGQ = 15,
    contrasts = list(cond = "contr.poly"),
    fixef.prior = normal(sd = c(10, 2.5)),
    cov.prior = gamma(shape = 2, rate = 0.5, posterior.scale = "sd")
  )
  contrasts <- contrast_conditions(fit, "cond")
  expect_same_contrasts(contrasts, pairs(emmeans::emmeans(direct, "cond")), 1e-2)
  expect_match(contrasts$note, "a cell is all 0 or all 1")
  expect_lt(contrasts$p.value[1], 0.01)
  expect_equal(tidy(fit)$term[2], "condIA")
  expect_equal(tidy(fit)$estimate[2], -contrasts$estimate[1])
  expect_error(test_effects(fit, "likelihood-ratio"), "without a prior")
})

test_that("a huge random effect gets the prior, and a singular fit does not", {
  data <- simulated()
  data$outcome <- replace(data$item %% 2, c(1, 6), c(0, 1))
  expect_equal(fit_choice(data, outcome ~ cond + (1 | item))$method, "bglmer")
  data$outcome <- (data$item + as.integer(data$cond)) %% 2
  fit <- fit_choice(data, outcome ~ cond + (1 | item))
  expect_equal(
    glance(fit)[c("method", "singular")],
    data.frame(method = "glmer", singular = TRUE)
  )
  expect_match(fit$notes$message[fit$notes$kind == "message"], "singular")
})

test_that("collapsed standard errors are replaced, and the note says so", {
  fit <- fit_choice(simulated(), outcome ~ cond + (1 | item))
  sound <- tidy(fit)$std.error
  fit$vcov <- fit$vcov / 100
  repaired <- tidy(with_sound_errors(fit))
  expect_equal(repaired$std.error, sound, tolerance = 0.15)
  expect_match(repaired$note, "use.hessian = FALSE")
})

test_that("a constant response is counted, and not fitted", {
  fit <- fit_choice(transform(simulated(), outcome = 1), outcome ~ cond + (1 | item))
  expect_equal(glance(fit)$successes, 144)
  expect_output(print(fit), "fit_surprisal")
  contrasts <- contrast_conditions(fit, "cond")
  expect_equal(contrasts$contrast[1], "AA - IA")
  expect_true(all(is.na(contrasts$estimate)))
})

test_that("other kinds of response, and no random effects, work", {
  data <- simulated()
  expected <- tidy(fit_choice(data, outcome ~ cond + (1 | verb)))$estimate
  counts <- aggregate(outcome ~ cond + verb, data, sum)
  expect_equal(
    tidy(fit_choice(counts, cbind(outcome, 3 - outcome) ~ cond + (1 | verb)))$estimate,
    expected,
    tolerance = 1e-4
  )
  data$said <- c("active", "passive")[data$outcome + 1]
  expect_equal(tidy(fit_choice(data, said ~ cond + (1 | verb)))$estimate, expected)
  data$outcome[data$cond == "IA"] <- 1
  expect_lt(max(tidy(fit_choice(data, outcome ~ cond))$std.error), 3)
  expect_equal(fit_choice(data, outcome ~ cond + (1 + x | verb))$method, "bglmer")
})

test_that("bad input is refused with a remedy", {
  data <- simulated()
  expect_error(fit_choice(data, outcome ~ cnod), 'Did you mean "cond"')
  expect_error(fit_choice(data, difference ~ cond), "use fit_surprisal")
  expect_error(fit_choice(data, "outcome ~ system('ls')"), "calls system")
  expect_error(fit_choice(data[data$cond == "AA", ], outcome ~ cond), "one level")
  expect_error(tidy(fit_choice(data, outcome ~ 1), efects = "random"), "Unused")
})
