test_that("the comparison leads with RMSE beside the flat baseline", {
  run <- example_run()
  table <- compare_to_humans(run)
  trials <- model_rows(surprisal_trials(run), "distilbert/distilgpt2")
  rates <- tapply(trials$outcome, trials$animacy, mean)
  humans <- c(0.96, 0.63, 0.95, 0.82)
  expect_equal(table$rmse[1], sqrt(mean((rates - humans)^2)))
  expect_equal(table$r[1], cor(rates, humans))
  expect_equal(table$baseline_rmse[1], 0.133, tolerance = 0.005)
  expect_true(all(table$rmse.low < table$rmse & table$rmse < table$rmse.high))
  expect_identical(table, compare_to_humans(run))
})

test_that("the published corpus explains the published rates as it should", {
  table <- compare_to_corpus(example_run())
  expect_equal(round(table$r.squared[1:2], 2), c(0.11, 0.95))
  expect_match(table$source, "^published")
})

test_that("simulated trials and item means are compared item by item", {
  data <- simulated()
  run <- as_run(data, "cond", "verb", options = c("passive", "active"))
  withr::local_seed(1)
  people <- merge(data[c("item", "cond", "difference")], data.frame(who = 1:5))
  people$rating <- people$difference + rnorm(nrow(people)) + people$who / 5
  people$choice <- ifelse(people$rating > 0, " Passive", "active")
  means <- aggregate(rating ~ item + cond, people, mean)
  from_trials <- compare_to_humans(
    run,
    people,
    response = "rating",
    participant = "who"
  )
  expect_equal(from_trials$r[2], with(merge(data, means), cor(difference, rating)))
  centred <- lm(cbind(difference, rating) ~ cond, merge(data, means))$residuals
  expect_equal(from_trials$r[3], cor(centred)[1, 2])
  # Each mean of 5 has the error variance 1 / 5.
  expect_equal(
    from_trials$ceiling[2],
    sqrt(1 - 0.2 / var(means$rating)),
    tolerance = 0.03
  )
  expect_equal(compare_to_humans(run, means, response = "rating")$r, from_trials$r)
  expect_true(all(is.na(from_trials$rmse)))
  expect_equal(
    fit_humans(run, people, response = "choice", participant = "who")$family,
    "choice"
  )
  slope <- tidy(fit_humans(
    run,
    people,
    response = "rating",
    participant = "who",
    model = "model"
  ))
  expect_equal(slope$estimate[2], 1, tolerance = 0.1)
  expect_error(
    compare_to_humans(run, people, response = "rating"),
    "name the `participant`"
  )
  expect_error(add_humans(run, means, "rating", scale = c(1, 7)), "outside the scale")
})

test_that("human trials get the design's random effects, or the user's formula", {
  run <- human_run("liking")
  run$design$humans$scale <- NULL
  expect_equal(
    formula_groupings(fit_humans(run)$formula),
    lapply(
      c("participant", "participant head", "item", "item head", "verb", "verb head"),
      \(x) strsplit(x, " ")[[1]]
    )
  )
  people <- type.convert(run$humans, as.is = TRUE)
  people$head <- factor(people$head, levels(run$trials$head))
  own <- fit_humans(run, formula = liking ~ head + (1 | who))
  direct <- lme4::lmer(liking ~ head + (1 | who), people)
  expect_equal(
    tidy(own)$std.error,
    unname(coef(summary(direct))[, 2]),
    tolerance = 1e-4
  )
  logged <- fit_humans(run, formula = log(liking + 9) ~ head + (1 | who))
  expect_equal(
    fixef(logged),
    fixef(update(direct, log(liking + 9) ~ .)),
    tolerance = 1e-4
  )
  run$design$humans$formula <- "y ~ head + (1 | participant)"
  tables <- human_tests(run)
  expect_equal(
    tables$human_effects$statistic,
    anova(direct)[["F value"]],
    tolerance = 1e-4
  )
  pairs <- pairs(emmeans::emmeans(direct, "head", lmer.df = "satterthwaite"))
  expect_same_contrasts(tables$human_contrasts, pairs, 1e-3)
  expect_same_contrasts(tables$human_fit_contrasts, pairs, 1e-3)
  rows <- merge(people, run$trials[c("item", "head", "difference")])
  slope <- coef(lm(liking ~ difference, rows))[[2]]
  expect_equal(tables$human_slopes$estimate, slope, tolerance = 0.1)
})

test_that("ratings get an ordinal model, and means and correlations by condition", {
  analysis <- analysed("human trials")
  tables <- analysis$tables
  people <- type.convert(analysis$humans, as.is = TRUE)
  people$head <- factor(people$head, levels(analysis$trials$head))
  expect_equal(tables$human_fit$method, "clmm")
  expect_equal(
    tables$human_rates$mean,
    unname(c(tapply(people$rating, people$head, mean)) - 1) / 4
  )
  items <- merge(aggregate(rating ~ item + head, people, mean), analysis$trials)
  animate <- subset(items, head == "animate")
  expect_equal(tables$human_by_condition$r[1], cor(animate$rating, animate$difference))
  z <- vapply(unique(animate$verb), FUN.VALUE = 0, function(left_out) {
    with(subset(animate, verb != left_out), atanh(cor(rating, difference)))
  })
  margin <- qt(0.975, 11) * sqrt(11 * mean((z - mean(z))^2))
  with(tables$human_by_condition[1, ], expect_equal(r.high, tanh(atanh(r) + margin)))
})

test_that("ratings of single options give the difference between the options", {
  run <- choice_run()
  people <- merge(run$stimuli[c("item", "head", "structure")], data.frame(who = 1:4))
  withr::local_seed(1)
  people$rating <- sample(0:1, nrow(people), TRUE) +
    ifelse(people$structure == "passive", 6, 1)
  rated <- add_humans(run, people, "rating", "who", scale = c(1, 7))
  rates <- human_summaries(rated)$human_rates
  means <- tapply(people$rating, people[c("head", "structure")], mean)
  expect_equal(rates$mean, unname(means[, "passive"] - means[, "active"]))
  expect_equal(rates$scale[1], "difference")
  expect_true(all(rates$conf.low > 4 & rates$conf.high < 6))
  expect_true(all(is.na(compare_to_humans(rated)$rmse)))
  by_cell <- aggregate(rating ~ head + structure, people, mean)
  expect_equal(
    human_summaries(add_humans(run, by_cell, "rating"))$human_rates$mean,
    rates$mean
  )
})

test_that("intervals hold their estimate and stay in its range", {
  run <- choice_run()
  own <- aggregate(outcome ~ head, model_rows(run$trials, "org/large"), mean)
  near <- data.frame(
    head = own$head,
    response = sub(".", ",", number(own$outcome + 0.01, 3), fixed = TRUE)
  )
  table <- compare_to_humans(run, near, n = 20)
  expect_equal(table$rmse[2], 0.01, tolerance = 0.05)
  expect_true(with(table, all(0 <= rmse.low & rmse.low <= rmse & rmse < rmse.high)))
  few <- clustered_correlation(c(1, 2, 3, 4, 6), c(1, 1, 3, 2, 5), list(item = 1:5))
  expect_true(with(few, -1 < r.low && r.low < r && r < r.high && r.high < 1))
})
