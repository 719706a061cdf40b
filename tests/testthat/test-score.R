skip_without_python <- function() {
  testthat::skip_if_not_installed("reticulate")
  testthat::skip_if(Sys.getenv("RETICULATE_PYTHON") == "", "no Python is chosen")
}

test_that("scores join the data, which is left as it was", {
  skip_without_python()
  data <- data.frame(
    id = c(8L, NA),
    flag = c(NA, TRUE),
    day = as.Date("2020-01-01"),
    before = c(NA, "Then"),
    sentence = factor(c("NA", "Cats sleep."))
  )
  model <- load_model("distilbert/distilgpt2")
  scores <- score(data, model, text = sentence, context = "before", cache = FALSE)
  expect_identical(scores[names(data)], data)
  expect_identical(scores$n_tokens, 1:2 * 2L - 1L)
  alone <- score(data.frame(text = "NA"), model, cache = FALSE)
  expect_equal(alone$surprisal, scores$surprisal[1], tolerance = 1e-4)
  expect_identical(
    score(data[1, ], model, text = sentence, bos = FALSE, cache = FALSE)$surprisal,
    NA_real_
  )

  column <- "sentence"
  words <- score(
    data,
    model,
    text = column,
    context = before,
    level = "word",
    cache = FALSE
  )
  expect_identical(words$word, c("NA", "Cats", "sleep."))
  expect_equal(sum(words$surprisal), sum(scores$surprisal), tolerance = 1e-4)
  expect_s3_class(plot_words(words), "ggplot")
  regions <- score(data, model, regions = c(before, sentence), cache = FALSE)
  expect_identical(regions$n_tokens[1], 0L)

  expect_error(score(data, model, text = sentense), 'Did you mean "sentence"')
  expect_error(score(data, model, text = sentence, target = before), "row 1")
  expect_false("rpy2" %in% names(reticulate::import("sys")$modules))
})

test_that("the arguments are those of the Python function", {
  skip_without_python()
  python_module()
  code <- reticulate::import("inspect")$unwrap(
    reticulate::import("psylm")$score
  )$`__code__`
  theirs <- unlist(code$co_varnames)[seq_len(code$co_argcount + code$co_kwonlyargcount)]
  expect_setequal(names(formals(score))[-1], theirs[-1])
})
