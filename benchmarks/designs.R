# Designs drawn at random, and experiments simulated from them, for calibration.R.

pick <- function(...) {
  choices <- c(...)
  choices[sample.int(length(choices), 1)]
}

# `family` is "binary", "continuous" or "ordinal". `grouping` is "items", "clusters",
# "crossed" or "participants". SDs are in residual SDs, or in log odds.
draw_design <- function(family, grouping) {
  repeat {
    levels <- c(pick(2, 2, 3, 4), sample(c(2, 2, 2, 3), pick(0, 0, 1, 1, 2)))
    within <- runif(length(levels)) < 0.7
    items <- round(exp(runif(1, log(6), log(100))))
    # Crossed designs are slow to fit, so they get at most 300 texts.
    is_quick <- grouping %in%
      c("items", "clusters") ||
      items * prod(levels[within]) <= 300
    if (items >= 3 * prod(levels[!within]) && prod(levels) <= 16 && is_quick) break
  }
  names(levels) <- names(within) <- LETTERS[seq_along(levels)]
  design <- list(
    family = family,
    grouping = grouping,
    levels = levels,
    within = within,
    items = items,
    unbalanced = runif(1) < 0.5,
    covariate = runif(1) < 0.25,
    rate = pick(0.5, 0.7, 0.85, 0.95, 0.99, 0.1),
    intercept_sd = pick(0.3, 1, 1, 3),
    slope_sd = pick(0, 0.3, 0.7),
    term = names(levels)[c(TRUE, seq_along(levels)[-1] == 2 & runif(1) < 0.4)]
  )
  design$layout <- draw_layout(design)
  design$clusters <- intersect(c("verb", "noun", "participant"), names(design$layout))
  design
}

draw_layout <- function(design) {
  n <- design$items
  grid <- function(chosen) {
    levels <- lapply(design$levels[chosen], \(k) factor(letters[seq_len(k)]))
    if (any(chosen)) expand.grid(levels) else data.frame(row.names = 1)
  }
  # Each group gets `least` items, and the rest go round in turn or fall unevenly.
  deal <- function(groups, least) {
    dealt <- rep_len(seq_len(groups), n)
    rest <- seq_len(n) > groups * least
    if (design$unbalanced) {
      dealt[rest] <- sample.int(groups, sum(rest), TRUE, rexp(groups) + 0.2)
    }
    dealt
  }
  between <- grid(!design$within)
  items <- cbind(
    item = seq_len(n),
    between[sort(deal(nrow(between), 3)), , drop = FALSE]
  )
  if (design$grouping %in% c("clusters", "crossed")) {
    items$verb <- deal(max(5, round(n / pick(2, 4, 8))), 1)
  }
  if (design$grouping == "crossed") {
    items$noun <- sample(deal(max(5, round(n / pick(3, 6, 10))), 1))
  }
  cells <- grid(design$within)
  rows <- merge(items, cbind(cells, cell = seq_len(nrow(cells))))
  if (design$grouping == "participants") {
    rows <- merge(
      rows,
      data.frame(participant = seq_len(if (n > 25) 12 else pick(12, 24, 36)))
    )
    rows <- rows[(rows$item + rows$participant) %% nrow(cells) + 1 == rows$cell, ]
  }
  lost <- design$unbalanced * any(design$within) * pick(0.05, 0.2)
  rows[runif(nrow(rows)) >= lost * (1 + (rows$A == "a")) / 1.5, ]
}

# The tested term's pattern: level a against the rest, for each of its factors.
term_pattern <- function(design, rows, term = design$term) {
  Reduce(`*`, lapply(term, \(name) (rows[[name]] == "a") - 1 / design$levels[[name]]))
}

# The latent mean of each row. Other factors have effects of their own, and so does A
# where its interaction is tested.
latent_means <- function(design, rows, effect) {
  others <- setdiff(names(design$levels), if (length(design$term) == 1) "A")
  main <- lapply(others, \(name) 0.6 * term_pattern(design, rows, name))
  effect * term_pattern(design, rows) + Reduce(`+`, main, 0)
}

# Each grouping has an intercept, a slope for each factor, and an effect in each cell.
random_groups <- function(design) {
  factors <- names(design$levels)
  groups <- lapply(c("item", design$clusters), function(unit) {
    effects <- unique(c(as.list(factors), list(factors)))
    scale <- if (unit == "item") 1 else 0.6
    c(
      list(list(columns = unit, sd = design$intercept_sd * scale)),
      lapply(effects, \(x) list(columns = c(unit, x), sd = design$slope_sd / sqrt(2)))
    )
  })
  unlist(groups, recursive = FALSE)
}

latent_sd <- function(design) sqrt(sum(sapply(random_groups(design), `[[`, "sd")^2))

# The expected response at latent values, over all random effects.
expected_response <- function(design, latent) {
  if (design$family == "continuous") {
    return(latent)
  }
  spread <- sqrt(latent_sd(design)^2 + 0.25 * design$covariate)
  noise <- qnorm(ppoints(400), sd = spread)
  above <- \(cut) rowMeans(plogis(outer(latent - cut, noise, `+`)))
  Reduce(`+`, lapply(thresholds(design), above))
}

thresholds <- function(design) {
  stretch <- sqrt(1 + 0.35 * latent_sd(design)^2)
  if (design$family == "binary") {
    -qlogis(design$rate) * stretch
  } else {
    (seq(-2, 2, length.out = 6) - 0.6 * qlogis(design$rate)) * stretch
  }
}

simulate_experiment <- function(design, effect) {
  rows <- design$layout
  latent <- latent_means(design, rows, effect)
  for (group in random_groups(design)) {
    id <- interaction(rows[group$columns], drop = TRUE)
    latent <- latent + rnorm(nlevels(id), sd = group$sd)[id]
  }
  if (design$covariate) {
    # A property of each text. For continuous scores it is confounded with A.
    text <- interaction(rows[c("item", names(design$levels))], drop = TRUE)
    rows$x <- rnorm(nlevels(text))[text] +
      0.7 * (design$family == "continuous") * (rows$A == "a")
    latent <- latent + 0.5 * rows$x
  }
  rows$y <- if (design$family == "continuous") {
    latent + rnorm(nrow(rows))
  } else {
    findInterval(latent + rlogis(nrow(rows)), thresholds(design))
  }
  rows
}

# The true difference between the first two levels of A, over the other factors.
true_difference <- function(design, effect) {
  cells <- expand.grid(lapply(design$levels, \(k) letters[seq_len(k)]))
  means <- tapply(
    expected_response(design, latent_means(design, cells, effect)),
    cells$A,
    mean
  )
  unname(means[1] - means[2]) * if (design$family == "binary") 100 else 1
}

# The true mean over the cells, at the experiment's mean of the covariate.
true_mean <- function(design, effect, rows) {
  cells <- expand.grid(lapply(design$levels, \(k) letters[seq_len(k)]))
  shift <- if (design$covariate) 0.5 * mean(rows$x) else 0
  latent <- latent_means(design, cells, effect) + shift
  mean(expected_response(design, latent)) * if (design$family == "binary") 100 else 1
}
