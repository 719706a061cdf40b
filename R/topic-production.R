# What the models write when they are free to: the share of each code, and its tests.
production_topic <- function() {
  list(
    title = "Free production",
    question = "What do the models write when they are free to?",
    tables = list(production_summaries, production_tests),
    figures = function(analysis) {
      tables <- analysis$tables
      c(
        if (!is.null(tables$production_codes)) list(production = plot_production),
        if (!all(is.na(tables$production_human_comparison$rmse))) {
          list(production_people = plot_production_people)
        }
      )
    },
    findings = \(analysis) describe_production(analysis, stats = FALSE),
    results = \(analysis) describe_production(analysis, stats = TRUE),
    methods = describe_production_methods,
    headline = production_headline,
    items = production_items,
    section = production_section
  )
}

code_shares <- function(rows) {
  counts <- table(rows$code)
  if (sum(counts)) {
    data.frame(
      code = factor(names(counts), names(counts)),
      n = as.vector(counts),
      share = as.vector(counts) / sum(counts)
    )
  }
}

production_summaries <- function(run) {
  humans <- if (!is.null(run$productions)) run_humans(run)
  run <- production_run(run)
  if (is.null(run)) {
    return(NULL)
  }
  rows <- run$productions
  design <- run$design
  keys <- wording_keys(rows)
  cells <- c(design$by, design$factors)
  reviewed <- rows[rows$reviewed == 1, ]
  reviewed <- reviewed[!duplicated(reviewed$sentence), ]
  with_prefix(
    list(
      replies = by_group(rows, keys, function(own) {
        written <- own[!is.na(own$code), ]
        data.frame(
          n = nrow(written),
          n_missing = nrow(own) - nrow(written),
          prompts = n_groups(written, c("item", cells)),
          different = n_groups(written, c("item", cells, "reply")),
          other_share = mean(written$code == "other")
        )
      }),
      shares = by_group(rows, keys, code_shares),
      codes = by_group(rows, c(keys, cells), code_shares),
      rates = outcome_rates(rows, design, c(keys, cells)),
      review = by_group(reviewed, "coded_as", function(own) {
        data.frame(
          n = nrow(own),
          right = sum(own$code == own$coded_as),
          rate = mean(own$code == own$coded_as)
        )
      }),
      human_comparison = if (length(cells) && is_comparable(humans, run)) {
        by_group(rows[!is.na(rows$outcome), ], setdiff(keys, "model"), function(own) {
          compare_with_people(own, humans, design)$human_comparison
        })
      }
    ),
    "production_"
  )
}

production_tests <- function(run) {
  run <- production_run(run)
  tables <- study_tables(run, run$productions, "outcome", function(rows) {
    study_plan(run$design, rows, "outcome", null = 0.5)
  })
  with_prefix(tables, "production_")
}

describe_production <- function(analysis, stats) {
  analysis <- production_run(analysis)
  review <- analysis$tables$production_review
  c(
    if (!is.null(analysis)) {
      for_each_wording(analysis, "production_", "replies", function(...) {
        describe_written(..., stats = stats)
      })
    },
    if (!is.null(review)) {
      glue(
        "Of {counted(sum(review$n), 'different sentence')} that were reviewed, the
        automatic code was right for {percent(sum(review$right) / sum(review$n), 1)}.
        The reviewed codes were used."
      )
    }
  )
}

describe_written <- function(name, tables, design, stats) {
  replies <- tables$replies
  shares <- tables$shares
  missing <- if (replies$n_missing) {
    glue("{counted(replies$n_missing, 'request')} got no reply.")
  }
  if (is.null(shares)) {
    return(glue("{name} wrote no reply."))
  }
  paragraph(
    glue(
      "Of {count_text(replies$n)} replies by {name},
      {and_list(paste(percent(shares$share), 'were', shares$code))}."
    ),
    missing,
    if (replies$different == replies$prompts && replies$n > replies$prompts) {
      "All its replies to a prompt were the same, so the repeats add nothing."
    },
    if (!is.null(tables$rates)) {
      labels <- cell_labels(tables$rates, c(design$by, design$factors))
      glue(
        "Leaving out other replies, it
        {outcome_phrase(tables$rates, design, noun = 'reply')}{cell_rates(tables$rates,
        labels)}."
      )
    },
    describe_choices(tables, design, stats),
    describe_rmse_to_people(tables$human_comparison)
  )
}

describe_production_methods <- function(analysis) {
  records <- task_records(analysis, "production")
  if (!length(records)) {
    return(NULL)
  }
  patterns <- unlist(records[[1]]$patterns)
  paragraph(
    if (length(patterns)) {
      glue(
        "A reply got the code whose pattern matched earliest in it:
        {paste0(names(patterns), ', ', in_quotes(patterns), collapse = '; ')}."
      )
    } else {
      glue(
        "A reply was coded automatically as passive or active by its first object
        relative clause, in a dependency parse by spaCy. A passive needed no agent."
      )
    },
    if (!is.null(records[[1]]$head)) {
      "The clause had to modify the item's head noun, or the word one."
    },
    "Any other reply was coded as other, and left out of the rates and tests.",
    if (any(vapply(records, \(record) nzchar(record$wording$fragment), NA))) {
      "After a fragment, only the sentence that it began was coded."
    },
    describe_fits(analysis$tables$production_fits, "the codes")
  )
}

production_headline <- function(analysis) {
  analysis <- production_run(analysis)
  if (is.null(analysis)) {
    return(NULL)
  }
  design <- analysis$design
  tables <- part_tables(analysis$tables, "production_")
  keys <- c("prompt_name", design$by)
  on <- glue("the share of {design$choice$option} among coded replies")
  rates <- rate_rows(tables$bias, design, on, keys)
  effects <- effect_rows(tables, design, on, keys)
  other <- unique(percent(range(
    c(tables$replies$other_share, NA),
    na.rm = !is.null(tables$shares)
  )))
  with_people <- !all(is.na(tables$human_comparison$rmse))
  headline(
    c(
      answer_rates(rates, design, "In what they wrote,"),
      if (!is.null(tables$shares)) {
        glue(
          "Replies that had none of the codes made up
          {paste(other, collapse = ' to ')}."
        )
      },
      answer_effects(effects)
    ),
    stack_rows(list(rates, effects)),
    if (with_people) "production_people" else "production",
    if (with_people) {
      glue("{capitalised(on)}, beside people's, with 95% intervals.")
    } else {
      "How the replies that each model wrote were coded."
    },
    leads = TRUE
  )
}

production_items <- function(run) {
  written <- production_run(run)
  rows <- written$productions
  what <- under_wording(
    glue("share of {written$design$choice$option} in replies"),
    rows
  )
  item_column(run, rows, "outcome", what)
}

production_section <- function(parts) {
  section_if(
    parts$tables$production_replies,
    "productions.csv holds every reply. `psylm review` corrects their codes.",
    parts$figure("production", "The codes of all replies, by condition."),
    parts$table(
      "production_replies",
      "Replies, and the share that was coded as other",
      headers = c(different = "Different replies", other_share = "Other")
    ),
    parts$table("production_rates", "Rates without the other replies", hide = "ties"),
    parts$figure(
      "production_people",
      "Those rates beside people's, with 95% intervals."
    ),
    parts$table("production_human_comparison", "Written replies against people's"),
    test_tables(parts, "production_", "written replies", folded = TRUE),
    parts$table("production_codes", "Codes by condition", folded = TRUE),
    parts$table("production_review", "The automatic codes that were reviewed")
  )
}

#' @rdname plot_choices
#' @export
plot_production <- function(run) {
  run <- as_opened_run(run)
  codes <- plot_table(run, "production_codes", production_summaries)
  named <- intersect("prompt_name", names(codes))
  codes$.panel <- panel_labels(codes, c(".model", named, ".group"))
  colours <- c(palette_of(nlevels(codes$code) - 1), "grey88")
  plot <- ggplot2::ggplot(codes, aes(.data$.x, .data$share, fill = .data$code)) +
    ggplot2::geom_col(
      position = ggplot2::position_stack(reverse = TRUE),
      width = 0.78
    ) +
    ggplot2::scale_fill_manual(NULL, values = colours) +
    percent_axis() +
    ggplot2::labs(x = factor_title(run$design), y = "Share of replies")
  in_panels(
    plot,
    across = if (length(named)) min(max(n_groups(codes, named), 2), 4) else 4
  )
}

plot_production_people <- function(run) {
  rates <- plot_table(run, "production_rates", production_summaries)
  if (!is.null(rates[["prompt_name"]])) {
    rates$.group <- panel_labels(rates, c("prompt_name", ".group"))
  }
  humans <- plot_table(run, "human_rates", human_summaries)
  beside_humans(rates, humans, production_run(run)$design)
}
