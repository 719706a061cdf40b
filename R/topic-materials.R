# The stimuli, their tokens, and what a model could not score.
material_topic <- function() {
  list(
    title = "Stimuli and tokens",
    question = "Could the materials or their tokens explain the results?",
    tables = list(token_tables, stimulus_tables),
    figures = function(analysis) {
      split <- any(analysis$tables$tokenization$rate > 0)
      if (split && length(analysis$design$factors)) {
        list(tokenization = plot_tokenization)
      }
    },
    cautions = describe_coverage,
    methods = describe_exclusions,
    section = stimulus_section
  )
}

# How the tokenizers treat the scored words. Punctuation is no piece of a word.
token_tables <- function(run) {
  tokens <- run$tokens
  if (!NROW(tokens)) {
    return(NULL)
  }
  design <- run$design
  tokens <- tokens[grepl("[\\p{L}\\p{N}]", tokens$token, perl = TRUE), ]
  ids <- group_ids(tokens, c("model", "stimulus", "word_position"))
  words <- tokens[!duplicated(ids), c("model", "stimulus", "word")]
  words$split <- as.integer(tabulate(ids, nrow(words)) > 1)
  labels <- unique(c(design$by, design$factors, grouping_columns(design)))
  words[labels] <- lapply(run$stimuli[labels], `[`, words$stimulus)
  by <- c("model", design$by, design$factors)
  shares <- summarise_rates(words, by, grouping_columns(design), "split", NA)
  list(
    tokenization = if (NROW(shares)) {
      cbind(
        shares[by],
        words = shares$n,
        split_words = shares$successes,
        shares[c("rate", "conf.low", "conf.high")]
      )
    }
  )
}

stimulus_tables <- function(run) {
  design <- run$design
  list(
    covariates = covariate_table(run),
    unknown_words = if (!is.null(run$scores)) {
      by_group(run$scores, "model", function(rows) {
        words <- unlist(lapply(strsplit(rows$unknown_words, " ", fixed = TRUE), unique))
        counts <- sort(table(words), decreasing = TRUE)
        data.frame(word = names(counts), stimuli = as.integer(counts))
      })
    },
    replacements = stack_rows(lapply(run$manifest$models, function(model) {
      with_keys(
        stack_rows(lapply(model$replacements, list2DF)),
        data.frame(model = model$name)
      )
    })),
    formulas = stack_rows(lapply(design$predictions, function(claim) {
      suites <- unlist(claim$suites)
      if (length(suites)) {
        data.frame(suite = suites, prediction = claim$name, holds_if = claim$formula)
      }
    }))
  )
}

# The study's covariates, such as word length and frequency, by condition.
covariate_table <- function(run) {
  design <- run$design
  stack_rows(lapply(design$covariates, function(name) {
    stimuli <- run$stimuli
    stimuli[[name]] <- as_numbers(stimuli[[name]])
    with_keys(
      by_group(stimuli, c(design$by, design$factors), function(rows) {
        values <- unique(rows[c("item", name)])[[name]]
        data.frame(
          n = sum(!is.na(values)),
          mean = mean(values, na.rm = TRUE),
          sd = stats::sd(values, na.rm = TRUE)
        )
      }),
      data.frame(covariate = name)
    )
  }))
}

# What a model did not score, or scored only in part.
describe_coverage <- function(analysis) {
  scores <- analysis$scores
  if (is.null(scores)) {
    return(NULL)
  }
  scores$name <- short_names(scores$model)
  unlist(lapply(split_rows(scores, "model"), function(rows) {
    say <- function(which, text) {
      if (any(which)) {
        sprintf(text, rows$name[1], count_text(sum(which)), count_text(nrow(rows)))
      }
    }
    c(
      say(
        is.na(rows$surprisal) & !nzchar(rows$unknown_words),
        "%s has no score for %s of %s stimuli."
      ),
      say(
        !is.na(rows$surprisal) & rows$n_unscored > 0,
        "%s left the first token unscored in %s of %s stimuli."
      ),
      say(
        nzchar(rows$unknown_words),
        paste("%s lacks a word in %s of %s stimuli.", unknown_fate(analysis$design))
      ),
      describe_identical(surprisal_trials(analysis), rows, analysis$design),
      say(rows$windowed == 1, "%s read %s of %s stimuli through a sliding window.")
    )
  }))
}

describe_exclusions <- function(analysis) {
  design <- analysis$design
  rules <- stack_rows(lapply(design$exclusions, function(rule) {
    list2DF(utils::modifyList(list(measure = ""), rule))
  }))
  paragraph(
    lapply(split_rows(rules, "measure"), function(own) {
      what <- if (nzchar(own$measure[1])) {
        glue("values of {spoken(own$measure[1])}")
      } else {
        "rows of human data"
      }
      each <- glue("{count_text(own$n)} where {own$rule}")
      glue(
        "Of {count_text(own$of[1])} {what}, we excluded {paste(each, collapse = ', then
        ')}."
      )
    }),
    if (!is.null(rules) && design$kind == "reading times") {
      "The language models still read the words of those responses."
    },
    if (isTRUE(design$gaps > 0)) {
      glue(
        "The texts had {counted(design$gaps, 'gap')} where words were missing, and the
        language models read them with those gaps closed."
      )
    }
  )
}

unknown_fate <- function(design) {
  dropped <- design$scoring$unknown == "drop"
  if (design$kind == "reading times") {
    if (dropped) "Those words are left out." else "Those words are kept."
  } else {
    if (dropped) "Their items are left out." else "Their items are flagged and kept."
  }
}

describe_identical <- function(trials, scores, design) {
  count <- sum(trials[["identical"]][trials$model == scores$model[1]], na.rm = TRUE)
  if (count) {
    fate <- if (design$scoring$identical == "drop") "left out" else "counted as ties"
    glue(
      "In {counted(count, 'trial')}, {scores$name[1]} read the same text in two
      conditions. Such trials are {fate}."
    )
  }
}

stimulus_section <- function(parts) {
  list(
    parts$table("covariates", "The stimuli by condition"),
    parts$table("unknown_words", "Words that a model lacks"),
    parts$table(
      "replacements",
      "Words that imported files have in place of the stimuli's"
    ),
    parts$table("formulas", "Each suite's predictions", folded = TRUE),
    section_if(
      parts$tables$tokenization,
      c(
        "If a tokenizer splits more words in some conditions, that alone can move a",
        "mean per token. These are the scored words; punctuation is not counted as a",
        "piece of a word."
      ),
      parts$figure(
        "tokenization",
        "Words split into several tokens.",
        interval_phrase(parts$design)
      ),
      parts$table("tokenization", "Split words", folded = TRUE)
    )
  )
}

#' @rdname plot_choices
#' @export
plot_tokenization <- function(run) {
  run <- as_opened_run(run)
  shares <- plot_table(run, "tokenization", token_tables)
  shares$.panel <- panel_labels(shares, c(".model", ".group"))
  plot <- ggplot2::ggplot(shares, aes(.data$.x, .data$rate)) +
    ggplot2::geom_col(aes(fill = .data$.model), width = 0.78, alpha = 0.7) +
    ggplot2::scale_fill_manual(
      values = series_looks(shares$.model, run$design)$colours,
      guide = "none"
    ) +
    ggplot2::geom_errorbar(
      aes(ymin = .data$conf.low, ymax = .data$conf.high),
      width = 0.2,
      linewidth = 0.5,
      na.rm = TRUE
    ) +
    ggplot2::scale_y_continuous(labels = \(x) percent(x, 1)) +
    ggplot2::labs(x = factor_title(run$design), y = "Words of several tokens")
  in_panels(plot, height = 2.1)
}
