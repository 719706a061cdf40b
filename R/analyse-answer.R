# The first screen, put together from the topics' headlines.

max_answer_sentences <- 3
max_answer_words <- 90
max_lead_height <- 5.7 # Inches. A taller figure would shrink until it was illegible.

# The `answer`, the table of `claims`, the `cautions` that qualify them, and the `lead`
# topic's headline.
first_screen <- function(analysis) {
  lines <- lapply(topics(), \(topic) {
    if (!is.null(topic$headline)) topic$headline(analysis)
  })
  lines <- Filter(\(line) length(line$answer) || NROW(line$claims), lines)
  lines <- lines[order(vapply(lines, \(line) !length(line$answer), NA))]
  drawn <- names(from_topics("figures", analysis))
  has_figure <- vapply(lines, \(line) any(line$figure %in% drawn), NA)
  leads <- vapply(lines, `[[`, NA, "leads")
  lead <- c(which(has_figure & leads), which(has_figure), seq_along(lines))[1]
  claims <- stack_rows(lapply(lines, `[[`, "claims"))
  if (!is.null(claims)) {
    models <- model_names(analysis$design$all_models, analysis$design)
    people <- grep("^people", claims$model, value = TRUE)
    claims$model <- factor(claims$model, unique(c(people, models, claims$model)))
  }
  list(
    answer = short_answer(lapply(lines, `[[`, "answer"), lead),
    claims = claims,
    cautions = enc2utf8(c(
      from_topics("cautions", analysis),
      describe_failures(analysis)
    )),
    lead = if (length(lines)) lines[[lead]]
  )
}

# The first topic has two sentences, the topic of the figure comes next, and then each
# other topic has one, for as long as there is room.
short_answer <- function(answers, lead) {
  topic <- rep(seq_along(answers), lengths(answers))
  if (!length(topic)) {
    return("This run has nothing to test. The sections below show its scores.")
  }
  place <- sequence(lengths(answers))
  sentences <- unlist(answers)
  first <- topic == topic[1]
  wanted <- order(
    !(place == 1 & (first | topic == lead)),
    !(first & place == 2),
    topic != lead,
    place
  )
  words <- cumsum(lengths(strsplit(sentences[wanted], " ", fixed = TRUE)))
  room <- min(max(sum(words <= max_answer_words), 1), max_answer_sentences)
  enc2utf8(paragraph(sentences[sort(wanted[seq_len(room)])]))
}

# What the terminal prints.
summary_text <- function(analysis) {
  screen <- analysis$first_screen %||% first_screen(analysis)
  wrap <- function(text) if (length(text)) c("", strwrap(text, 79))
  lines <- c(
    run_title(analysis),
    wrap(screen$answer),
    if (!is.null(screen$claims)) c("", printed_claims(screen$claims)),
    unlist(lapply(screen$cautions, wrap))
  )
  paste(lines, collapse = "\n")
}

# The plots of all figures by name, as functions, and the `lead` figure's name and
# caption. Where the lead topic has no figure that fits, its claims are drawn.
report_figures <- function(analysis, screen) {
  plots <- from_topics("figures", analysis)
  lead <- screen$lead
  name <- intersect(lead$figure, names(plots))
  plot <- if (length(name)) plots[[name]](analysis)
  caption <- lead$caption
  fits <- !is.null(plot) && attr(plot, "inches")[2] <= max_lead_height
  if (!is.null(plot)) {
    plots[[name]] <- \(analysis) plot
  }
  if (!fits && !all(is.na(lead$claims$estimate))) {
    own <- lead$claims
    own$model <- factor(own$model, levels(screen$claims$model))
    summary <- claims_plot(own, analysis$design)
    plots$claims <- \(analysis) summary
    name <- "claims"
    caption <- attr(summary, "caption")
  }
  list(plots = plots, lead = if (length(name)) list(name = name, caption = caption))
}
