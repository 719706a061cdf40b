# What the models were asked, whether they did it, and whether the wording mattered.
task_topic <- function() {
  list(
    title = "Tasks and wordings",
    question = "Does the wording of the question matter?",
    tables = list(task_tables, wording_tables),
    figures = \(x) if (!is.null(x$tables$wording_rates)) list(wordings = plot_wordings),
    findings = \(x) for_each_model(x, "wording_rates", describe_wordings),
    cautions = describe_task_faults,
    results = \(x) {
      c(describe_task_faults(x), for_each_model(x, "wording_rates", describe_wordings))
    },
    methods = describe_task_methods,
    headline = wording_headline,
    section = task_section
  )
}

direct <- "direct probability"

task_tables <- function(run) {
  replies <- with_several_wordings(run$replies)
  list(
    prompt_task = task_shares(run),
    prompt_replies = by_group(replies, c(wording_keys(replies), "status"), function(x) {
      data.frame(n = nrow(x))
    })
  )
}

# Which text each way of asking preferred, trial by trial, after the model's own scores.
wording_trials <- function(run) {
  design <- run$design
  columns <- c(
    "model",
    "prompt_name",
    design$by,
    grouping_columns(design),
    design$factors
  )
  named <- function(rows, from, name) {
    if (NROW(rows)) {
      rows$prompt_name <- as.character(rows[["prompt_name"]] %||% name %||% "prompt")
      cbind(rows[unique(c(columns, "outcome", "tie", "difference"))], read_from = from)
    }
  }
  asked <- prompt_trials(run)
  name <- run$trials[["prompt_name"]][run$trials$method == "prompt"][1]
  odds <- over_both_orders(asked, design)
  said <- if (is.null(odds)) {
    asked
  } else {
    asked[is.na(match_rows(asked, odds, wording_keys(asked))), ]
  }
  rows <- stack_rows(list(
    named(odds, "log odds", name),
    named(said, "answers", name),
    named(
      rating_differences(rated_texts(run), design),
      "ratings",
      run$ratings$prompt_name[1]
    )
  ))
  scored <- without_repeats(surprisal_trials(run))
  rows <- stack_rows(list(
    named(scored[scored$model %in% rows$model, ], "scores", direct),
    rows
  ))
  if (!is.null(rows)) {
    wordings <- vapply(
      task_records(run, c("choice", "rating")),
      \(x) x$wording$name,
      ""
    )
    rows$prompt_name <- droplevels(factor(
      rows$prompt_name,
      unique(c(direct, wordings, rows$prompt_name))
    ))
    rows[!is.na(rows$outcome), ]
  }
}

# The main tests under each wording, and whether each conclusion is that of the model's
# first way, which is its direct probabilities if it has them.
wording_tables <- function(run) {
  design <- run$design
  rows <- if (is_choice(design)) wording_trials(run)
  if (
    is.null(rows) ||
      n_groups(rows, c("model", "prompt_name")) == n_groups(rows, "model")
  ) {
    return(NULL)
  }
  rows <- with_stimulus_columns(rows, run, model_columns(design))
  shares <- task_shares(run)
  ways <- c("model", "prompt_name", "read_from")
  scored <- rows[rows$prompt_name == direct, ]
  rates <- by_group(rows, ways, function(own) {
    share <- shares[match_rows(own[1, ], shares, ways[1:2]), ]
    both <- if (own$prompt_name[1] != direct) method_agreement(own, scored, design)
    cbind(
      on_answers = share$on_answers,
      does_task = share$does_task,
      outcome_rates(own, design, character())[c("n", "rate", "conf.low", "conf.high")],
      agreement = both$rate %||% NA_real_,
      r = both$r %||% NA_real_
    )
  })
  keys <- c("model", design$by)
  table <- by_group(rows, c(keys, "prompt_name"), map = map_parallel, function(own) {
    found <- choice_conclusions(own, design)
    if (isFALSE(rates$does_task[match_rows(own[1, ], rates, ways)])) {
      found[c("estimate", "conf.low", "conf.high", "p.value")] <- NA_real_
      found$verdict <- "not tested"
      found$conclusion <- "not doing the task"
    }
    found
  })
  list(wording_rates = rates, wording_sensitivity = with_survival(table, keys))
}

describe_task_faults <- function(analysis) {
  c(
    for_each_model(analysis, "prompt_task", function(name, tables, design) {
      several <- n_groups(analysis$tables$prompt_task, "prompt_name") > 1
      describe_off_task(name, tables$prompt_task, several)
    }),
    for_each_model(analysis, "prompt_replies", function(name, tables, design) {
      replies <- tables$prompt_replies
      cut <- sum(replies$n[replies$status == "thought cut short"])
      rejected <- sum(replies$n[replies$status == "rejected"])
      paragraph(
        if (cut) {
          glue(
            "{name} did not finish its thought in {count_text(cut)} of
            {counted(sum(replies$n), 'prompt')}, so the thought was closed for it."
          )
        },
        if (rejected) {
          glue("The provider of {name} rejected {counted(rejected, 'prompt')}.")
        }
      )
    })
  )
}

describe_off_task <- function(name, shares, several) {
  paragraph(lapply(split_rows(shares[!shares$does_task, ], "read_from"), function(off) {
    where <- if (several) paste(" under", and_list(in_quotes(off$prompt_name)))
    sizes <- pmax(signif(100 * off$on_answers, 2), 0.001)
    sizes <- ifelse(sizes == 0.001, "under 0.001", as.character(sizes))
    why <- if (off$read_from[1] == "replies") {
      glue(
        "{count_text(round(sum(off$n * off$on_answers)))} of its
        {counted(sum(off$n), 'reply')} gave a clear answer"
      )
    } else {
      glue(
        "on average it put {and_list(paste0(sizes, '%'))} of its probability on the
        answers"
      )
    }
    glue("{name} did not do the task{where}: {why}. Those answers were not tested.")
  }))
}

describe_wordings <- function(name, tables, design) {
  rates <- tables$wording_rates
  rates <- rates[!rates$does_task %in% FALSE, ]
  # The paragraph on a single choice prompt says this already.
  single <- all(rates$prompt_name %in% c(direct, "prompt")) &&
    !is.null(tables$prompt_position)
  if (nrow(rates) < 2 || single) {
    return(NULL)
  }
  how <- ifelse(
    rates$prompt_name == direct,
    "by its direct probabilities",
    glue("under {in_quotes(rates$prompt_name)}, by its {rates$read_from}")
  )
  beside <- ifelse(
    is.na(rates$r),
    "",
    glue(" (r = {proportion(rates$r)} with the direct ones)")
  )
  paragraph(
    glue(
      "{name} preferred {design$choice$option} in these shares of trials:
      {paste0(percent(rates$rate), ' ', how, beside, collapse = '; ')}."
    ),
    describe_changes(tables$wording_sensitivity, design)
  )
}

describe_task_methods <- function(analysis) {
  records <- task_records(analysis, c("choice", "rating", "production", "cloze"))
  names <- vapply(records, \(record) record$wording$name, "")
  each <- lapply(split(records, factor(names, unique(names))), function(same) {
    describe_wording(same, analysis$design, length(unique(names)) > 1)
  })
  replies <- analysis$replies
  c(
    unname(unlist(each)),
    paragraph(
      if (!is.null(replies[["answer"]])) "An unclear reply counted as missing.",
      if (
        any(
          nzchar(replies[["raw_response"]]) & replies$model %in% analysis$answers$model
        )
      ) {
        glue(
          "A hosted model's probabilities are those of the first token of each answer,
          among the alternatives that its server listed."
        )
      },
      if (!is.null(analysis$tables$wording_rates)) {
        glue(
          "Wordings were compared by which text each preferred in each trial: by the log
          odds over both orders, by the answers where there were no probabilities, or by
          the two texts' ratings. Ties were left out."
        )
      }
    )
  )
}

describe_wording <- function(records, design, several) {
  wording <- exact_list(records[[1]]$wording)
  task <- records[[1]]$task
  models <- and_list(vapply(records, describe_asking, ""))
  answers <- names(wording$answers) %||% unlist(wording$answers)
  shown <- \(text) in_quotes(prompt_wording(text, wording, design))
  opening <- switch(
    task,
    choice = "every item was put, in both orders, to",
    rating = "every text was put alone to",
    production = "replies were written by",
    cloze = "the next word was given by"
  )
  paragraph(
    capitalised(paste0(
      if (several) glue("under the wording {in_quotes(wording$name)}, "),
      paste0(opening, " ", models, ".")
    )),
    if (isTRUE(nzchar(wording$system))) {
      glue("The system message was {shown(wording$system)}.")
    },
    if (length(wording$examples)) {
      glue("The model first saw {counted(length(wording$examples), 'example')}.")
    },
    if (isTRUE(nzchar(shown(wording$template)) && nchar(shown(wording$template)) > 2)) {
      glue("The prompt was {shown(wording$template)}.")
    },
    if (
      isTRUE(nzchar(wording$cue)) &&
        any(vapply(records, \(x) identical(x$read_as, "text"), NA))
    ) {
      glue("As plain text, it ended in {in_quotes(wording$cue)}.")
    },
    if (length(answers)) glue("The answers were {and_list(shown(answers))}."),
    if (task == "rating" && !identical(answers, as.character(records[[1]]$values))) {
      glue("They counted as {and_list(unlist(records[[1]]$values))}.")
    },
    if (isTRUE(nzchar(wording$fragment))) {
      glue("Each reply went on from {shown(wording$fragment)}.")
    },
    if (
      (task == "cloze" &&
        is.null(wording$template) ||
        isTRUE(nzchar(wording$fragment))) &&
        any(vapply(records, \(x) identical(x$read_as, "chat"), NA))
    ) {
      "A hosted chat model was asked to continue that text."
    }
  )
}

describe_asking <- function(record) {
  sampled <- function(x) {
    glue(
      "at temperature {x$temperature}, with seed {x$seed} and at most
      {counted(x$max_tokens, 'token')}"
    )
  }
  how <- if (record$kind == "hosted") {
    settings <- paste(names(record$requested), "=", unlist(record$requested))
    c(
      glue(
        "served as {toString(unlist(record$returned))} on
        {toString(unlist(record$dates))}"
      ),
      counted(record$repeats, "sample"),
      if (length(record$requested)) {
        toString(settings)
      } else {
        "the provider's default settings"
      }
    )
  } else {
    c(
      if (record$read_as == "text") "as plain text" else "through its chat template",
      if (!is.null(record$thought)) paste("after thinking", sampled(record$thought)),
      if (is.null(record$sampling)) {
        "by the probabilities of the answers"
      } else {
        paste(counted(record$sampling$samples, "sample"), sampled(record$sampling))
      }
    )
  }
  glue("{record$name} ({paste(how, collapse = '; ')})")
}

# A template on one line, with words in the place of its slots.
prompt_wording <- function(text, wording, design) {
  named <- if (isTRUE(wording$name_options)) " ([its name])" else ""
  slots <- c(
    context = if (isTRUE(design$has_context)) "[context]" else "",
    first_name = named,
    second_name = named,
    first = "[first option]",
    second = "[second option]"
  )
  for (slot in names(slots)) {
    text <- gsub(paste0("{", slot, "}"), slots[[slot]], text, fixed = TRUE)
  }
  text <- gsub("(?<!\\{)\\{([^{}]+)\\}", "[\\1]", text, perl = TRUE)
  gsub("\n+", " / ", trimws(text))
}

wording_headline <- function(analysis) {
  design <- analysis$design
  table <- analysis$tables$wording_sensitivity
  table <- table[table$term == "overall preference" & table$prompt_name != direct, ]
  # One choice prompt is the topic of prompting.
  if (!NROW(table) || all(table$prompt_name == "prompt")) {
    return(NULL)
  }
  table$null <- 50
  on <- glue("trials in which {design$choice$option} was preferred")
  claims <- rate_rows(table, design, on, design$by)
  claims$claim <- paste("wording", in_quotes(table$prompt_name))
  off <- table$conclusion == "not doing the task"
  claims$finding[off] <- "did not do the task"
  asked <- claims[claims$model %in% claims$model[!off], ]
  asked$part <- joined_texts(asked$part, asked$claim, ", ")
  changed <- table$survives %in% FALSE
  headline(
    c(
      if (nrow(asked)) answer_rates(asked, design, "When asked,"),
      if (!all(is.na(table$survives[!table$main]))) {
        who <- if (any(changed)) {
          some_models(claims$model[changed], claims$model)
        } else {
          "any model"
        }
        glue(
          "The way of asking {if (any(changed)) 'changed' else 'did not change'} the
        verdict for {who}."
        )
      }
    ),
    claims,
    "wordings",
    paragraph(
      "Each way of asking, with 95% intervals.",
      if (any(off)) "A cross marks a model that did not do the task."
    ),
    leads = TRUE
  )
}

task_section <- function(parts) {
  table <- parts$tables$wording_sensitivity
  option <- parts$design$choice$option
  section_if(
    parts$tables$prompt_task %||% parts$tables$prompt_replies,
    parts$figure(
      "wordings",
      "Each model's preference, by its direct probabilities and under each wording.",
      "A cross marks a model that did not do the task.",
      interval_phrase(parts$design)
    ),
    parts$table(
      "wording_rates",
      "Each wording beside the direct probabilities",
      # A rate has one interval, which is in the table of tests.
      hide = c("conf.low", "conf.high"),
      headers = c(
        rate = paste("Preferred", option),
        agreement = "Same choice as direct",
        r = "r with direct"
      )
    ),
    if (!is.null(table)) {
      table_block(
        conclusion_overview(table),
        "Conclusions under each wording; a cross marks one that changed"
      )
    },
    parts$table("wording_sensitivity", "The tests under each wording", folded = TRUE),
    parts$table(
      "prompt_task",
      "How much fell on the answers",
      folded = !is.null(table)
    ),
    parts$table("prompt_replies", "Replies by status")
  )
}

#' @rdname plot_choices
#' @export
plot_wordings <- function(run) {
  run <- as_opened_run(run)
  rates <- plot_table(run, "wording_rates", wording_tables)
  rates$.x <- factor(rates$prompt_name, rev(levels(rates$prompt_name)))
  rates$.series <- rates$.model
  off <- rates$does_task %in% FALSE
  rates$.crossed <- ifelse(off, rates$rate, NA)
  rates[off, c("rate", "conf.low", "conf.high")] <- NA
  plot <- point_plot(rates, "rate", design = run$design) +
    ggplot2::geom_point(
      aes(y = .data$.crossed),
      position = ggplot2::position_dodge(0.6),
      shape = 4,
      show.legend = FALSE,
      na.rm = TRUE
    ) +
    reference_line(0.5) +
    percent_axis() +
    ggplot2::scale_x_discrete(NULL, labels = \(x) wrap_labels(x, 28)) +
    ggplot2::coord_flip() +
    ggplot2::labs(
      y = glue("Trials in which {run$design$choice$option} was preferred")
    ) +
    theme_psylm()
  line <- max(0.3, 0.14 * nlevels(rates$.model))
  sized(plot, text_width, 1.4 + line * nlevels(rates$.x))
}
