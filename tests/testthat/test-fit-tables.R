test_that("every kind of fit gives plain tables with the same columns", {
  data <- simulated()
  ceiling <- transform(data, outcome = pmax(outcome, cond == "AA"))
  fits <- list(
    fit_choice(data, outcome ~ cond + (1 | item)),
    fit_choice(ceiling, outcome ~ cond + (1 | item)),
    fit_choice(data, outcome ~ cond),
    fit_choice(ceiling, outcome ~ cond),
    fit_choice(transform(data, outcome = 0), outcome ~ cond + (1 | item)),
    fit_surprisal(data, difference ~ cond + (1 | item)),
    fit_surprisal(data, difference ~ cond),
    fit_choice(ceiling, outcome ~ cond + (1 | item), nAGQ = 0),
    fit_ratings(transform(data, y = set + outcome), y ~ cond),
    fit_ratings(transform(data, y = set + outcome), y ~ cond + (1 | verb))
  )
  expect_length(unique(vapply(fits, `[[`, "", "method")), 10)
  for (verb in c(tidy, glance, contrast_conditions, test_effects, \(x) {
    tidy(x, "random")
  })) {
    tables <- lapply(fits, verb)
    expect_equal(unique(lapply(tables, class)), list("data.frame"))
    expect_length(unique(lapply(tables, \(table) vapply(table, typeof, ""))), 1)
  }
  for (fit in fits) {
    expect_output(print(summary(fit)), "Method")
    expect_gt(nchar(describe_results(fit)), 20)
  }
})

test_that("a linear fit equals lmerTest's, also above emmeans' usual limit", {
  data <- simulated(verbs = 300)
  formula <- difference ~ cond * x + (1 | item) + (1 | verb)
  fit <- fit_surprisal(data, formula)
  direct <- lmerTest::lmer(formula, data)
  expect_equal(tidy(fit)$df, unname(coef(summary(direct))[, "df"]), tolerance = 1e-3)
  expect_equal(tidy(fit)$estimate, unname(lme4::fixef(direct)), tolerance = 1e-5)
  slopes <- emmeans::emtrends(
    direct,
    "cond",
    "x",
    lmer.df = "satterthwaite",
    lmerTest.limit = Inf
  )
  expect_same_contrasts(contrast_conditions(fit, slope = "x"), pairs(slopes), 1e-3)
  expect_true(all(is.finite(contrast_conditions(fit, ~cond)$df)))
  expect_s4_class(as_lme4(fit), "lmerModLmerTest")
  expect_s4_class(as_emmeans(fit, "cond"), "emmGrid")
})

test_that("interactions, simple effects and the adjustment really used", {
  data <- transform(simulated(), half = verb > 6)
  fit <- fit_surprisal(data, difference ~ cond * half + (1 | item))
  expect_equal(test_effects(fit)$term, c("cond", "half", "cond:half"))
  expect_equal(
    contrast_conditions(fit, "cond", within = "half")$within,
    rep(c("FALSE", "TRUE"), each = 6)
  )
  weights <- list(a = c(AA = 1, IA = -1), b = c(AI = 1, II = -1))
  planned <- contrast_conditions(fit, "cond", weights = weights, adjust = "tukey")
  expect_equal(planned$adjust, c("sidak", "sidak"))
  expect_equal(planned$estimate, contrast_conditions(fit, "cond")$estimate[c(1, 6)])
})

test_that("awkward names and labels survive, also in a C locale", {
  data <- simulated()
  expected <- contrast_conditions(
    fit_choice(data, outcome ~ cond + (1 | item) + (1 | verb:cond)),
    "cond"
  )
  labels <- c("\u5bbe\u8bed", "\u00e9lid\u00e9", "1", "a - b")
  levels(data$cond) <- labels
  names(data)[match(c("cond", "verb"), names(data))] <- c("my cond", "the verb")
  withr::local_locale(c(LC_CTYPE = "C"))
  fit <- fit_choice(data, outcome ~ `my cond` + (1 | item) + (1 | `the verb`:`my cond`))
  contrasts <- contrast_conditions(fit, "my cond")
  expect_equal(contrasts$p.value, expected$p.value, tolerance = 1e-4)
  expect_identical(contrasts$contrast[1], paste(labels[1], "-", labels[2]))
  expect_identical(tidy(fit)$term[2], paste0("my cond", labels[2]))
  file <- write_table(contrasts, withr::local_tempfile(fileext = ".csv"))
  expect_match(readr::read_lines(file)[2], labels[1], fixed = TRUE)
  expect_identical(levels(plot_fit(fit)$data$.x), labels)
  expect_equal(Sys.getlocale("LC_CTYPE"), "C")
})

test_that("dropped rows are counted", {
  data <- simulated()
  data$difference[1:3] <- NA
  expect_equal(glance(fit_surprisal(data, difference ~ cond))$n_dropped, 3)
})
