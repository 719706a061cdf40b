# How often compare_predictors() finds a difference that is not there, and how often it
# finds one that is. Usage: Rscript benchmarks/predictors.R [RUNS [CASE]]
library(psylm)
runs <- as.integer(c(commandArgs(TRUE), 1000)[1])

# Words in texts. Neighbouring words resemble each other, texts differ in how much
# surprisal matters, and times are skewed.
words <- function(texts, size) {
  text <- rep(seq_len(texts), pmax(rpois(texts, size), 3))
  n <- length(text)
  drifting <- function() as.vector(stats::filter(rnorm(n), 0.3, "recursive"))
  truth <- rgamma(n, 2)
  data.frame(
    text,
    length = rpois(n, 4),
    time = (0.25 + rnorm(texts, sd = 0.05)[text]) *
      truth +
      rnorm(texts, sd = 0.3)[text] +
      drifting() +
      rexp(n),
    noise = drifting(),
    lag = drifting(),
    lag2 = drifting(),
    a = truth + rnorm(n),
    b = truth + rnorm(n)
  )
}

one_run <- function(seed, texts, size, group, baseline) {
  set.seed(seed)
  rows <- words(texts, size)
  added <- list(noise = ~noise, three = ~ noise + lag + lag2, a = ~a)
  gains <- compare_predictors(rows, baseline, added, group)
  pair <- function(names) compare_predictors(rows, baseline, names, group, pairs = TRUE)
  c(
    `one of noise` = gains$p.value[1],
    `three of noise` = gains$p.value[2],
    `two equal models` = pair(c("a", "b"))$p.value,
    `two of noise` = pair(c("noise", "lag"))$p.value,
    `a real predictor` = gains$p.value[3]
  ) <
    0.05
}

cases <- list(
  `200 sentences of 10 words` = list(200, 10, "text", time ~ length),
  `12 texts of 170 words` = list(12, 170, "text", time ~ length),
  `5 texts of 1,000 words` = list(5, 1000, "text", time ~ length),
  `2,000 words without groups` = list(12, 170, NULL, time ~ length),
  `30 texts, mixed baseline` = list(30, 30, "text", time ~ length + (1 | text))
)
for (name in grep(c(commandArgs(TRUE)[-1], "")[1], names(cases), value = TRUE)) {
  count <- if (grepl("mixed", name)) runs %/% 5 else runs # Its fits are slow.
  found <- parallel::mclapply(seq_len(count), \(seed) {
    do.call(one_run, c(seed, cases[[name]]))
  })
  cat("\n", name, ", percent of ", count, " runs with p < .05\n", sep = "")
  print(round(100 * colMeans(do.call(rbind, found)), 1))
}
