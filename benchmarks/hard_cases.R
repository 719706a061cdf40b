# Error rates on the designs where the textbook analyses are known to fail.
#
#   ./run exec Rscript benchmarks/hard_cases.R [RUNS]
#
# Reading times are slow to fit, and get a quarter as many runs.
library(psylm)

runs <- c(as.integer(commandArgs(trailingOnly = TRUE)), 1000)[1]

noise <- function(..., sd = 1) {
  group <- interaction(..., drop = TRUE)
  rnorm(nlevels(group), sd = sd)[group]
}

log_odds_for <- function(rates, sd) {
  spread <- qnorm(ppoints(2000), sd = sd)
  vapply(rates, \(r) uniroot(\(x) mean(plogis(x + spread)) - r, c(-40, 40))$root, 0)
}

verbs_and_items <- function(...) {
  rows <- expand.grid(..., set = 1:4, verb = 1:24)
  rows$item <- rows$verb * 4 + rows$set
  rows
}

is_reliable <- function(rows, factors, clusters, term = 1, ...) {
  tests <- test_design(rows, factors, clusters, "y", pairs = FALSE, fit = FALSE, ...)
  tests$effects$verdict[term] == "reliable"
}

# Four conditions at these rates, in four items of each of 24 verbs.
conditions <- function(rates, item_sd = 1, slope_sd = 0) {
  odds <- log_odds_for(rep_len(rates, 4), sqrt(item_sd^2 + 0.25 + slope_sd^2))
  function() {
    rows <- verbs_and_items(A = letters[1:4])
    random <- noise(rows$item, sd = item_sd) +
      noise(rows$verb, sd = 0.5) +
      noise(rows$verb, rows$A, sd = slope_sd)
    rows$y <- rbinom(384, 1, plogis(odds[rows$A] + random))
    is_reliable(rows, "A", "verb")
  }
}

additive_odds <- function() {
  rows <- verbs_and_items(A = 0:1, B = 0:1)
  odds <- -1 + 3.5 * (rows$A + rows$B) + noise(rows$item) + noise(rows$verb, sd = 0.5)
  rows$y <- rbinom(384, 1, plogis(odds))
  is_reliable(rows, c("A", "B"), "verb", term = 3)
}

# Items differ widely in one effect, and that is not the one with a true mean.
two_by_two <- function(interaction, interaction_sd = 0) {
  function() {
    rows <- expand.grid(A = c(-0.5, 0.5), B = c(-0.5, 0.5), item = 1:32)
    both <- interaction + noise(rows$item, sd = interaction_sd)
    rows$y <- noise(rows$item, sd = 2) +
      rows$A * (noise(rows$item, sd = 5) + both * rows$B) +
      rnorm(128)
    is_reliable(rows, c("A", "B"), character(), term = 3)
  }
}

rate_is_covered <- function(sd) {
  odds <- log_odds_for(0.9, sd)
  function() {
    rows <- expand.grid(set = 1:10, verb = 1:7)
    rows$outcome <- rbinom(70, 1, plogis(odds + noise(rows$verb, sd = sd)))
    rate <- summarise_rates(rows, clusters = "verb")
    rate$conf.low <= 0.9 && 0.9 <= rate$conf.high
  }
}

crossed_models <- function() {
  rows <- expand.grid(model = c("a", "b"), verb = 1:7, noun = 1:10)
  rows$item <- paste(rows$verb, rows$noun)
  own <- noise(rows$verb, rows$model, sd = 0.7) + noise(rows$noun, rows$model, sd = 0.7)
  rows$outcome <- rbinom(140, 1, plogis(0.8 + noise(rows$item) + own))
  compare_models(as_run(rows, clusters = c("verb", "noun")))$verdict == "reliable"
}

people_with_slopes <- function() {
  rows <- expand.grid(item = 1:24, participant = 1:40)
  rows$A <- (rows$item + rows$participant) %% 2 - 0.5
  rows$y <- noise(rows$participant, sd = 0.6) +
    noise(rows$item, sd = 0.5) +
    rows$A * (noise(rows$participant, sd = 0.5) + noise(rows$item, sd = 0.5)) +
    rnorm(960)
  is_reliable(rows, "A", "participant")
}

readers_with_slopes <- function() {
  words <- data.frame(expand.grid(position = 1:10, item = 1:8), word_id = 1:80)
  words$word <- strrep(sample(letters, 80, TRUE), sample(2:7, 80, TRUE))
  words <- cbind(words, model = "model", surprisal = rgamma(80, 3, 0.5))
  rows <- merge(words[1:4], data.frame(participant = 1:12))
  own <- noise(rows$participant, sd = 0.015) * (words$surprisal[rows$word_id] - 6)
  rows$response <- exp(
    5.7 + own + noise(rows$participant, sd = 0.2) + rnorm(960, sd = 0.15)
  )
  settings <- list(spillover = 1, log = TRUE, corrected = FALSE)
  design <- psylm:::as_design(list(kind = "reading times", reading_times = settings))
  run <- psylm:::new_run(list(words = words, reading_times = rows), design)
  psylm:::reading_tests(run)$reading_gain$verdict == "reliable"
}

cases <- list(
  "Power: 99.9% in one condition against 88% in three" = conditions(c(
    0.999,
    0.88,
    0.88,
    0.88
  )),
  "Power: a within-item interaction beside a variable main effect" = two_by_two(1.5),
  "False positives: items differ in that interaction" = two_by_two(0, 4),
  "False positives: verbs differ in their effects" = conditions(0.7, slope_sd = 1),
  "False positives: a 97% rate, with an item SD of 3" = conditions(0.97, item_sd = 3),
  "False positives: an interaction in rates that log odds do not have" = additive_odds,
  "False positives: two models on crossed verbs and nouns" = crossed_models,
  "False positives: people and items differ in their effects" = people_with_slopes,
  "False positives: readers differ in their slopes" = readers_with_slopes,
  "Coverage: a 90% rate in 7 clusters with an SD of 3" = rate_is_covered(3),
  "Coverage: the same with an SD of 6" = rate_is_covered(6)
)

cat("| Case | Runs | Result |\n|---|--:|--:|\n")
for (name in names(cases)) {
  n <- if (identical(cases[[name]], readers_with_slopes)) runs %/% 4 else runs
  results <- parallel::mclapply(seq_len(n), function(run) {
    set.seed(run)
    cases[[name]]()
  })
  cat(sprintf("| %s | %d | %.1f%% |\n", name, n, 100 * mean(vapply(results, c, NA))))
}
