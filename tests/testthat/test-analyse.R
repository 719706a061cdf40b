test_that("words that look like numbers or missing values stay text", {
  run <- example_run()
  file <- file.path(run$path, "stimuli.csv")
  stimuli <- read_text_table(file)
  words <- c("None", "null", "NA", "nan", "T", "007")
  stimuli$item[1:6] <- stimuli$text[1:6] <- words
  readr::write_csv(stimuli, file)
  expect_identical(
    as.list(read_run(run$path)$stimuli[1:6, c("item", "text")]),
    list(item = words, text = words)
  )
  expect_type(run$trials$outcome, "integer")
  expect_equal(levels(run$trials$animacy), c("AA", "IA", "AI", "II"))
})

test_that("a folder that is no run, or a newer one, is refused", {
  expect_error(read_run(tempdir()), "not a run folder")
  file <- file.path(example_run()$path, "manifest.json")
  writeLines(sub('"format_version": 1', '"format_version": 99', readLines(file)), file)
  expect_error(read_run(dirname(file)), "newer psylm")
})

# The coefficient tables and the contrasts that a run's script prints.
reproduced <- function(folder) {
  script <- readLines(file.path(folder, "reproduce.R"))
  testthat::expect_false(any(grepl("psylm::|library\\(psylm", script)))
  found <- list()
  keep <- function(x) found[[length(found) + 1]] <<- x
  session <- list2env(list(cat = list, print = keep), parent = globalenv())
  withr::local_options(emmeans = NULL)
  withr::with_dir(folder, with_notes(eval(parse(text = script), session)))
  list(
    errors = unlist(lapply(Filter(is.matrix, found), \(x) unname(x[, 2]))),
    pairs = stack_rows(lapply(Filter(isS4, found), \(x) plain_frame(summary(x))))
  )
}

test_that("each kind of run has a script that gives its fits without psylm", {
  for (kind in setdiff(names(design_runs), c("human trials", "between items"))) {
    analysis <- analysed(kind)
    folder <- withr::local_tempdir()
    write_reproduction(analysis, folder)
    found <- reproduced(folder)
    ours <- function(ending) {
      stack_rows(analysis$tables[endsWith(names(analysis$tables), ending)])
    }
    coefficients <- ours("coefficients")
    plain <- coefficients$method != "bglmer" # Those are in the prior's own coding.
    expect_equal(found$errors[plain], coefficients$std.error[plain], tolerance = 1e-3)
    pairs <- ours("fit_contrasts")
    pairs <- pairs[pairs$within == "" & !is.na(pairs$p.value), ]
    if (kind != "prompts") {
      expect_equal(found$pairs$p.value, pairs$p.value, tolerance = 1e-3)
    }
  }
})

test_that("the prose has the tables' numbers", {
  analysis <- example_analysis()
  tables <- analysis$tables
  results <- describe_results(analysis)[1]
  expect_match(
    results,
    sprintf(") = %.2f, p", tables$effects$statistic[1]),
    fixed = TRUE
  )
  expect_match(results, sprintf("%.1f%% of 384", 100 * tables$overall_rates$rate[1]))
  expect_match(describe_methods(analysis), "our reading of it", all = FALSE)
})

test_that("the sensitivity table marks the conclusions that change", {
  table <- example_analysis()$tables$sensitivity
  own <- table[
    table$model == "distilbert/distilgpt2" & table$term == "overall preference",
  ]
  expect_equal(own$main, c(TRUE, rep(FALSE, 5)))
  expect_equal(own$survives, own$rate < 0.5)
  expect_false(all(own$survives))
})

test_that("every figure is a ggplot, from a run as from its analysis", {
  for (plot in from_topics("figures", example_analysis())) {
    expect_s3_class(plot(example_analysis()), "ggplot")
  }
  expect_equal(plot_choices(example_run())$data, plot_choices(example_analysis())$data)
})

test_that("any data frame gets a report, with checkpoints and many models", {
  data <- do.call(
    rbind,
    lapply(1:3, \(i) cbind(simulated(seed = i), lm = paste0("m@step", 10^i)))
  )
  out <- withr::local_tempdir()
  run <- as_run(data, "cond", model = "lm")
  expect_equal(nrow(analyse_run(run, out)$tables$model_contrasts), 3)
  expect_true(file.exists(file.path(out, "figures", "checkpoints.png")))
  expect_equal(unique(plot_checkpoints(run)$data$step), 10^(1:3))
  taken <- file.path(withr::local_tempdir(), "run")
  dir.create(taken)
  writeLines("mine", file.path(taken, "report.html"))
  file.remove(file.path(out, "analysis.json"))
  expect_message(move_in(out, taken), "report.html may hold changes of yours")
  expect_equal(readLines(Sys.glob(paste0(taken, ".aside/*/report.html"))), "mine")
  expect_match(readLines(file.path(taken, "report.html"), 1), "DOCTYPE")
})

test_that("power grows with the design, and is the false-positive rate at no effect", {
  run <- as_run(simulated(c(0, 0.6, 0, 0)), "cond", "verb")
  power <- simulate_power(
    run,
    clusters = c(3, 30),
    items = 3,
    response = "difference",
    simulations = 12
  )
  expect_gt(diff(power$power), 0.4)
  expect_s3_class(plot_power(power), "ggplot")
  null <- simulate_power(
    run,
    clusters = 12,
    items = 3,
    effect_scale = 0,
    simulations = 40
  )
  expect_lte(null$power, 0.15)
})

test_that("the tables of tokens, prompts and published figures equal plain counts", {
  analysis <- example_analysis()
  tables <- analysis$tables
  tokens <- subset(analysis$tokens, model == model[1] & grepl("[[:alnum:]]", token))
  pieces <- table(paste(tokens$stimulus, tokens$word_position))
  expect_equal(sum(tables$tokenization$split_words[1:4]), sum(pieces > 1))
  rates <- c(tables$human_rates$mean, tables$prompt_rates$rate)
  source <- factor(rep(1:3, each = 4))
  expect_equal(tables$prompt_anova$p.value, anova(lm(rates ~ source))[1, 5])
  expect_equal(
    tables$prompt_post_hoc$p.value,
    unname(TukeyHSD(aov(rates ~ source))$source[1:2, 4])
  )
  expect_equal(tables$prompt_human_comparison$rmse[1], sqrt(mean((rates[1:4] - 0.5)^2)))
  ours <- subset(tables$published, source == "this run" & statistic == "rmse")
  expect_equal(as.numeric(ours$value), round(tables$human_comparison$rmse, 2))
  expect_equal(sum(tables$corpus[c("n_option", "n_other")]), 107)
})

test_that("on macOS nothing is forked, and a PDF needs no cairo", {
  local_mocked_bindings(system_name = \() "Darwin")
  local_mocked_bindings(cairo_pdf = \(...) stop("no XQuartz"), .package = "grDevices")
  expect_equal(unique(map_parallel(1:2, \(x) Sys.getpid())), list(Sys.getpid()))
  expect_match(draw_test(), "drawn")
})
