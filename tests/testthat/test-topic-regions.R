test_that("each region gets the tests that its data allow", {
  analysis <- analysed("factorial regions")
  effects <- split(analysis$tables$region_effects, ~region)
  expect_equal(effects$prefix$verdict, rep("identical", 3))
  expect_equal(analysis$tables$region_fits$method, c("none", "lmer", "lmer"))
  expect_equal(effects$object$verdict, c("reliable", "not tested", "not tested"))
  end <- transform(subset(analysis$regions, region == "end"), item = factor(item))
  strata <- summary(aov(surprisal ~ filler * gap + Error(item / (filler * gap)), end))
  f <- vapply(strata[-1], \(x) x[[1]][["F value"]][1], 0)
  expect_equal(effects$end$statistic, unname(f))
  means <- subset(analysis$tables$region_means, region == "end")
  expect_equal(means$mean, aggregate(surprisal ~ gap + filler, end, mean)$surprisal)
  expect_null(analysis$tables$region_bias)
})

test_that("a formula loses the terms that a region lacks, and a group adds its means", {
  run <- region_run(list(formula = "y ~ filler * gap + (1 | item)", group = "half"))
  run$stimuli$half <- as.integer(run$stimuli$item) > 8
  tables <- analyse_run(run, out = NULL)$tables
  expect_equal(
    tables$region_fits$formula[2:3],
    c("surprisal ~ filler + (1 | item)", "surprisal ~ filler * gap + (1 | item)")
  )
  expect_equal(unique(tables$region_group_means$n), 8)
})

test_that("a choice's regions are tested on the difference between its options", {
  analysis <- example_analysis()
  rows <- subset(analysis$regions, model == model[1] & region == "relative_clause")
  verbs <- tapply(rows$mean_surprisal, rows[c("verb", "structure")], mean)
  paired <- t.test(verbs[, "active"], verbs[, "passive"], paired = TRUE)
  bias <- analysis$tables$region_bias
  expect_equal(bias$verdict[1], "identical")
  expect_equal(c(bias$conf.low[2], bias$conf.high[2]), c(paired$conf.int))
})
