words_in_texts <- function(seed = 1) {
  withr::local_seed(seed)
  rows <- expand.grid(word = 1:12, text = 1:10, reader = 1:4)
  for (name in c("length", "good", "noise")) {
    rows[[name]] <- rnorm(120)
  }
  rows$time <- rows$length +
    rows$good +
    rnorm(10, sd = 0.5)[rows$text] +
    rnorm(4)[rows$reader] +
    rnorm(480)
  rows
}

test_that("the gains are those of lm, on common rows and whole texts", {
  rows <- words_in_texts()
  rows$noise[1:7] <- NA
  found <- compare_predictors(rows, time ~ length, c("good", "noise"), "text")
  rows <- rows[-(1:7), ]
  held_out <- function(formula) {
    sum(vapply(1:10, FUN.VALUE = 0, function(text) {
      fit <- lm(formula, rows[rows$text != text, ])
      own <- rows[rows$text == text, ]
      sum(dnorm(own$time, predict(fit, own), sqrt(mean(resid(fit)^2)), log = TRUE))
    }))
  }
  gain <- logLik(lm(time ~ length + good, rows)) - logLik(lm(time ~ length, rows))
  expect_equal(found$n, c(473, 473))
  expect_equal(found$delta_loglik[1], c(gain))
  expect_equal(
    found$heldout_delta_loglik[1],
    (held_out(time ~ length + good) - held_out(time ~ length)) / 473
  )
  expect_equal(found$p.value < 0.05, c(TRUE, FALSE))
  expect_equal(found$conf.low > 0, c(TRUE, FALSE))
  shuffled <- rows[rev(seq_len(473)), ]
  expect_equal(
    compare_predictors(shuffled, time ~ length, c("good", "noise"), "text"),
    found
  )
  pair <- compare_predictors(
    rows,
    time ~ length,
    c("good", "noise"),
    "text",
    pairs = TRUE
  )
  expect_equal(pair$heldout_delta_loglik, -diff(found$heldout_delta_loglik))
})

test_that("a mixed model knows the readers, and is unsure of a new text", {
  rows <- words_in_texts()
  baseline <- time ~ length + (1 | reader) + (1 | text)
  full <- update(baseline, . ~ . + good)
  ml <- function(formula, data) lme4::lmer(formula, data, REML = FALSE)
  held_out <- function(formula) {
    sum(vapply(0:1, FUN.VALUE = 0, function(half) {
      held <- match(rows$text, c(1, 10, 2:9)) %% 2 == half
      fit <- ml(formula, rows[!held, ])
      spread <- sqrt(sigma(fit)^2 + lme4::VarCorr(fit)$text[1])
      mean <- predict(fit, rows[held, ], allow.new.levels = TRUE)
      sum(dnorm(rows$time[held], mean, spread, log = TRUE))
    }))
  }
  found <- compare_predictors(rows, baseline, list(good = ~good), "text", folds = 2)
  gain <- logLik(ml(full, rows)) - logLik(ml(baseline, rows))
  expect_equal(found$delta_loglik, c(gain), tolerance = 1e-6)
  expect_equal(
    found$heldout_delta_loglik,
    (held_out(full) - held_out(baseline)) / 480,
    tolerance = 1e-3
  )
})

test_that("a predictor may bring its own random slopes", {
  rows <- words_in_texts()
  baseline <- time ~ length + (1 + length || text)
  added <- list(good = ~ good + (0 + good | reader))
  ml <- \(formula) logLik(suppressMessages(lme4::lmer(formula, rows, REML = FALSE)))
  gain <- ml(time ~ length + (1 + length || text) + good + (0 + good | reader)) -
    ml(baseline)
  found <- compare_predictors(rows, baseline, added, folds = 2)
  expect_equal(found$delta_loglik, c(gain), tolerance = 1e-4)
})

test_that("a response of 0 and 1 gets a logistic model", {
  rows <- transform(words_in_texts(), skipped = as.integer(time > 0))
  gain <- function(fit, ...) c(logLik(fit(..., "+ good")) - logLik(fit(...)))
  fixed <- \(...) glm(as.formula(paste(...)), binomial, rows)
  mixed <- \(...) lme4::glmer(as.formula(paste(...)), rows, binomial, nAGQ = 0)
  for (case in list(c(fixed, "skipped ~ length"), c(mixed, "skipped ~ (1 | text)"))) {
    found <- compare_predictors(rows, case[[2]], "good", "text")
    expect_equal(found$delta_loglik, gain(case[[1]], case[[2]]), tolerance = 1e-4)
    expect_gt(found$heldout_delta_loglik, 0.03)
  }
})

test_that("bad arguments are named", {
  rows <- words_in_texts()
  expect_error(compare_predictors(rows, time ~ 1, "god"), "Did you mean \"good\"")
  expect_error(
    compare_predictors(rows, log(time) ~ 1, "good"),
    "log.time. has no value"
  )
  expect_error(compare_predictors(rows, time ~ 1, list(~good)), "a named list")
  expect_error(compare_predictors(rows, time ~ 1, list(a = "system('ls')")), "may not")
  expect_error(
    compare_predictors(rows[1:12, ], time ~ 1, "good", "text"),
    "one `group`"
  )
})
