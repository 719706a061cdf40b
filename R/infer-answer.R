# The sentences of the first screen, from rows of its table of claims. Models with the
# same result share a clause.

max_named_models <- 3

# "a and b", "all 12 models", "9 of the 12 models"
some_models <- function(models, all) {
  models <- unique(as.character(models))
  n <- length(unique(all))
  if (identical(models, "model")) {
    "the model"
  } else if (length(models) == n && n > 2) {
    glue("all {n} models")
  } else if (length(models) > if (n > 2 * max_named_models) 1 else max_named_models) {
    glue("{length(models)} of the {n} models")
  } else {
    and_list(models)
  }
}

# "2.31 bits", or "2.31 to 6.95 bits", with the digits that the table of claims has.
size_range <- function(claims) {
  claims <- claims[!is.na(claims$estimate), ]
  ends <- lapply(
    unique(c(which.min(claims$estimate), which.max(claims$estimate))),
    \(i) {
      with(claims[i, ], size_format(estimate, conf.low, conf.high, scale)(estimate))
    }
  )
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
  clauses <- vapply(
    unique(results[order(-reliable, -table(results)[results])]),
    FUN.VALUE = "",
    function(text) {
      rows <- stack_rows(each[results == text])
      clause(some_models(rows$model, claims$model), text, rows)
    }
  )
  last <- length(clauses)
  counts <- grep(" of the \\d+ models", clauses)[-1]
  clauses[counts] <- sub(" of the \\d+ models", "", clauses[counts])
  paste0(
    c("", rep(", ", max(last - 2, 0)), ", and ")[seq_len(last)],
    clauses,
    collapse = ""
  )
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
    paste(
      if (any(claims$verdict == "not tested")) " in" else " only in",
      and_list(claims$part[found])
    )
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
      if (any(found)) {
        "reliable"
      } else if (length(unique(rows$finding)) == 1) {
        rows$finding[1]
      } else {
        "not reliable"
      },
      reliable_parts(rows),
      # Models whose effects have opposite signs do not share a clause.
      strrep(" ", signed && identical(signs, -1))
    )
  }
  clauses <- shared_clauses(claims, result, function(who, text, rows) {
    rows <- rows[rows$verdict == "reliable", ]
    contrast <- unique(rows$contrast)
    named <- length(contrast) == 1 &&
      nzchar(contrast) &&
      !grepl("(", contrast, fixed = TRUE)
    # Without its two sides, the largest difference has no sign.
    unsigned <- !named && any(startsWith(contrast, "largest"))
    size <- size_range(
      if (unsigned) replace(rows, "estimate", list(abs(rows$estimate))) else rows
    )
    name <- if (unsigned) {
      "largest difference"
    } else if (named) {
      sub("^largest: ", "", contrast)
    }
    paste0(
      trimws(text),
      if (who != "people") paste(" for", who),
      in_brackets(if (length(name) && length(size)) paste0(name, ":"), size)
    )
  })
  clauses <- sub("^(not .* for) all (\\d+)", "\\1 any of the \\2", clauses)
  glue("{capitalised(subject)} was {clauses}.")
}

# A sentence for each of the first claims of effect_rows().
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

by_position <- "answers by position alone"

# A sentence on the claims of rate_rows(). `opening` says how the models were asked.
answer_rates <- function(claims, design, opening = NULL) {
  if (is.null(claims)) {
    return(NULL)
  }
  result <- function(rows) {
    found <- rows$verdict == "reliable"
    each <- vapply(unique(rows$finding[found]), FUN.VALUE = "", function(finding) {
      did <- if (is_choice(design)) {
        sub("^prefers", "preferred", finding)
      } else {
        paste("scored", finding)
      }
      where <- reliable_parts(rows, rows$finding == finding)
      paste0(
        did,
        if (length(unique(rows$finding[found])) > 1) sub("^ only", "", where) else where
      )
    })
    if (any(found)) {
      sub(" and scored ", " and ", and_list(each), fixed = TRUE)
    } else if (all(rows$finding == by_position)) {
      "answered by position alone"
    } else if (all(rows$verdict == "not tested")) {
      "could not be tested against chance"
    } else {
      if (is_choice(design)) {
        "had no reliable preference"
      } else {
        "did not differ reliably from chance"
      }
    }
  }
  of <- if (is_choice(design)) design$choice$option else "correct"
  clauses <- shared_clauses(claims, result, function(who, text, rows) {
    tested <- rows$verdict != "not tested" | all(rows$verdict == "not tested")
    size <- size_range(rows[tested & rows$finding != by_position, ])
    paste0(who, " ", text, in_brackets(if (length(size)) paste(size, of)))
  })
  # A model's name keeps its spelling.
  clauses <- sub("^all (\\d+ models) had no", "none of the \\1 had a", clauses)
  text <- paste(c(opening, clauses), collapse = " ")
  text <- if (grepl("^(all|none|the) ", text)) capitalised(text) else text
  paste0(sub("^(\\d+) of the (\\d+) models", "Of the \\2 models, \\1", text), ".")
}
