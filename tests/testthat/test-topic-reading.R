# The rows of one model, built apart from psylm.
lagged <- function(run, model) {
  words <- run$words[run$words$model == model, ]
  before <- function(x) replace(c(NA, x[-96]), seq(1, 96, 12), NA)
  words$length <- nchar(words$word)
  words$surprisal_lag1 <- before(words$surprisal)
  words$length_lag1 <- before(words$length)
  rows <- merge(run$reading_times, words[names(words) != "word"])
  rows[c("position", "time", "word_type")] <- list(
    rows$position / 12,
    rows$response,
    rows$word
  )
  # The large model lacks words 5 and 30, and so the spillover of the next ones.
  rows[!rows$word_id %in% c(5, 6, 30, 31) & rows$position > 1 / 12, ]
}

test_that("all models are fitted to the same rows, with slopes for the readers", {
  analysis <- analysed("reading times")
  tables <- analysis$tables
  rows <- transform(
    lagged(analysis, "small"),
    surprisal_sum = surprisal + surprisal_lag1
  )
  expect_equal(tables$reading_gain$n, rep(nrow(rows), 2))
  formula <- as.formula(tables$reading_fits$formula[1])
  expect_match(
    formula_text(formula),
    "0 + scale(surprisal) | participant",
    fixed = TRUE
  )
  direct <- suppressMessages(lmerTest::lmer(
    formula,
    rows,
    control = lme4::lmerControl("bobyqa")
  ))
  joint <- lmerTest::contest(direct, diag(6)[5:6, ])
  expect_equal(tables$reading_gain$p.value[1], joint[["Pr(>F)"]], tolerance = 0.02)
  total <- expm1(sum(fixef(direct)[5:6])) * mean(rows$time)
  expect_equal(tables$reading_slopes$estimate[3], total, tolerance = 1e-3)
  bins <- tables$reading_bins[1:10, ]
  expect_equal(weighted.mean(bins$mean, bins$n), mean(rows$time))
})

test_that("the study's formula is used, and the gain is that of its surprisal terms", {
  run <- reading_run(list(
    formula = "y ~ length_lag1 + surprisal + surprisal_lag1 + (1 | participant)"
  ))
  tables <- reading_tests(run)
  rows <- lagged(run, "small")
  full <- lme4::lmer(
    log(time) ~ length_lag1 + surprisal + surprisal_lag1 + (1 | participant),
    rows,
    REML = FALSE
  )
  gain <- logLik(full) - logLik(update(full, . ~ . - surprisal - surprisal_lag1))
  expect_equal(tables$reading_gain$log_likelihood_gain[1], c(gain), tolerance = 1e-5)
  expect_equal(
    tables$reading_coefficients$estimate[1:4],
    unname(fixef(full)),
    tolerance = 1e-4
  )
})

test_that("with an interaction, the cost of a bit is its mean over the groups", {
  run <- reading_run(list(formula = "y ~ surprisal * group + (1 | participant)"))
  run$reading_times$group <- letters[1 + as.integer(run$reading_times$participant) %% 2]
  analysis <- analyse_run(run, out = NULL)
  slopes <- analysis$tables$reading_coefficients$estimate[c(2, 4)]
  mean_slope <- slopes[1] + slopes[2] / 2
  expect_equal(analysis$tables$reading_slopes$percent[1], 100 * expm1(mean_slope))
  findings <- describe_findings(analysis)
  expect_match(findings[1:2], "surprisal and surprisal:group together")
  expect_equal(
    analysis$tables$predictor_folds$formula,
    "log(time) ~ group + (1 | participant)"
  )
})
