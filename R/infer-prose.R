# Sentences about claims. With `stats`, they give each test's statistic and p value.

# A size with its unit and interval.
size_text <- function(estimate, low, high, scale, interval = "95% CI") {
  shown <- size_format(estimate, low, high, scale)
  paste0(
    shown(estimate),
    unit_suffix(scale),
    if (!is.na(low)) paste0(", ", interval, " ", interval_text(low, high, shown))
  )
}

claim_size <- function(claim) {
  adjusted <- any(claim[["adjust"]] != "none")
  interval <- paste0(if (adjusted) "adjusted ", "95% CI")
  size_text(claim$estimate, claim$conf.low, claim$conf.high, claim$scale, interval)
}

# "t(23) = 2.10, p = .047". A test without a statistic goes by its name.
claim_test <- function(claim) {
  if (is.na(claim$p.value)) {
    return(NULL)
  }
  statistic <- if (is.na(claim$statistic)) {
    paste(sub(" test$", "", claim$test), "test")
  } else if (is.null(claim[["df.residual"]])) {
    test_text(claim$statistic, claim$df)
  } else {
    f_text(claim$statistic, claim$df, claim$df.residual)
  }
  paste0(statistic, ", ", p_claim(claim$p.value))
}

# What follows a claim's subject. `reliable` words a reliable result.
verdict_phrase <- function(claim, smallest, reliable = "was reliable") {
  unit <- sub("^percent$", "percentage points", setdiff(claim$scale, "response"))
  size <- paste(c(smallest, unit), collapse = " ")
  size <- sub("^1 (.*?(bit|nat|point))s", "1 \\1", size)
  phrase <- switch(
    claim$verdict,
    "reliable" = paste0(reliable, if (isTRUE(claim$small)) paste(", but under", size)),
    "no evidence" = "was not reliable",
    "no effect" = paste("was absent or under", size),
    "not enough data" = paste("needs more data, to tell no effect from one of", size),
    "depends on scale" = glue(
      "could be due to a ceiling or a floor, as it did not hold in log odds"
    ),
    "identical" = "was exactly zero",
    "not tested" = paste("could not be tested, because", claim$note)
  )
  toString(c(phrase, if (startsWith(claim$note, "only for")) claim$note))
}

claim_sentence <- function(subject, phrase, details) {
  details <- toString(details)
  paste0(capitalised(subject), " ", phrase, if (nzchar(details)) ": ", details, ".")
}

effect_subject <- function(claim, on) {
  names <- spoken(strsplit(claim$term, ":", fixed = TRUE)[[1]])
  if (claim$kind == "interaction") {
    glue("the interaction of {and_list(names)} in {on}")
  } else {
    glue("the effect of {spoken(claim$term)} on {on}")
  }
}

effect_details <- function(claim) {
  contrast <- contrast_words(claim$contrast)
  if (claim$verdict %in% c("not tested", "identical")) {
    NULL
  } else if (!is.na(claim$estimate) && nzchar(contrast)) {
    paste(contrast, "was", claim_size(claim))
  } else if (!is.na(claim$estimate) && claim$kind == "slope") {
    paste("for each unit more,", claim_size(claim))
  } else if (!is.na(claim$largest)) {
    ends <- c(claim$largest.low, claim$largest.high)
    size <- size_text(claim$largest, ends[1], ends[2], claim$scale, "adjusted 95% CI")
    # The test of all differences together can disagree with that of one.
    alone <- ends[1] > 0 || ends[2] < 0
    note <- if (isTRUE(alone != is_significant(claim$p.value))) {
      if (alone) {
        ", which by itself is reliable"
      } else {
        ", which by itself is not reliable"
      }
    }
    paste0("the largest difference, ", contrast, ", was ", size, note)
  }
}

# What follows from a factor's own sentence is not said again of its interactions.
without_implied <- function(effects) {
  implied <- effects$verdict == "identical" &
    effects$test == "none" |
    grepl("^only one level|^every response", effects$note)
  effects[effects$kind != "interaction" | !implied, ]
}

# Whether a claim's test is the regression model's own.
is_own_test <- function(claim) {
  linear <- !claim$scale %in% c("percentage points", "scale points")
  linear && claim$test %in% c("the formula's model", "linear mixed model")
}

# `fitted` holds the mixed model's own tests of the terms, to give beside the claims.
describe_effects <- function(effects, on, smallest, stats = FALSE, fitted = NULL) {
  if (NROW(effects) > 1 && all(effects$verdict == "identical")) {
    return(glue("{capitalised(on)} was identical across conditions."))
  }
  effects <- without_implied(effects)
  unlist(lapply(split_rows(effects, "term"), function(claim) {
    if (claim$verdict == "identical" && claim$kind == "factor") {
      return(glue(
        "{capitalised(on)} was identical across the levels of {spoken(claim$term)}."
      ))
    }
    subject <- effect_subject(claim, on)
    test <- if (stats && claim$verdict != "identical") claim_test(claim)
    beside <- fitted[fitted$term == claim$term & !is.na(fitted$p.value), ]
    if (length(test) && NROW(beside) && !is_own_test(claim)) {
      test <- glue("{test} (in the regression model, {claim_test(beside)})")
    }
    phrase <- paste(c(verdict_phrase(claim, smallest), test), collapse = ", ")
    claim_sentence(subject, phrase, effect_details(claim))
  }))
}

signed_phrase <- function(claim, smallest) {
  side <- if (isTRUE(claim$estimate > 0)) "positive" else "negative"
  phrase <- verdict_phrase(claim, smallest, paste("was reliably", side))
  sub("^was not reliable", "did not differ reliably from zero", phrase)
}

# A sentence on one difference from zero.
describe_claim <- function(claim, subject, smallest, stats = FALSE) {
  details <- if (!claim$verdict %in% c("identical", "not tested")) {
    c(claim_size(claim), if (stats) claim_test(claim))
  }
  claim_sentence(subject, signed_phrase(claim, smallest), details)
}

describe_planned <- function(planned, on, smallest, stats = FALSE) {
  unlist(lapply(split_rows(planned, "contrast"), function(claim) {
    subject <- glue("the planned contrast {in_quotes(claim$contrast)} in {on}")
    describe_claim(claim, subject, smallest, stats)
  }))
}

max_listed_pairs <- 6

# The pairs of each factor that has more than two levels.
describe_pairs <- function(contrasts) {
  overall <- contrasts[contrasts$within == "" & !is.na(contrasts$p.value), ]
  unlist(lapply(split_rows(overall, "factor"), function(pairs) {
    if (pairs$adjust[1] == "none") {
      return(NULL)
    }
    found <- pairs[pairs$verdict == "reliable", ]
    listed <- if (nrow(found) %in% seq_len(max_listed_pairs)) {
      each <- vapply(split_rows(found, "contrast"), FUN.VALUE = "", function(claim) {
        glue(
          "{contrast_words(claim$contrast)}, {claim_size(claim)}, {claim_test(claim)}"
        )
      })
      paste0(": ", paste(each, collapse = "; "))
    }
    glue(
      "With {capitalised(pairs$adjust[1])}'s adjustment,
      {if (nrow(found)) nrow(found) else 'none'} of the {nrow(pairs)} pairs of levels of
      {spoken(pairs$factor[1])} differed reliably{listed}."
    )
  }))
}

# All that one analysis found of its factors. `tables` has its tables without a prefix.
describe_tests <- function(tables, on, smallest, stats = FALSE) {
  effects <- tables$effects
  tested <- !all(effects$verdict %in% c("identical", "not tested"))
  c(
    if (NROW(effects)) {
      describe_effects(effects, on, smallest, stats, tables$fit_effects)
    },
    if (stats && tested) describe_pairs(tables$contrasts),
    if (tested) describe_planned(tables$planned, on, smallest, stats)
  )
}

# The tables with a prefix, without it, and only their rows for one part of the study.
part_tables <- function(tables, prefix = "", part = NULL) {
  own <- tables[startsWith(names(tables), prefix)]
  names(own) <- substring(names(own), nchar(prefix) + 1)
  exact_list(if (is.null(part)) own else Filter(NROW, lapply(own, rows_like, part)))
}

# "experiment 1a, region verb"
part_labels <- function(table, keys) {
  if (length(keys) > 1 && "prediction" %in% keys) {
    others <- setdiff(keys, "prediction")
    several <- table[!duplicated(group_ids(table, keys)), others, drop = FALSE]
    several <- several[duplicated(several), , drop = FALSE]
    short <- part_labels(table, others)
    long <- paste0(short, ", prediction ", table$prediction)
    return(ifelse(is.na(match_rows(table, several, others)), short, long))
  }
  named <- lapply(keys, \(key) paste(spoken(key), table[[key]]))
  do.call(paste, c(named, sep = ", "))
}

# "experiment 1a, 1b and 3"
part_list <- function(table, keys, labels = part_labels(table, keys)) {
  if (length(keys) == 1) {
    paste(spoken(keys), and_list(table[[keys]]))
  } else {
    and_list(ifelse(
      grepl(", ", labels, fixed = TRUE),
      paste0("(", labels, ")"),
      labels
    ))
  }
}

max_listed_parts <- 6

# One sentence on a claim that was tested in several parts of a study. `details` gives
# the size of one.
describe_over_parts <- function(claims, subject, keys, phrase, details = claim_size) {
  claims$.part <- part_labels(claims, keys)
  rows <- lapply(seq_len(nrow(claims)), \(i) claims[i, ])
  claims$.phrase <- vapply(rows, phrase, "")
  claims <- claims[order(claims$verdict != "reliable"), ]
  clauses <- vapply(split_rows(claims, ".phrase"), FUN.VALUE = "", function(same) {
    where <- if (nrow(same) > max_listed_parts) {
      glue("{nrow(same)} analyses")
    } else if (same$verdict[1] == "reliable" && nrow(same) <= 3) {
      sizes <- lapply(seq_len(nrow(same)), \(i) sprintf(" (%s)", details(same[i, ])))
      and_list(unlist(Map(paste0, same$.part, sizes)))
    } else {
      part_list(same, keys, same$.part)
    }
    parts <- regmatches(
      same$.phrase[1],
      regexpr(", ", same$.phrase[1]),
      invert = TRUE
    )[[1]]
    paste(c(paste(parts[1], "in", where), parts[-1]), collapse = ", ")
  })
  paste0(capitalised(subject), " ", paste(clauses, collapse = "; it "), ".")
}

# The findings of describe_tests(), for a study with or without parts.
describe_part_tests <- function(tables, on, smallest, keys) {
  keys <- intersect(keys, names(tables$effects))
  if (!length(keys) || n_groups(tables$effects, keys) == 1) {
    return(describe_tests(tables, on, smallest))
  }
  c(
    unlist(lapply(
      split_rows(tables$effects, "term"),
      function(claims) {
        subject <- effect_subject(claims[1, ], on)
        phrase <- \(claim) verdict_phrase(claim, smallest)
        describe_over_parts(claims, subject, keys, phrase, effect_details)
      }
    )),
    unlist(lapply(split_rows(tables$planned, "contrast"), function(claims) {
      subject <- glue("the planned contrast {in_quotes(claims$contrast[1])} in {on}")
      describe_over_parts(claims, subject, keys, \(claim) {
        signed_phrase(claim, smallest)
      })
    }))
  )
}

# A fit's own tests, as a paragraph.
describe_fit <- function(fit) {
  if (!is_fitted(fit)) {
    return(fit_note(fit))
  }
  significance <- function(row) {
    if (is_significant(row$p.value)) "significant" else "not significant"
  }
  estimate <- function(row) {
    glue("B = {number(row$estimate)}, SE = {number(row$std.error)}, {claim_test(row)}")
  }
  effects <- test_effects(fit)
  coefficients <- tidy(fit)
  slopes <- coefficients[
    coefficients$term %in% c(effects$term, if (!nrow(effects)) "(Intercept)"),
  ]
  terms <- lapply(
    split_rows(effects[!is.na(effects$p.value), ], "term"),
    function(row) {
      row$kind <- if (grepl(":", row$term, fixed = TRUE)) "interaction" else "factor"
      subject <- capitalised(effect_subject(row, formula_text(fit$formula[[2]])))
      glue("{subject} was {significance(row)}, {claim_test(row)}.")
    }
  )
  pairs <- lapply(unalias(predictor_aliases(fit), fit$aliases), function(name) {
    pairs <- contrast_conditions(fit, name)
    pairs <- pairs[!is.na(pairs$p.value), ]
    found <- if (nrow(pairs) == 1) pairs else pairs[is_significant(pairs$p.value), ]
    each <- vapply(split_rows(found, "contrast"), FUN.VALUE = "", function(row) {
      glue("{contrast_words(row$contrast)}, {estimate(row)}")
    })
    if (nrow(pairs) == 1) {
      glue("For {each}.")
    } else if (nrow(pairs)) {
      glue(
        "With {capitalised(pairs$adjust[1])}'s adjustment,
        {if (nrow(found)) nrow(found) else 'none'} of the {nrow(pairs)} pairs of levels
        of {spoken(name)} differed
        significantly{if (nrow(found)) ': '}{paste(each, collapse = '; ')}."
      )
    }
  })
  paragraph(
    terms,
    lapply(split_rows(slopes, "term"), \(row) glue("For {row$term}, {estimate(row)}.")),
    pairs,
    fit_note(fit)
  )
}
