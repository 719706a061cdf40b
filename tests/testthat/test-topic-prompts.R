test_that("position, agreement and kappa equal plain counts", {
  analysis <- analysed("prompts")
  tables <- analysis$tables
  small <- analysis$trials[analysis$trials$model == "org/small", ]
  asked <- subset(small, method == "prompt")
  both <- merge(asked, subset(small, method == "surprisal"), by = c("item", "head"))
  counts <- prop.table(table(both$outcome.x, both$outcome.y))
  expected <- sum(rowSums(counts) * colSums(counts))
  expect_equal(
    tables$prompt_agreement$kappa[1],
    (sum(diag(counts)) - expected) / (1 - expected)
  )
  leaning <- aggregate(cbind(difference.x, difference.y) ~ item + head, both, mean)
  expect_equal(tables$prompt_agreement$r[1], cor(leaning[[3]], leaning[[4]]))
  first <- with(asked, outcome == (order == "passive first"))
  expect_equal(tables$prompt_position$first_rate, c(mean(first), 1))
  same <- tapply(asked$outcome, asked[c("item", "head")], var) == 0
  expect_equal(tables$prompt_position$consistency, c(mean(same), 0))
  by_order <- aggregate(outcome ~ order + head, asked, mean)
  expect_setequal(tables$prompt_rates_by_order$rate[1:6], by_order$outcome)
  verbs <- tapply(asked$outcome, asked[c("verb", "head")], mean)
  overall <- t.test(rowMeans(verbs), mu = 0.5)
  expect_equal(tables$prompt_bias$statistic[1], unname(overall$statistic))
  expect_equal(tables$prompt_rates$rate[1:3], unname(colMeans(verbs)))
  expect_equal(
    tables$prompt_contrasts$statistic[1],
    unname(t.test(verbs[, 1] - verbs[, 2])$statistic)
  )
})

test_that("a model that always gives one answer has no effect of any condition", {
  analysis <- analysed("prompts")
  expect_equal(analysis$tables$prompt_effects$verdict[2], "identical")
  expect_equal(analysis$tables$prompt_fits$method[2], "none")
  expect_match(rev(describe_results(analysis))[1], "no preference and no effect")
})
