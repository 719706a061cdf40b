test_that("models with the same result share a clause, and opposite signs do not", {
  claims <- function(estimates, p) {
    table <- data.frame(
      model = paste0("m", seq_along(p)),
      estimate = estimates,
      conf.low = estimates - 0.5,
      conf.high = estimates + 0.5,
      p.value = p,
      scale = "bits"
    )
    claim_rows(table, exact_list(list()), "surprisal", "effect of gap")
  }
  expect_equal(
    answer_claim(claims(c(1, 2, -3, 0.2), c(0.01, 0.01, 0.01, 0.6)), "it"),
    paste(
      "It was reliable for m1 and m2 (1.00 to 2.00 bits), reliable for m3",
      "(-3.00 bits), and not reliable for m4."
    )
  )
  twelve <- claims(1:12, rep(0.01, 12))
  expect_match(
    answer_claim(twelve, "it"),
    "reliable for all 12 models (1.00 to 12",
    fixed = TRUE
  )
})

test_that("a model keeps its colour and symbol, whoever else is in the figure", {
  design <- exact_list(list(all_models = paste0("org/m", 1:12)))
  every <- series_looks(paste0("m", 1:12), design)
  some <- series_looks(c("people", "m9", "m2"), design)
  for (look in c("colours", "shapes")) {
    expect_equal(some[[look]][c("m2", "m9")], every[[look]][c("m2", "m9")])
    expect_equal(anyDuplicated(c(every[[look]], some[[look]]["people"])), 0)
  }
  bert <- function(plot) {
    scale <- plot$scales$get_scales("shape")
    scale$palette(2)[["bert-base-uncased"]]
  }
  analysis <- example_analysis()
  expect_equal(bert(plot_human_comparison(analysis)), bert(plot_differences(analysis)))
})

test_that("bars on two conditions of the same items are those of their difference", {
  withr::local_seed(1)
  rows <- expand.grid(item = 1:20, cell = c("a", "b"))
  rows$y <- 10 * rows$item + stats::rnorm(40)
  means <- within_item_means(
    rows,
    "cell",
    "cell",
    "item",
    "y",
    response_scale("surprisal", rows$y)
  )
  paired <- stats::t.test(rows$y[1:20] - rows$y[21:40])$conf.int
  expect_equal(means$within.high - means$within.low, rep(diff(paired) / sqrt(2), 2))
  plot <- plot_regions(example_analysis())
  expect_equal(plot$data$conf.low, example_analysis()$tables$region_means$within.low)
})

test_that("an interval has one precision, and a coefficient its words", {
  table <- data.frame(
    term = "orderactive first",
    rate = 0.02,
    conf.low = 0.0001,
    conf.high = 0.05
  )
  design <- exact_list(list(choice = list(option = "passive", over = "active")))
  expect_equal(
    unlist(display_table(with_spoken_terms(table, design))$cells, use.names = FALSE),
    c("order (active first)", "2.0%", "[0.01%, 5.00%]")
  )
})

test_that("an interval is in its estimate's unit, though a rate stands beside it", {
  table <- data.frame(rate = 0.5, estimate = 16.4, conf.low = 7.7, conf.high = 25)
  expect_equal(
    unlist(display_table(table)$cells, use.names = FALSE),
    c("50.0%", "16.40", "[7.70, 25.00]")
  )
})

test_that("references become BibTeX, whatever their style", {
  entries <- bibtex(c(
    "van Dyke, J. A., Li, Y., & Ng, A. (2006). Why? A 5% test. Cognition, 55(2), 1-9.",
    "My notes } on this"
  ))
  expect_contains(
    trimws(entries),
    c(
      "@article{vandyke2006,",
      "author = {van Dyke, J. A. and Li, Y. and Ng, A.},",
      "title = {{Why? A 5\\% test}},",
      "pages = {1-9},",
      "note = {My notes \\textbraceright{} on this},"
    )
  )
})
