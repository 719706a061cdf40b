# The table of models by claims: as a grid for the page, as a list for the terminal and
# for a paper, and as a figure.

# The function that writes a size and its bounds, all to one precision.
size_format <- function(estimate, low, high, scale) {
  if (scale %in% c("r", "RMSE")) {
    return(if (scale == "r") proportion else \(x) number(x, 3))
  }
  if (scale == "percent") {
    return(\(x) percent(x / 100, percent_digits(c(estimate, low, high) / 100, 1)))
  }
  digits <- if (startsWith(scale, "percent")) {
    1
  } else {
    decimals_for(c(low, high, estimate))
  }
  # A bound must not look like 0 if it is not.
  ends <- c(low, high)
  for (more in 1:2) {
    digits <- digits + any(round(ends, digits) == 0 & abs(ends) > 1e-9, na.rm = TRUE)
  }
  \(x) number(x, digits)
}

unit_suffix <- function(scale) {
  ifelse(scale %in% c("percent", "response", "r", "RMSE"), "", paste0(" ", scale))
}

# Adds the texts `size` and `interval`, and a `row` number for each claim.
with_claim_texts <- function(claims) {
  texts <- mapply(
    function(estimate, low, high, scale) {
      shown <- size_format(estimate, low, high, scale)
      c(shown(estimate), interval_text(low, high, shown))
    },
    claims$estimate,
    claims$conf.low,
    claims$conf.high,
    claims$scale
  )
  units <- sub("percentage points", "points", unit_suffix(claims$scale), fixed = TRUE)
  claims$size <- ifelse(is.na(claims$estimate), "", paste0(texts[1, ], units))
  claims$interval <- ifelse(is.na(claims$conf.low), "", texts[2, ])
  claims$row <- group_ids(claims, c("response", "part", "claim"))
  claims$label <- capitalised(ifelse(
    nzchar(claims$part),
    paste0(claims$part, ": ", claims$claim),
    claims$claim
  ))
  # A contrast that all models share belongs to the claim.
  ids <- group_ids(claims, c("row", "contrast"))
  shared <- stats::ave(ids, claims$row, FUN = \(x) length(unique(x))) == 1
  claims$shared <- ifelse(shared, claims$contrast, "")
  claims$own <- ifelse(shared, "", claims$contrast)
  claims[order(claims$row), ]
}

joined_texts <- function(first, second, joint) {
  paste0(first, ifelse(nzchar(first) & nzchar(second), joint, ""), second)
}

claims_note <- function(claims) {
  tested <- any(claims$verdict != "not tested")
  paragraph(
    if (tested) "Brackets hold 95% intervals, and reliable means p < .05.",
    if (any(claims$adjust != "none")) {
      "Contrasts that are tested as a set have adjusted intervals."
    },
    if (any(claims$claim == "overall rate")) {
      "An overall rate gives each condition the same weight."
    },
    if (any(claims$scale == "percentage points")) "Points are percentage points.",
    if (any(startsWith(claims$contrast, "largest"))) {
      glue(
        "Where a factor has several differences, the size is the largest, with an
        adjusted interval, and the verdict is that of all of them together."
      )
    },
    if (any(nzchar(claims$scoring))) {
      "A verdict holds under a way of scoring if that way gives the same conclusion."
    } else if (tested) {
      "These verdicts were not tested under other ways of scoring."
    }
  )
}

max_grid_columns <- 4

# Models go across, unless there are many of them and few claims. What does not fit
# across goes into further bands below.
html_claims <- function(claims) {
  claims <- with_claim_texts(claims)
  small <- function(text) {
    ifelse(nzchar(text), paste0(" <small>", escaped(text), "</small>"), "")
  }
  cells <- sprintf(
    "<td class=\"%s\"><b>%s</b> <span class=\"interval\">%s</span>%s%s%s</td>",
    ifelse(claims$verdict == "reliable", "reliable", "other"),
    escaped(claims$size),
    escaped(claims$interval),
    sprintf(" <span class=\"verdict\">%s</span>", escaped(claims$finding)),
    small(claims$scoring),
    small(claims$own)
  )
  first <- claims[!duplicated(claims$row), ]
  down <- paste0(
    escaped(first$label),
    small(joined_texts(first$response, first$shared, "; "))
  )
  models <- levels(droplevels(claims$model))
  across <- escaped(models)
  grid <- matrix("<td></td>", length(down), length(across))
  grid[cbind(claims$row, match(claims$model, models))] <- cells
  corner <- "Claim"
  if (length(across) > max(max_grid_columns, length(down))) {
    grid <- t(grid)
    across <- down
    down <- escaped(models)
    corner <- "Model"
  }
  n_bands <- ceiling(length(across) / max_grid_columns)
  band <- ceiling(seq_along(across) / ceiling(length(across) / n_bands))
  bands <- vapply(split(seq_along(across), band), FUN.VALUE = "", function(at) {
    rows <- apply(grid[, at, drop = FALSE], 1, paste, collapse = "")
    filled <- rows != strrep("<td></td>", length(at))
    paste0(
      "<tbody><tr class=\"band\"><th scope=\"col\" class=\"label\">",
      corner,
      "</th>",
      paste0("<th scope=\"col\">", across[at], "</th>", collapse = ""),
      "</tr>",
      paste0(
        "<tr><th scope=\"row\" class=\"label\">",
        down[filled],
        "</th>",
        rows[filled],
        "</tr>",
        collapse = "\n"
      ),
      "</tbody>"
    )
  })
  scrolling_table("Table 1", paste(bands, collapse = ""), 8)
}

# A row for each claim and model, in which a claim is named once.
listed_claims <- function(claims) {
  claims <- with_claim_texts(claims)
  about <- joined_texts(claims$response, claims$shared, "; ")
  list2DF(list(
    claim = ifelse(duplicated(claims$row), "", glue("{claims$label} ({about})")),
    source = as.character(claims$model),
    size = claims$size,
    interval = claims$interval,
    verdict = joined_texts(claims$finding, claims$own, "; "),
    other_scorings = claims$scoring
  ))
}

max_printed_claims <- 40

printed_claims <- function(claims) {
  listed <- listed_claims(claims)
  starts <- c(which(nzchar(listed$claim)), nrow(listed) + 1)
  last <- max(starts[2], starts[starts <= max_printed_claims + 1]) - 1
  shown <- listed[seq_len(last), ]
  lines <- paste(
    " ",
    format(shown$source),
    format(shown$size, justify = "right"),
    format(shown$interval),
    joined_texts(shown$verdict, shown$other_scorings, "; ")
  )
  left <- length(starts) - 1 - sum(nzchar(shown$claim))
  c(
    unlist(Map(
      \(claim, line) c(if (nzchar(claim)) strwrap(claim, 79, exdent = 4), line),
      shown$claim,
      lines,
      USE.NAMES = FALSE
    )),
    if (left) glue("The report has {counted(left, 'more claim')}.")
  )
}

# The claims that are about the same response as the first, in the same unit. If they
# are few, each has a line. Otherwise each model has one, with a point for each claim.
claims_plot <- function(claims, design) {
  claims <- with_claim_texts(claims[!is.na(claims$estimate), ])
  like <- c("response", "scale")
  claims <- claims[group_ids(claims, like) == 1, ]
  claims$.series <- droplevels(claims$model)
  models <- nlevels(claims$.series)
  rows <- length(unique(claims$row))
  by_claim <- rows > 1 && rows * max(models, 2) <= 36
  lines <- if (by_claim) claims$label else as.character(claims$model)
  claims$.x <- factor(lines, rev(unique(lines)))
  plot <- if (by_claim || rows == 1) {
    point_plot(claims, "estimate", design = design)
  } else {
    ggplot2::ggplot(claims, aes(.data$.x, .data$estimate)) +
      model_points(
        claims$.series,
        design,
        position = ggplot2::position_jitter(0.2, 0, seed = 1),
        alpha = 0.7
      )
  }
  scale <- claims$scale[1]
  unit <- if (!scale %in% c("response", "r", "RMSE")) glue(" ({scale})")
  plot <- plot +
    reference_line(claims$null) +
    list(if (!by_claim) ggplot2::guides(colour = "none", shape = "none")) +
    ggplot2::scale_x_discrete(NULL, labels = \(x) wrap_labels(x, 40)) +
    ggplot2::coord_flip() +
    ggplot2::labs(y = paste0(capitalised(claims$response[1]), unit)) +
    theme_psylm()
  line <- if (by_claim) max(0.25, 0.11 * models) else 0.3
  structure(
    sized(plot, text_width, min(1.4 + line * nlevels(claims$.x), 5.6)),
    caption = paste0(
      capitalised(claims$response[1]),
      if (by_claim || rows == 1) {
        ": the sizes in Table 1, with 95% intervals."
      } else {
        glue(": a point for each of {rows} claims in Table 1.")
      }
    )
  )
}
