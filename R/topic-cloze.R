# The words that the models give at a blank, beside those that people give.
cloze_topic <- function() {
  list(
    title = "Cloze",
    question = "Which words do the models expect?",
    tables = list(cloze_tables),
    figures = function(analysis) {
      if (!is.null(analysis$tables$cloze_comparison)) {
        list(cloze = plot_cloze)
      } else if (!is.null(analysis$tables$cloze_texts)) {
        list(cloze_words = plot_cloze_words)
      }
    },
    findings = \(x) for_each_model(x, "cloze_summary", describe_cloze),
    results = \(x) {
      for_each_model(x, "cloze_summary", \(...) describe_cloze(..., stats = TRUE))
    },
    methods = describe_cloze_methods,
    headline = cloze_headline,
    items = cloze_items,
    section = cloze_section
  )
}

# Each of people's words with a model's share, which is 0 if it never gave that word.
cloze_points <- function(run) {
  if (is.null(run$cloze_norms)) {
    return(NULL)
  }
  by_group(run$cloze, "model", function(rows) {
    norms <- run$cloze_norms[run$cloze_norms$stimulus %in% rows$stimulus, ]
    shares <- rows$probability[match_rows(norms, rows, c("stimulus", "word"))]
    data.frame(
      norms[c("stimulus", "word")],
      people = norms$probability,
      probability = replace(shares, is.na(shares), 0)
    )
  })
}

# For each text, its commonest words and how spread its words are.
commonest_words <- function(rows, keys) {
  by_group(rows, keys, function(own) {
    shares <- own$probability[own$probability > 0]
    data.frame(
      word = toString(utils::head(
        own$word[own$probability == max(own$probability)],
        3
      )),
      probability = max(own$probability),
      entropy = -sum(shares * log2(shares))
    )
  })
}

cloze_tables <- function(run) {
  if (is.null(run$cloze)) {
    return(NULL)
  }
  design <- run$design
  labels <- c(design$by, "item", design$factors, design$condition)
  texts <- commonest_words(run$cloze, c("model", "stimulus"))
  points <- cloze_points(run)
  complete <- isTRUE(design$norms_complete)
  if (complete) {
    people <- commonest_words(run$cloze_norms, "stimulus")
    people <- people[match(texts$stimulus, people$stimulus), -1]
    texts[paste0("people_", names(people))] <- people
  }
  clusters <- with_distinct_items(run$stimuli, design)[grouping_columns(design)]
  correlate <- function(x, y, stimulus) {
    ids <- grouping_ids(clusters[stimulus, , drop = FALSE], as.list(names(clusters)))
    clustered_correlation(x, y, ids)
  }
  comparison <- by_group(points, "model", function(rows) {
    own <- texts[texts$model == rows$model[1] & texts$stimulus %in% rows$stimulus, ]
    result <- data.frame(texts = nrow(own), ceiling = NA)
    if (nrow(rows) > 3) {
      result <- cbind(result, correlate(rows$probability, rows$people, rows$stimulus))
    }
    result$unseen <- mean(rows$probability == 0)
    if (complete) {
      top <- rows$people == stats::ave(rows$people, rows$stimulus, FUN = max) &
        rows$probability == own$probability[match(rows$stimulus, own$stimulus)]
      result$same_top <- length(unique(rows$stimulus[top])) / nrow(own)
      result$overlap <- sum(pmin(rows$probability, rows$people)) / nrow(own)
      result$entropy_r <- correlation(own$entropy, own$people_entropy)$r
    }
    result
  })
  list(
    cloze_summary = by_group(texts, "model", function(own) {
      n <- sum(run$cloze$count[run$cloze$model == own$model[1]])
      data.frame(
        texts = nrow(own),
        n = n,
        n_missing = asked_for(run, own$model[1]) - n,
        top_share = mean(own$probability),
        entropy = mean(own$entropy)
      )
    }),
    cloze_comparison = comparison,
    cloze_texts = plain_frame(cbind(
      texts["model"],
      run$stimuli[texts$stimulus, c(labels, "text")],
      texts[-(1:2)]
    ))
  )
}

asked_for <- function(run, model) {
  record <- Find(\(each) each$name == model, task_records(run, "cloze"))
  nrow(run$stimuli) * (record$repeats %||% record$sampling$samples)
}

describe_cloze <- function(name, tables, design, stats = FALSE) {
  own <- tables$cloze_summary
  both <- exact_list(as.list(tables$cloze_comparison))
  paragraph(
    glue(
      "In the cloze task, over {counted(own$texts, 'text')}, the commonest word of
      {name} made up {percent(own$top_share, 1)} of its replies on average."
    ),
    if (own$n_missing) {
      glue(
        "{count_text(own$n_missing)} of {counted(own$n + own$n_missing, 'request')} gave
        no word, and were left out."
      )
    },
    if (!all(is.na(both$r))) {
      glue(
        "Over {counted(both$n, 'normed word')}, its shares correlated with people's at
        {correlation_text(tables$cloze_comparison, stats)}."
      )
    },
    if (length(both)) glue("It never gave {percent(both$unseen)} of the normed words."),
    if (!is.null(both$overlap)) {
      glue(
        "Its commonest word was people's in {percent(both$same_top)} of texts, and the
        two distributions overlapped by {percent(both$overlap)} on average."
      )
    }
  )
}

describe_cloze_methods <- function(analysis) {
  if (is.null(analysis$tables$cloze_summary)) {
    return(NULL)
  }
  source <- analysis$design$cloze$source
  paragraph(
    glue(
      "Each sample was read to the end of its first word, whatever its letter case. A
      sample that began with punctuation, or went on from the word before, stayed in the
      total."
    ),
    if (isTRUE(nzchar(source))) glue("The human norms are from {source}."),
    if (!is.null(analysis$tables$cloze_comparison)) {
      "The correlation is over the words of the norms, and has a jackknife interval."
    },
    if (!is.null(analysis$tables$cloze_comparison[["overlap"]])) {
      "The overlap is the sum over words of the smaller of the two shares."
    }
  )
}

cloze_headline <- function(analysis) {
  tables <- analysis$tables
  if (is.null(tables$cloze_summary)) {
    return(NULL)
  }
  design <- analysis$design
  claims <- correlation_rows(
    tables$cloze_comparison,
    design,
    "r over normed words",
    "cloze probability against people's"
  )
  normed <- !is.null(tables$cloze_comparison)
  own <- tables$cloze_summary
  shares <- claim_rows(
    cbind(own, p.value = NA_real_),
    design,
    "share of samples",
    "the commonest word",
    estimate = 100 * own$top_share,
    conf.low = NA_real_,
    conf.high = NA_real_,
    scale = "percent",
    null = NA_real_
  )
  headline(
    c(
      if (!is.null(claims)) {
        answer_claim(claims, "the correlation with people's cloze probabilities")
      },
      glue(
        "The commonest word of {some_models(shares$model, shares$model)} made up
        {size_range(shares)} of the samples, on average."
      )
    ),
    stack_rows(list(claims, shares)),
    if (normed) "cloze" else "cloze_words",
    if (normed) {
      "Each word's cloze probability, for people and for each model."
    } else {
      "The word that each model gave most often."
    },
    leads = normed
  )
}

# How predictable each text's next word is.
cloze_items <- function(run) {
  if (!is.null(run$cloze)) {
    what <- "share of the commonest word"
    own <- commonest_words(run$cloze, c("model", "stimulus"))
    people <- if (isTRUE(run$design$norms_complete)) {
      commonest_words(run$cloze_norms, "stimulus")
    }
    c(
      item_column(run, people, "probability", what, versus = 1),
      item_column(run, own, "probability", what, versus = 1)
    )
  }
}

cloze_section <- function(parts) {
  section_if(
    parts$tables$cloze_summary,
    parts$figure(
      "cloze",
      "Each normed word's share among people and among a model's samples.",
      "On the dashed line they are equal."
    ),
    parts$figure(
      "cloze_words",
      glue(
        "The commonest word after each text, for at most the first
        {max_plotted_blanks}."
      )
    ),
    parts$table(
      "cloze_comparison",
      "The models' words against people's",
      hide = "r.squared",
      headers = c(
        n = "Words",
        unseen = "Never given",
        same_top = "Same commonest word",
        entropy_r = "r of the entropies"
      )
    ),
    parts$table(
      "cloze_summary",
      "How much each model's words vary",
      headers = c(top_share = "Commonest word", entropy = "Entropy (bits)")
    ),
    parts$table("cloze_texts", "The commonest word after each text", folded = TRUE)
  )
}

#' @rdname plot_choices
#' @export
plot_cloze <- function(run) {
  run <- as_opened_run(run)
  points <- cloze_points(run)
  if (is.null(points)) {
    refuse("This run has no cloze task with human norms.")
  }
  points$.series <- points$.panel <- short_names(points$model)
  plot <- ggplot2::ggplot(points, aes(.data$people, .data$probability)) +
    ggplot2::geom_abline(linetype = "dashed", colour = "grey45") +
    model_points(
      points$.series,
      run$design,
      size = 1.5,
      alpha = min(0.8, max(0.2, 500 * nlevels(points$.panel) / nrow(points)))
    ) +
    percent_axis("x") +
    percent_axis() +
    ggplot2::labs(x = "People's cloze probability", y = "Share of the model's samples")
  in_panels(plot, across = 3)
}

max_plotted_blanks <- 12

plot_cloze_words <- function(run) {
  texts <- run$tables$cloze_texts
  shown <- utils::head(unique(texts$text), max_plotted_blanks)
  texts <- texts[texts$text %in% shown & !duplicated(texts[c("model", "text")]), ]
  texts$.text <- factor(texts$text, rev(shown))
  texts$.series <- texts$.panel <- short_names(texts$model)
  plot <- ggplot2::ggplot(texts, aes(.data$probability, .data$.text)) +
    model_points(texts$.series, run$design, size = 2.2) +
    ggplot2::geom_text(
      aes(label = .data$word, hjust = ifelse(.data$probability > 0.6, 1.25, -0.25)),
      size = 3.2
    ) +
    percent_axis("x") +
    ggplot2::scale_y_discrete(NULL, labels = \(x) {
      sub("^.+ (.{25,36})$", "\u2026 \\1", x)
    }) +
    ggplot2::labs(x = "Share of the samples")
  plot <- in_panels(plot, across = 3, height = 0.3 + 0.25 * length(shown))
  sized(plot, text_width, attr(plot, "inches")[2])
}
