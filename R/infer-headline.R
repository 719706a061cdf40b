# What a topic gives the first screen: sentences, rows of the table of claims, a figure.

# `answer` has the most telling sentence first. `figure` names one of the topic's, and
# `caption` is its caption there. A figure `leads` if it shows what the study adds to
# the models' scores, such as people or a task. Of several, the first topic's is taken.
headline <- function(answer, claims, figure = NULL, caption = NULL, leads = FALSE) {
  exact_list(list(
    answer = as.character(unlist(answer)),
    claims = claims,
    figure = figure,
    caption = caption,
    leads = leads
  ))
}

# Rows of the table of claims, from a table with estimates. `keys` are the columns that
# name a part of the study, and `...` replaces columns of the result.
claim_rows <- function(table, design, response, claim, keys = NULL, ...) {
  if (!NROW(table)) {
    return(NULL)
  }
  keys <- varied_columns(table, intersect(keys, names(table)))
  tested <- ifelse(is_significant(table$p.value), "reliable", "no evidence")
  verdict <- table[["verdict"]] %||% replace(tested, is.na(table$p.value), "not tested")
  small <- verdict == "reliable" & (table[["small"]] %||% NA) %in% TRUE
  columns <- list(
    model = model_names(table[["model"]] %||% "people", design),
    response = response,
    part = if (length(keys)) claim_parts(table, keys) else "",
    claim = claim,
    contrast = "",
    estimate = table[["estimate"]],
    conf.low = table[["conf.low"]],
    conf.high = table[["conf.high"]],
    scale = table[["scale"]],
    null = table[["null"]] %||% 0,
    p.value = table$p.value,
    adjust = table[["adjust"]] %||% "none",
    verdict = verdict,
    finding = paste0(verdict_words[verdict], ifelse(small, " but small", "")),
    scoring = table[["scoring_holds"]] %||% ""
  )
  do.call(vctrs::data_frame, replace(columns, ...names(), list(...)))
}

claim_parts <- function(table, keys) {
  if ("prompt_name" %in% keys) {
    table$wording <- in_quotes(table$prompt_name)
    keys[keys == "prompt_name"] <- "wording"
  }
  labels <- part_labels(table, keys)
  gsub(
    "region critical",
    "critical region",
    sub("region spillover", "spillover", labels)
  )
}

correlation_rows <- function(table, design, response, claim, keys = NULL) {
  if (!all(is.na(table[["r"]]))) {
    known <- !is.na(table$r)
    claim_rows(
      table,
      design,
      response,
      claim,
      keys,
      estimate = table$r,
      conf.low = table$r.low,
      conf.high = table$r.high,
      scale = "r"
    )[known, ]
  }
}

# The effects and planned contrasts among `tables`, which have no prefix. The highest
# interaction is what a factorial design tests, so it comes first, and then the plans.
effect_rows <- function(tables, design, response, keys = NULL) {
  effects <- tables$effects
  rows <- if (NROW(effects)) {
    sizes <- c(
      "estimate",
      "conf.low",
      "conf.high",
      "largest",
      "largest.low",
      "largest.high"
    )
    effects[setdiff(sizes, names(effects))] <- NA_real_
    terms <- strsplit(effects$term, ":", fixed = TRUE)
    names <- vapply(terms, \(x) and_list(spoken(x)), "")
    largest <- is.na(effects$estimate) & !is.na(effects$largest)
    either <- function(own, other) ifelse(largest, effects[[other]], effects[[own]])
    contrast <- contrast_words(effects$contrast)
    claim_rows(
      effects,
      design,
      response,
      paste(ifelse(lengths(terms) > 1, "interaction of", "effect of"), names),
      keys,
      contrast = ifelse(largest, paste("largest:", contrast), contrast),
      estimate = either("estimate", "largest"),
      conf.low = either("conf.low", "largest.low"),
      conf.high = either("conf.high", "largest.high")
    )[order(-lengths(terms)), ]
  }
  planned <- tables$planned
  top <- rows$claim == rows$claim[1]
  planned <- claim_rows(planned, design, response, planned$contrast, keys)
  stack_rows(list(rows[top, ], planned, rows[!top, ]))
}

# The overall rate against chance.
rate_rows <- function(bias, design, response, keys = NULL) {
  rows <- claim_rows(bias, design, response, "overall rate", keys)
  if (!is.null(rows)) {
    above <- rows$estimate > rows$null
    side <- if (is_choice(design)) {
      paste("prefers", ifelse(above, design$choice$option, design$choice$over))
    } else {
      paste(ifelse(above, "above", "below"), "chance")
    }
    none <- if (is_choice(design)) {
      "no reliable preference"
    } else {
      "not reliably off chance"
    }
    rows$finding <- ifelse(rows$verdict == "reliable", side, none)
    rows$finding[rows$verdict == "not tested"] <- "not tested"
  }
  rows
}
