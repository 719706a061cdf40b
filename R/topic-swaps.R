# The same correct sentences judged in two ways: with the context fixed and the target
# varied, and with the target fixed and the context varied.
swap_topic <- function() {
  list(
    title = "Fixed and varied targets",
    question = "Does it matter whether the target or its context varies?",
    tables = list(swap_tables),
    figures = \(x) if (!is.null(x$tables$paradigms)) list(paradigms = plot_swaps),
    findings = \(x) for_each_model(x, "paradigms", describe_swaps),
    section = swap_section
  )
}

swap_tables <- function(run) {
  swaps <- run$swaps
  if (!NROW(swaps)) {
    return(NULL)
  }
  design <- run$design
  rates <- function(rows, ...) {
    outcome_rates(rows, design, c("model", ...), chance = 0.5)
  }
  list(
    paradigms = rates(swaps, design$by, "target", "paradigm"),
    paradigms_overall = rates(swaps, "target", "paradigm"),
    swap_rates = rates(
      swaps[swaps$paradigm == "target varied", ],
      design$by,
      "target",
      "foil"
    )
  )
}

# Parts of a study can differ widely, so this gives their range and not their mean.
describe_swaps <- function(name, tables, design) {
  clauses <- vapply(
    split_rows(tables$paradigms, "paradigm"),
    FUN.VALUE = "",
    function(x) {
      each <- vapply(split_rows(x, "target"), FUN.VALUE = "", function(rows) {
        ends <- paste(unique(percent(range(rows$rate))), collapse = " to ")
        glue("{ends} of pairs for {rows$target[1]}")
      })
      glue("with the {x$paradigm[1]}, in {and_list(each)}")
    }
  )
  over <- if (length(design$by)) {
    glue(" Ranges are over the levels of {and_list(spoken(design$by))}.")
  }
  glue(
    "{name} preferred the correct sentence,
    {paste(clauses, collapse = '; and ')}.{over}"
  )
}

swap_section <- function(parts) {
  section_if(
    parts$tables$paradigms,
    c(
      "The same correct sentences, each compared with a wrong one in two ways. With",
      "the target varied, the context is the same, so a frequent target has a head",
      "start. With the target fixed, its frequency cancels.",
      parts$design$swap$note
    ),
    parts$figure(
      "paradigms",
      "Accuracy in both paradigms.",
      interval_phrase(parts$design)
    ),
    if (!length(parts$design$by)) {
      parts$table("paradigms_overall", "Both paradigms over all materials")
    },
    parts$table("paradigms", "Both paradigms, by target"),
    parts$table("swap_rates", "Target varied, by foil", folded = TRUE)
  )
}

#' @rdname plot_choices
#' @export
plot_swaps <- function(run) {
  run <- as_opened_run(run)
  table <- plot_table(run, "paradigms", swap_tables)
  table$.x <- factor(table$target, unique(table$target))
  table$.series <- factor(table$paradigm, unique(table$paradigm))
  plot <- point_plot(table, "rate") +
    reference_line(0.5) +
    percent_axis() +
    ggplot2::labs(x = "Correct target", y = "Correct sentence preferred")
  model_by_group(plot)
}
