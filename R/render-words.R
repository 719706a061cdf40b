max_plotted_texts <- 8
words_a_line <- 16

#' Plot surprisal word by word
#'
#' @param scores A table from [score()] or `psylm score` at the word level.
#' @param text The column that says which text a word belongs to. By default a
#'   text starts wherever `word_position` is 1.
#' @return A ggplot object, of the first 8 lines of 16 words.
#' @examples
#' plot_words(data.frame(
#'   word = c("Birds", "sing."), word_position = 1:2, surprisal = c(2, 1)
#' ))
#' @export
plot_words <- function(scores, text = NULL) {
  check_columns(scores, c("word", "surprisal", text %||% "word_position"), "`scores`")
  local_utf8()
  id <- if (is.null(text)) {
    cumsum(scores$word_position == 1)
  } else {
    group_ids(scores, text)
  }
  words <- data.frame(word = scores$word, surprisal = scores$surprisal, id = id)[
    order(id),
  ]
  place <- stats::ave(words$id, words$id, FUN = seq_along) - 1
  words$line <- group_ids(
    list2DF(list(a = words$id, b = place %/% words_a_line)),
    c("a", "b")
  )
  lines <- max(words$line)
  words <- words[words$line <= max_plotted_texts, ]
  words$.x <- factor(seq_len(nrow(words)))
  unit <- if (!is.null(scores[["unit"]])) paste0(" (", scores$unit[1], ")")
  plot <- ggplot2::ggplot(words, aes(.data$.x, .data$surprisal, group = .data$id)) +
    ggplot2::geom_line(colour = model_colours[1], na.rm = TRUE) +
    ggplot2::geom_point(colour = model_colours[1], na.rm = TRUE) +
    ggplot2::facet_wrap("line", ncol = 1, scales = "free_x") +
    ggplot2::scale_x_discrete(labels = \(x) words$word[as.integer(x)]) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(
      x = NULL,
      y = paste0("Surprisal", unit),
      caption = if (lines > max_plotted_texts) {
        sprintf("The first %d of %d lines.", max_plotted_texts, lines)
      }
    ) +
    theme_psylm() +
    ggplot2::theme(
      strip.text = ggplot2::element_blank(),
      axis.text.x = ggplot2::element_text(angle = 30, hjust = 1)
    )
  sized(plot, text_width, 0.6 + 1.4 * max(words$line))
}
