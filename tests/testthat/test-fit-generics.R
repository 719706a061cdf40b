sleep <- transform(lme4::sleepstudy, w = 1 + Days %% 2)

test_that("a linear fit answers as lmerTest's does, with weights", {
  formula <- Reaction ~ Days + (Days | Subject)
  fit <- fit_surprisal(sleep, formula, weights = w)
  direct <- lmerTest::lmer(formula, sleep, weights = w)
  same <- function(f) {
    expect_equal(f(fit), f(direct), tolerance = 1e-3, ignore_attr = TRUE)
  }
  new <- data.frame(Days = 3:4, Subject = "308")
  lapply(c(coef, fitted, residuals, nobs, logLik, AIC, fixef, ranef, sigma), same)
  same(\(x) as.matrix(vcov(x)))
  same(\(x) predict(x, new))
  same(\(x) predict(x, new, re.form = NA))
  same(\(x) anova(x)[c("F value", "DenDF", "Pr(>F)")])
  same(\(x) suppressMessages(anova(x, update(x, . ~ . - Days))$Chisq))
  same(\(x) emmeans::emmeans(x, "Days", lmer.df = "satterthwaite") |> summary())
  row <- coef(summary(direct))["Days", ]
  expect_equal(
    c(confint(fit, "Days", 0.9)),
    row[[1]] + qt(c(0.05, 0.95), row[["df"]]) * row[[2]],
    tolerance = 1e-4
  )
  expect_equal(fixef(fit_surprisal(sleep, formula, "w")), fixef(fit))
  expect_error(anova(fit, update(fit, data = sleep[-1, ], weights = w)), "same rows")
  expect_error(fit_surprisal(sleep, formula, weights = -w), "0 or more")
  expect_s3_class(plot(fit), "ggplot")
  expect_equal(sort(plot(fit)$data$y[1:180]), sort(c(scale(residuals(fit)))))
})

test_that("tidy() takes broom's arguments", {
  fit <- fit_choice(simulated(), outcome ~ cond + (1 | item))
  odds <- tidy(fit, exponentiate = TRUE, conf.level = 0.9)
  expect_equal(odds$estimate, unname(exp(fixef(fit))))
  expect_equal(odds$conf.low, unname(exp(confint(fit, level = 0.9)[, 1])))
  expect_null(tidy(fit, conf.int = FALSE)$conf.low)
  both <- tidy(fit, effects = c("fixed", "ran_pars"))
  expect_equal(both$effect, rep(c("fixed", "ran_pars"), c(4, 1)))
  expect_equal(tidy(fit, "ran_vals")$estimate, ranef(fit)$item[[1]])
})

test_that("likelihoods with and without quadrature can be compared", {
  data <- transform(lme4::cbpp, obs = factor(seq_along(size)))
  one <- fit_choice(data, cbind(incidence, size - incidence) ~ period + (1 | herd))
  two <- update(one, . ~ . + (1 | obs))
  expect_equal(round(c(glance(one)$AIC, AIC(two))), c(194, 187))
  shares <- fit_choice(data, incidence / size ~ period + (1 | herd), weights = size)
  expect_equal(logLik(shares), logLik(one), tolerance = 1e-5)
})

test_that("a term with several columns is tested on all of them", {
  data <- transform(sleep, y = Reaction - 10.467 * Days + 4 * (Days - 4.5)^2)
  fit <- fit_surprisal(data, y ~ poly(Days, 2) + (1 | Subject))
  expect_equal(test_effects(fit)$statistic, anova(as_lme4(fit))[["F value"]])
  data <- simulated()[-(1:7), ]
  fit <- fit_surprisal(data, difference ~ cond * x + (1 | item))
  joint <- emmeans::joint_tests(as_lme4(fit), lmer.df = "satterthwaite")
  expect_equal(test_effects(fit)$statistic, joint$F.ratio, tolerance = 1e-3)
})

test_that("a row that the formula cannot compute is dropped and counted", {
  data <- transform(simulated(), x = replace(abs(x), 1, -1))
  expect_equal(glance(fit_surprisal(data, difference ~ log(x)))$n_dropped, 1)
  expect_equal(nobs(fit_choice(data, outcome ~ log(x) + (1 | item))), 143)
})

test_that("a prior gives the same slope wherever its predictor's zero lies", {
  withr::local_seed(1)
  d <- transform(expand.grid(cond = c("a", "b"), item = 1:60), x = rnorm(120, 0, 4))
  d$y <- rbinom(120, 1, plogis(0.4 * d$x))
  d <- rbind(d, transform(d[d$cond == "a", ][1:20, ], cond = "c", y = 1))
  fit <- fit_choice(d, y ~ cond + x + (1 | item))
  moved <- update(fit, data = transform(d, x = x + 1000))
  expect_equal(tidy(moved)[4, 2:3], tidy(fit)[4, 2:3], tolerance = 1e-3)
  design <- model.matrix(~ cond + x, d)
  expect_equal(predict(fit, d, re.form = NA), drop(design %*% fixef(fit)))
  expect_error(logLik(fit), "prior")
})

test_that("identical conditions beside a separated factor have no effect", {
  d <- expand.grid(order = c("p", "a"), cond = letters[1:4], set = 1:4, verb = 1:24)
  d <- transform(d, item = verb * 4 + set, outcome = as.integer(order == "p"))
  fit <- fit_choice(
    d,
    outcome ~ cond + order + (1 | item) + (1 | verb) + (1 | verb:cond)
  )
  expect_lt(test_effects(fit)$statistic[1], 0.01)
})

test_that("a fit that stops short of its optimum is retried, or else withheld", {
  fit <- new_fit(sleep, Reaction ~ Days + (1 | Subject), NULL, "surprisal")
  stalled <- function(fn, par, lower, upper, control) {
    list(par = par / 10, fval = fn(par / 10), conv = 0)
  }
  try_with <- function(...) {
    control <- quote(lme4::lmerControl(calc.derivs = FALSE))
    attempt <- until_converged(fit, quote(lme4::lmer), list(), control, list(...))
    with_model(fit, attempt, "lmer")
  }
  withheld <- try_with(stalled)
  expect_equal(withheld$method, "none")
  expect_error(coef(withheld), "did not converge")
  expect_true(is.na(test_effects(withheld)$p.value))
  retried <- try_with(stalled, "bobyqa")
  expect_equal(sigma(retried), 30.99, tolerance = 1e-3)
  expect_match(fit_note(retried), "bobyqa was tried")
})

test_that("ratings get the ordinal package's fit, with each SD under its own name", {
  wine <- transform(ordinal::wine, number = as.integer(rating))
  fit <- fit_ratings(wine, number ~ temp + (1 | judge) + (1 | judge:temp))
  direct <- ordinal::clmm(rating ~ temp + (1 | judge), data = wine)
  row <- coef(summary(direct))["tempwarm", ]
  expect_equal(
    unlist(tidy(fit)[1, 2:3]),
    row[1:2],
    tolerance = 1e-2,
    ignore_attr = TRUE
  )
  expect_equal(test_effects(fit)$statistic, row[[3]]^2, tolerance = 1e-2)
  expect_equal(contrast_conditions(fit)$estimate, -row[[1]], tolerance = 1e-2)
  random <- tidy(fit, "ran_pars")
  expect_equal(
    random$estimate[random$group == "judge"],
    direct$ST[[1]][1],
    tolerance = 0.02
  )
  own <- predict(fit, type = "prob")[cbind(1:72, wine$number)]
  expect_equal(own, unname(fitted(as_lme4(fit))), tolerance = 1e-4)
  expect_equal(unname(fitted(fit) + residuals(fit)), wine$number)
  expect_s3_class(plot(fit), "ggplot")
  simple <- fit_ratings(wine, rating ~ temp + (1 | judge))
  expect_equal(anova(simple, update(simple, . ~ . - temp))$logLik[2], c(logLik(direct)))
  expect_equal(glance(fit_ratings(wine, rating ~ temp))$method, "clm")
  expect_error(fit_ratings(wine, response ~ temp), "use fit_surprisal")
})

test_that("columns named in any script, or like psylm's own, give the same results", {
  data <- simulated()
  local_utf8()
  data$half <- data$set > 1
  expected <- test_design(data, c("cond", "half"), "verb", "difference")
  names <- c("\u0432\u0438\u0434", "\u6761\u4ef6\u4e00")
  names(data)[match(c("cond", "half"), names(data))] <- names
  tests <- test_design(data, names, "verb", "difference")
  expect_equal(nrow(summary(emmeans::emmeans(tests$fit, names))), 8)
  expect_equal(tests$effects$term, c(names, paste(names, collapse = ":")))
  expect_equal(
    tests$fit_contrasts$p.value,
    expected$fit_contrasts$p.value,
    tolerance = 1e-4
  )
  expect_equal(tests$contrasts$p.value, expected$contrasts$p.value, tolerance = 1e-4)
})
