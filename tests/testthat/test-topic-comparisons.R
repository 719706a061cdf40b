test_that("comparisons agree with mixed models of the items' differences", {
  analysis <- analysed("comparisons")
  tables <- analysis$tables
  test <- function(rows) {
    fit <- lmerTest::lmer(difference ~ 1 + (1 | verb) + (1 | noun), rows)
    coef(summary(fit))[1, 1:3]
  }
  parts <- lapply(split(analysis$comparisons, ~experiment), function(rows) {
    pronouns <- split(rows, ~pronoun)
    gap <- pronouns$herself$difference - pronouns$himself$difference
    test(transform(pronouns$herself, difference = gap))
  })
  columns <- c("estimate", "std.error", "df")
  planned <- tables$differential_planned
  expect_equal(
    unlist(planned[1, columns]),
    parts$one,
    tolerance = 0.05,
    ignore_attr = TRUE
  )
  expect_equal(planned$estimate[3], parts$one[[1]] - parts$two[[1]])
  expect_equal(planned$std.error[3], sqrt(sum(planned$std.error[1:2]^2)))
  expect_equal(tables$differential_contrasts$estimate, -planned$estimate[1:2])
  expect_equal(tables$differential_effects$p.value, planned$p.value[1:2])
  one <- subset(analysis$comparisons, experiment == "one")
  overall <- test(aggregate(difference ~ verb + noun, one, mean))
  expect_equal(
    unlist(tables$differential_bias[1, columns]),
    overall,
    tolerance = 1e-3,
    ignore_attr = TRUE
  )
  means <- aggregate(difference ~ pronoun + experiment, analysis$comparisons, mean)
  expect_equal(tables$differentials$estimate, means$difference)
  expect_match(toString(describe_findings(analysis)), "attraction.*stereotype")
  expect_match(describe_results(analysis), "attraction", all = FALSE)
})

test_that("the reflexive study's rates are counts of its rows", {
  run <- example_run("reflexives")
  run$comparisons <- subset(run$comparisons, experiment == "1b")
  run$swaps <- subset(run$swaps, experiment == "1b")
  rates <- comparison_tables(run)$comparison_rates
  counts <- aggregate(outcome ~ pronoun + comparison, run$comparisons, mean)
  expect_equal(rates$rate, counts$outcome)
  swaps <- swap_tables(run)
  for (table in swaps) {
    rows <- rows_like(
      run$swaps,
      table[1, c("target", intersect(c("paradigm", "foil"), names(table)))]
    )
    rows <- if (is.null(table$paradigm)) {
      subset(rows, paradigm == "target varied")
    } else {
      rows
    }
    expect_equal(table$rate[1], mean(rows$outcome))
  }
})
