# What a model's answers in both orders show: position bias, and agreement.

# With both orders, a preference for an option and one for a position come apart.
position_bias <- function(rows, design) {
  clusters <- grouping_columns(design)
  rows <- with_distinct_items(rows, design)
  option_first <- as.integer(rows$order) == 1
  pair <- group_ids(rows, intersect(c("item", design$factors, "repeat"), names(rows)))
  answered <- !is.na(rows$outcome) & rows$tie %in% 0
  # One order's answers alone would bring the confound back.
  paired <- stats::ave(answered, pair, FUN = \(x) all(x) && length(x) == 2)
  counts <- data.frame(n = sum(answered), n_missing = sum(!answered))
  if (!any(paired)) {
    return(cbind(counts, pattern = "no item answered in both orders"))
  }
  rows$.first <- as.integer(rows$outcome == option_first)
  both <- rows[paired, ]
  preference <- summarise_rates(both, clusters = clusters)
  position <- summarise_rates(both, clusters = clusters, response = ".first")
  consistency <- mean(tapply(both$outcome, pair[paired], \(x) x[1] == x[2]))
  cbind(
    counts,
    preference[c("rate", "conf.low", "conf.high")],
    first_rate = position$rate,
    first.p.value = position$p.value,
    consistency = consistency,
    option_first_rate = mean(rows$outcome[answered & option_first]),
    pattern = position_pattern(position)
  )
}

position_pattern <- function(position) {
  place <- if (position$rate > 0.5) "first" else "second"
  if (position$rate %in% 0:1) {
    glue("pure position bias (always the {place})")
  } else if (is.na(position$p.value)) {
    "a position bias that could not be tested"
  } else if (is_significant(position$p.value)) {
    glue("a reliable bias to the {place} position")
  } else {
    "no reliable position bias"
  }
}

method_agreement <- function(prompts, trials, design) {
  trials <- trials[trials$model %in% prompts$model[1], ]
  if (!NROW(trials)) {
    return(NULL)
  }
  keys <- c(design$by, "item", design$factors)
  at <- match_rows(prompts, trials, keys)
  prompts$.by_surprisal <- trials$outcome[at]
  prompts$.agree <- as.integer(prompts$outcome == prompts$.by_surprisal)
  known <- !is.na(prompts$.agree)
  if (!any(known)) {
    return(NULL)
  }
  agreement <- summarise_rates(
    with_distinct_items(prompts, design),
    clusters = grouping_columns(design),
    response = ".agree"
  )
  rates <- colMeans(prompts[known, c("outcome", ".by_surprisal")])
  expected <- prod(rates) + prod(1 - rates)
  # The mean over both orders cancels a constant pull towards one position.
  leaning <- tapply(prompts$difference[known], at[known], mean)
  cbind(
    agreement[c("n", "rate", "conf.low", "conf.high")],
    kappa = if (expected < 1) {
      (agreement$rate - expected) / (1 - expected)
    } else {
      NA_real_
    },
    r = if (anyNA(leaning)) {
      NA_real_
    } else {
      correlation(as.vector(leaning), trials$difference[as.integer(names(leaning))])$r
    }
  )
}

# A paragraph for each model and wording that has the table `needed`, from
# `describe(a name for both, their tables without the prefix, the design)`.
for_each_wording <- function(analysis, prefix, needed, describe) {
  for_each_model(analysis, paste0(prefix, needed), function(name, tables, design) {
    tables <- part_tables(tables, prefix)
    keys <- intersect("prompt_name", names(tables[[needed]]))
    unlist(lapply(split_rows(tables[[needed]], keys), function(rows) {
      label <- if (length(keys)) glue("{name} ({rows$prompt_name[1]})") else name
      describe(label, part_tables(tables, part = rows[1, keys, drop = FALSE]), design)
    }))
  })
}

describe_rmse_to_people <- function(table) {
  table <- table[table$level == "conditions" & !is.na(table$rmse), ]
  if (NROW(table)) {
    glue(
      "Against people's rates in {counted(table$n, 'condition')}, its RMSE was
      {number(table$rmse, 3)}, and that of a flat line at their mean
      {number(table$baseline_rmse, 3)}."
    )
  }
}
