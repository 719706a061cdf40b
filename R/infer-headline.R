# What a topic gives the first screen: sentences, rows of the table of claims, a figure.

# `answer` has the most telling sentence first. `figure` names one of the topic's, and
# `caption` is its caption there. A figure that `compares` the models' scores with
# something else, such as people, leads before one that does not.
headline <- function(answer, claims, figure = NULL, caption = NULL, compares = FALSE) {
  exact_list(list(
    answer = as.character(unlist(answer)),
    claims = claims,
    figure = figure,
    caption = caption,
    compares = compares
  ))
}

verdict_words <- c(
  "reliable" = "reliable",
  "no evidence" = "not reliable",
  "no effect" = "absent or small",
  "not enough data" = "inconclusive",
  "depends on scale" = "possibly due to a ceiling or a floor",
  "identical" = "exactly zero",
  "not tested" = "not tested"
)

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
    verdict = verdict,
    finding = paste0(verdict_words[verdict], ifelse(small, " but small", "")),
    scoring = table[["scoring_holds"]] %||% ""
  )
  do.call(vctrs::data_frame, replace(columns, ...names(), list(...)))
}

claim_parts <- function(table, keys) {
  labels <- gsub("prompt name ", "wording ", part_labels(table, keys), fixed = TRUE)
  gsub("region critical", "critical region", sub("region spillover", "spillover", labels))
}

correlation_claims <- function(table, design, response, claim, keys = NULL) {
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
effect_claims <- function(tables, design, response, keys = NULL) {
  effects <- tables$effects
  rows <- if (NROW(effects)) {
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
rate_claims <- function(bias, design, response, keys = NULL) {
  rows <- claim_rows(bias, design, response, "overall", keys)
  if (!is.null(rows)) {
    above <- rows$estimate > rows$null
    side <- if (is_choice(design)) {
      paste("prefers", ifelse(above, design$choice$option, design$choice$over))
    } else {
      paste(ifelse(above, "above", "below"), "chance")
    }
    none <- if (is_choice(design)) "no reliable preference" else "not reliably off chance"
    rows$finding <- ifelse(rows$verdict == "reliable", side, none)
    rows$finding[rows$verdict == "not tested"] <- "not tested"
  }
  rows
}

max_named_models <- 3

# "a and b", "all 12 models", "9 of the 12 models"
some_models <- function(models, all) {
  models <- unique(as.character(models))
  n <- length(unique(all))
  if (length(models) == n && n > 2) {
    glue("all {n} models")
  } else if (length(models) > max_named_models) {
    glue("{length(models)} of the {n} models")
  } else {
    and_list(models)
  }
}

# "2.31 bits", or "2.31 to 6.95 bits", with the digits that the table of claims has.
size_range <- function(claims) {
  claims <- claims[!is.na(claims$estimate), ]
  ends <- lapply(unique(c(which.min(claims$estimate), which.max(claims$estimate))), \(i) {
    with(claims[i, ], size_format(estimate, conf.low, conf.high, scale)(estimate))
  })
  if (length(ends) && length(unique(claims$scale)) == 1) {
    scale <- claims$scale[1]
    paste0(
      if (scale %in% c("r", "RMSE")) paste(scale, "= "),
      paste(unique(unlist(ends)), collapse = " to "),
      unit_suffix(scale)
    )
  }
}

in_brackets <- function(...) {
  text <- paste(c(...), collapse = " ")
  if (nzchar(text)) glue(" ({text})") else ""
}

# A clause for each group of models to which `result(their claims)` gives the same text.
# `clause` takes the models' names, that text, and their claims.
shared_clauses <- function(claims, result, clause) {
  each <- split_rows(claims, "model")
  results <- vapply(each, result, "")
  reliable <- vapply(each, \(rows) mean(rows$verdict == "reliable"), 0)
  clauses <- vapply(unique(results[order(-reliable)]), FUN.VALUE = "", function(text) {
    rows <- stack_rows(each[results == text])
    clause(some_models(rows$model, claims$model), text, rows)
  })
  last <- length(clauses)
  paste0(c("", rep(", ", max(last - 2, 0)), ", and ")[seq_len(last)], clauses, collapse = "")
}

# Where some claims are reliable: "in all 5 experiments", "in region verb".
reliable_parts <- function(claims, found = claims$verdict == "reliable") {
  n <- nrow(claims)
  noun <- unique(tolower(sub(" .*", "", claims$part)))
  alike <- length(noun) == 1 && !any(grepl(", ", claims$part, fixed = TRUE))
  nouns <- if (alike) sub("^2 ", "", counted(2, noun)) else "comparisons"
  if (n == 1 || !any(found)) {
    ""
  } else if (all(found)) {
    glue(" in {if (n == 2) 'both' else paste('all', n)} {nouns}")
  } else if (sum(found) <= 2 && sum(nchar(claims$part[found])) <= 40) {
    paste(" in", and_list(claims$part[found]))
  } else {
    glue(" in {sum(found)} of {n} {nouns}")
  }
}

# A sentence on one claim, for all models and parts.
answer_claim <- function(claims, subject) {
  result <- function(rows) {
    found <- rows$verdict == "reliable"
    signed <- !any(startsWith(rows$contrast, "largest"))
    signs <- unique(sign(rows$estimate[found]))
    paste0(
      if (any(found)) "reliable" else if (length(unique(rows$finding)) == 1) rows$finding[1] else "not reliable",
      reliable_parts(rows),
      # Models whose effects have opposite signs do not share a clause.
      strrep(" ", signed && identical(signs, -1))
    )
  }
  clauses <- shared_clauses(claims, result, function(who, text, rows) {
    rows <- rows[rows$verdict == "reliable", ]
    contrast <- unique(sub("^largest: .*", "largest difference", rows$contrast))
    named <- length(contrast) == 1 && nzchar(contrast) && !grepl("(", contrast, fixed = TRUE)
    size <- size_range(rows)
    paste0(
      trimws(text),
      if (who != "people") paste(" for", who),
      in_brackets(if (named && length(size)) paste0(contrast, ":"), size)
    )
  })
  glue("{capitalised(subject)} was {clauses}.")
}

# A sentence for each of the first claims of effect_claims().
answer_effects <- function(claims) {
  lapply(utils::head(split_rows(claims, "claim"), 2), function(rows) {
    claim <- rows$claim[1]
    subject <- if (startsWith(claim, "effect of ")) {
      glue("the {claim} on {rows$response[1]}")
    } else if (startsWith(claim, "interaction of ")) {
      glue("the {claim} in {rows$response[1]}")
    } else {
      glue("the contrast {in_quotes(claim)}")
    }
    answer_claim(rows, subject)
  })
}

# A sentence on the claims of rate_claims(). `opening` says how the models were asked.
answer_rates <- function(claims, design, opening = NULL) {
  if (is.null(claims)) {
    return(NULL)
  }
  result <- function(rows) {
    found <- rows$verdict == "reliable"
    each <- vapply(unique(rows$finding[found]), FUN.VALUE = "", function(finding) {
      did <- if (is_choice(design)) sub("^prefers", "preferred", finding) else paste("scored", finding)
      paste0(did, reliable_parts(rows, rows$finding == finding))
    })
    if (any(found)) {
      and_list(each)
    } else if (all(rows$verdict == "not tested")) {
      "could not be tested against chance"
    } else {
      if (is_choice(design)) "had no reliable preference" else "did not differ reliably from chance"
    }
  }
  of <- if (is_choice(design)) design$choice$option else "correct"
  clauses <- shared_clauses(claims, result, function(who, text, rows) {
    size <- size_range(rows)
    paste0(who, " ", text, in_brackets(if (length(size)) glue("{of} in {size} of trials")))
  })
  # A model's name keeps its spelling.
  paste0(sub("^all (\\d)", "All \\1", paste(c(opening, clauses), collapse = " ")), ".")
}

# A column of the item explorer: the mean of `column` over the rows of each item and
# cell. Where the explorer pairs the levels of a factor, it is their difference. With
# `versus`, it is compared with people's column: 1 if both should rise together, and 0
# if that is not known.
item_column <- function(run, rows, column, what, unit = NULL, versus = NA) {
  if (!NROW(rows) || all(is.na(rows[[column]]))) {
    return(NULL)
  }
  design <- run$design
  rows <- with_stimulus_columns(
    rows,
    run,
    c(design$by, grouping_columns(design), design$factors, design$condition),
    identity
  )
  model <- intersect("model", names(rows))
  if (pairs_levels(run) && !is.null(rows[[design$factors[1]]])) {
    rows <- item_differences(rows, design, column, model)
    what <- paste0(what, ", ", contrast_words(rows$contrast))
    column <- "difference"
  }
  if (NROW(rows)) {
    rows$.value <- rows[[column]]
    rows$.source <- model_names(rows[["model"]] %||% "people", design)
    rows$.what <- paste0(what, in_brackets(unit))
    rows$.versus <- versus
    split_rows(rows, c(".what", ".source"))
  }
}

under_wording <- function(what, rows) {
  if (is.null(rows[["prompt_name"]])) what else paste0(what, ", ", rows$prompt_name)
}
