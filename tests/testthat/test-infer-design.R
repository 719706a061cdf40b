two_by_two <- function(seed = 1) {
  withr::local_seed(seed)
  d <- expand.grid(A = c(-0.5, 0.5), B = c(-0.5, 0.5), item = 1:32)
  d$y <- rnorm(32, 0, 2)[d$item] + d$A * rnorm(32, 0, 5)[d$item] + 1.5 * d$A * d$B
  d$y <- d$y + rnorm(128)
  d
}

verbs_and_items <- function(...) {
  d <- expand.grid(..., set = 1:4, verb = 1:24)
  cbind(d, item = (d$verb - 1) * 4 + d$set)
}

quick <- function(...) test_design(..., pairs = FALSE, fit = FALSE)

test_that("a within-item interaction gets the exact repeated-measures test", {
  d <- two_by_two()
  tests <- test_design(d, c("A", "B"), response = "y")
  exact <- t.test(tapply(4 * d$y * d$A * d$B, d$item, sum))
  claim <- tests$effects[3, ]
  expect_equal(
    c(claim$estimate, claim$conf.low, claim$conf.high, claim$p.value),
    unname(c(exact$estimate, exact$conf.int, exact$p.value))
  )
  expect_equal(
    formula_text(tests$fit$formula),
    "y ~ A * B + (1 | item) + (1 | item:A) + (1 | item:B)"
  )
  simple <- with(subset(d, B > 0), t.test(y[A < 0], y[A > 0], paired = TRUE))
  expect_equal(tests$contrasts$p.value[3], simple$p.value)
})

test_that("several levels get Huynh and Feldt's F and Tukey's pairs on cluster means", {
  for (seed in 1:4) {
    data <- simulated(seed = seed)
    data$difference <- data$difference * c(1, 1, 1, 3)[data$cond]
    wide <- tapply(data$difference, data[c("verb", "cond")], mean)
    classical <- anova(lm(wide ~ 1), X = ~1, test = "Spherical")
    tests <- test_design(data, "cond", "verb", "difference", fit = FALSE)
    expect_equal(tests$effects$p.value, classical[["H-F Pr"]][1])
    means <- test_cluster_means(data, "difference", "cond", "verb")
    expect_equal(means$effects$p.value, classical[["G-G Pr"]][1])
    t <- t.test(wide[, 1], wide[, 2], paired = TRUE)
    pair <- tests$contrasts[1, ]
    range <- abs(unname(t$statistic)) * sqrt(2)
    expect_equal(pair$p.value, ptukey(range, 4, 11, lower.tail = FALSE))
    expect_equal(means$contrasts$p.value[1], pair$p.value)
    margin <- qtukey(0.95, 4, 11) / sqrt(2) * t$stderr
    expect_equal(pair$conf.high - pair$estimate, margin)
    expect_equal(tests$bias$p.value, t.test(rowMeans(wide))$p.value)
  }
})

test_that("between items the test is Welch's, and the model has no random effects", {
  data <- transform(simulated(), item = seq_along(item), late = verb > 3)
  tests <- test_design(data, "late", response = "difference")
  expect_equal(formula_text(tests$fit$formula), "difference ~ late")
  expect_equal(tests$effects$p.value, t.test(difference ~ late, data)$p.value)
})

test_that("crossed clusters get the quasi-F, which is the mixed model's test", {
  withr::local_seed(1)
  d <- transform(expand.grid(verb = 1:7, noun = 1:10), item = 1:70)
  d$difference <- noise(d$verb) + noise(d$noun) + rnorm(70)
  direct <- lmerTest::lmer(difference ~ 1 + (1 | verb) + (1 | noun), d)
  row <- coef(summary(direct))[1, ]
  bias <- quick(d, character(), c("verb", "noun"), "difference")$bias
  expect_equal(bias$p.value, row[["Pr(>|t|)"]], tolerance = 1e-4)
  means <- summarise_means(d, clusters = c("verb", "noun"))
  margin <- qt(0.975, row[["df"]]) * row[["Std. Error"]]
  expect_equal(means$conf.high - means$mean, margin, tolerance = 1e-4)
})

test_that("items that lack a cell are still compared within items", {
  d <- two_by_two()
  d <- transform(d[d$B > 0, ], y = y / 5 + 10 * item)[-c(1, 3, 62, 64), ]
  complete <- subset(d, ave(y, item, FUN = length) == 2)
  paired <- with(complete, t.test(y[A < 0], y[A > 0], paired = TRUE))
  claim <- quick(d, "A", response = "y")$effects
  expect_equal(claim$estimate, unname(paired$estimate), tolerance = 0.05)
  expect_equal(claim$std.error, paired$stderr, tolerance = 0.05)
})

test_that("a ceiling does not veto an effect, nor make an interaction", {
  verdicts <- vapply(1:10, FUN.VALUE = c("", ""), function(seed) {
    withr::local_seed(seed)
    d <- verbs_and_items(A = c("a1", "a2"), B = c("b1", "b2"))
    random <- noise(d$item) + noise(d$verb, sd = 0.5)
    d$outcome <- rbinom(384, 1, plogis(c(7.5, 0.5)[d$A] + random))
    odds <- -1 + 3.5 * (d$A == "a2") + 3.5 * (d$B == "b2")
    d$additive <- rbinom(384, 1, plogis(odds + random))
    c(
      quick(d, "A", "verb")$effects$verdict,
      quick(d, c("A", "B"), "verb", "additive")$effects$verdict[3]
    )
  })
  expect_equal(verdicts[1, ], rep("reliable", 10))
  expect_gte(sum(verdicts[2, ] == "depends on scale"), 9)
  d <- verbs_and_items(A = 1:2, B = 1:2)
  d$outcome <- as.integer(d$A == d$B | d$set == 1 & d$verb %% 2 == 0)
  expect_equal(quick(d, c("A", "B"), "verb")$effects$verdict[3], "reliable")
})

test_that("every claim's interval holds its estimate, and agrees with its verdict", {
  planned <- list(
    list(name = "one", weights = c(AA = 1, IA = -1)),
    list(name = "two", weights = c(AI = 1, IA = -1))
  )
  for (seed in 1:30) {
    data <- simulated(c(0, 1.2, 0, 0.6) + seed %% 5, seed, verbs = 5 + seed %% 8)
    data <- data[withr::with_seed(seed, runif(nrow(data))) > 0.2 * (seed %% 3 == 0), ]
    response <- if (seed %% 4) "outcome" else "difference"
    tests <- test_design(data, "cond", "verb", response, planned, fit = FALSE)
    claims <- stack_rows(tests[c("bias", "contrasts", "planned")])
    claims <- claims[claims$verdict != "not tested", ]
    null <- replace(claims$null, is.na(claims$null), 0)
    expect_true(with(
      claims,
      all(conf.low <= estimate + 1e-9 & estimate <= conf.high + 1e-9)
    ))
    outside <- claims$conf.low > null | claims$conf.high < null
    expect_equal(outside, claims$verdict == "reliable")
  }
})

test_that("no effect is told from too few data, and from what cannot be tested", {
  d <- two_by_two()
  verdict <- function(...) quick(d, c("A", "B"), response = "y", ...)$effects$verdict
  expect_equal(verdict(), c("no evidence", "no evidence", "reliable"))
  expect_equal(verdict(smallest = 0.5), c("not enough data", "no effect", "reliable"))
  each <- tapply(d$y * -d$B, d$item, sum)
  edge <- max(abs(t.test(each, conf.level = 0.9)$conf.int))
  expect_equal(verdict(smallest = edge * 1.001)[2], "no effect")
  expect_equal(verdict(smallest = edge * 0.999)[2], "not enough data")
  few <- quick(transform(d, verb = item %% 2), "A", "verb", "y")$effects
  expect_equal(few$verdict, "not tested")
  expect_match(few$note, "too few levels of verb")
  expect_equal(
    quick(data.frame(item = 1:5, outcome = 1), NULL)$bias$verdict,
    "not tested"
  )
  ceiling <- quick(transform(d, outcome = 1), "A")
  expect_equal(
    c(ceiling$bias$verdict, ceiling$effects$verdict),
    c("reliable", "not tested")
  )
})

test_that("a difference that never varies has a sign test, by that name", {
  d <- transform(expand.grid(A = 1:2, item = 1:8), y = item / 7 + A)
  tests <- test_design(d, "A", response = "y")
  expect_equal(tests$effects$p.value, binom.test(8, 8)$p.value)
  expect_match(describe_tests(tests, "it", NULL, TRUE), "sign test, p = .008")
  expect_equal(tests$fit$method, "none")
})

test_that("a covariate gets its own verdict, from the formula or from the design", {
  withr::local_seed(2)
  d <- transform(verbs_and_items(cond = c("a", "b")), freq = rnorm(192))
  d$y <- 2 * d$freq + rnorm(192)
  formula <- y ~ cond + freq + (1 | item) + (1 | verb)
  own <- test_design(d, "cond", "verb", "y", formula = formula)
  direct <- anova(suppressMessages(lmerTest::lmer(formula, d)))
  expect_equal(own$effects$statistic, direct[["F value"]], tolerance = 1e-4)
  expect_equal(own$effects$verdict[2], "reliable")
  derived <- test_design(d, "cond", "verb", "y", covariates = "freq")
  expect_match(
    formula_text(derived$fit$formula),
    "0 + scale(freq) | verb",
    fixed = TRUE
  )
  expect_equal(derived$effects$estimate[2], 2, tolerance = 0.1)
})

test_that("an empty cell leaves the effects that the other cells can show", {
  d <- subset(two_by_two(), A < 0 | B < 0)
  effects <- test_design(d, c("A", "B"), response = "y")$effects
  paired <- with(subset(d, B < 0), t.test(y[A < 0], y[A > 0], paired = TRUE))
  expect_equal(effects$p.value[1], paired$p.value)
  expect_equal(effects$verdict[3], "not tested")
  expect_match(
    describe_effects(effects, "y", NULL)[1],
    "only for B -0.5, as other cells"
  )
  confounded <- quick(
    transform(two_by_two(), x = A),
    "A",
    response = "y",
    covariates = "x"
  )
  expect_match(confounded$effects$note, "confounded")
})

test_that("a rate's interval is exact without clusters, and sound with them", {
  data <- data.frame(verb = rep(1:10, each = 10))
  data$outcome <- as.integer(data$verb > 3)
  exact <- binom.test(70, 100)
  plain <- summarise_rates(data)
  expect_equal(
    c(plain$conf.low, plain$conf.high, plain$p.value),
    c(exact$conf.int, exact$p.value)
  )
  expect_lt(summarise_rates(data, clusters = "verb")$conf.low, 0.4)
  perfect <- summarise_rates(transform(data[1:50, ], outcome = 1), clusters = "verb")
  expect_true(
    perfect$conf.low > 0.5 && perfect$conf.low < 0.75 && perfect$p.value < 0.05
  )
  withr::local_seed(1)
  runs <- expand.grid(set = 1:14, verb = 1:7, run = 1:200)
  runs$outcome <- rbinom(
    nrow(runs),
    1,
    plogis(4.5 + noise(runs$verb, runs$run, sd = 3))
  )
  truth <- mean(plogis(4.5 + qnorm(ppoints(1e4), sd = 3)))
  rates <- summarise_rates(runs, "run", "verb")
  expect_gte(mean(rates$conf.low < truth & truth < rates$conf.high), 0.93)
})

test_that("a mean's interval is the t interval of its clusters' means", {
  data <- simulated()
  means <- summarise_means(data, "cond", "verb")
  verbs <- with(subset(data, cond == "IA"), tapply(difference, verb, mean))
  expect_equal(c(means$conf.low[2], means$conf.high[2]), c(t.test(verbs)$conf.int))
  expect_equal(summarise_means(data)$conf.low, t.test(data$difference)$conf.int[1])
})

test_that("a large design gets a model of bounded size", {
  d <- expand.grid(A = 1:2, B = 1:2, C = 1:2, D = 1:2, E = 1:2, item = 1:8)
  formula <- design_formula(d, "y", LETTERS[1:5], list("item"))
  expect_length(formula_terms(formula)$random, 16)
  d$verb <- d$item %% 4
  formula <- design_formula(d, "y", LETTERS[1:5], list("item", "verb"))
  expect_length(formula_terms(formula)$random, 13)
})
