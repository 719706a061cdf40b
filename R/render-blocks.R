# What a section is made of. The report, Word and LaTeX each draw these.

new_block <- function(type, ...) exact_list(list(type = type, ...), "psylm_block")

text_block <- function(text, style = "plain") {
  lapply(Filter(nzchar, text), \(each) new_block("text", text = each, style = style))
}

max_paragraph_words <- 130

# Prose in which a long paragraph is broken between sentences, into even parts.
prose_blocks <- function(paragraphs) {
  between <- "(?<=\\.) (?=(The|With|For|In|Its?|Against|Averaged) )"
  parts <- lapply(strsplit(paragraphs, between, perl = TRUE), function(sentences) {
    words <- lengths(strsplit(sentences, " ", fixed = TRUE))
    n <- ceiling(sum(words) / max_paragraph_words)
    part <- floor(n * (cumsum(words) - words / 2) / sum(words))
    vapply(split(sentences, part), paste, "", collapse = " ")
  })
  text_block(unname(unlist(parts)))
}

heading_block <- function(text, level) new_block("heading", text = text, level = level)

folded_above_rows <- 24

# `file` names the table in tables/ that has every digit. `...` is for display_table().
table_block <- function(table, caption, file = NULL, folded = FALSE, ...) {
  if (NROW(table)) {
    new_block(
      "table",
      table = table,
      caption = caption,
      file = file,
      folded = folded || nrow(table) > folded_above_rows,
      display = list(...)
    )
  }
}

shown_table <- function(block, table = block$table) {
  do.call(display_table, c(list(table), block$display))
}

# `figure` has the `files` of a saved figure, PNG first, and its size in `inches`.
figure_block <- function(figure, caption) {
  if (!is.null(figure)) {
    new_block("figure", files = figure$files, inches = figure$inches, caption = caption)
  }
}

# The blocks of a section, or nothing if the table that it rests on is absent.
section_if <- function(table, ...) {
  if (!is.null(table)) {
    lapply(list(...), function(part) {
      if (is.character(part)) text_block(paste(part, collapse = " "), "note") else part
    })
  }
}

flat_blocks <- function(x) {
  if (inherits(x, "psylm_block")) {
    list(x)
  } else {
    do.call(c, lapply(unname(x), flat_blocks))
  }
}

block_types <- function(blocks) vapply(blocks, `[[`, "", "type")

# A function that numbers the blocks it is given, tables and figures apart.
new_numbering <- function() {
  count <- c(table = 0, figure = 0)
  function(blocks) {
    lapply(blocks, function(block) {
      if (block$type %in% names(count)) {
        count[block$type] <<- count[block$type] + 1
        block$label <- paste(capitalised(block$type), count[block$type])
      }
      block
    })
  }
}

# Letters that stand for a statistic: before its degrees of freedom or its value.
statistic_symbol <- paste0(
  "(?<![\\p{L}\\p{N}_|])",
  "(?:[tF](?=\\(\\d)|(?:[prznBM]|SE|SD)(?= [=<>] )|R(?=\u00b2)|[tF](?= (or F )?test))"
)
header_symbol <- "^(?:[prntFB]|df|SE|SD|R(?=\u00b2))(?![\\p{L}\\p{N}])"

# Texts with APA's italics. `plain` and `italic` each turn a piece of text into markup.
with_italics <- function(texts, plain, italic, pattern = statistic_symbol) {
  pieces <- regmatches(texts, gregexpr(pattern, texts, perl = TRUE), invert = NA)
  owner <- factor(rep(seq_along(texts), lengths(pieces)), seq_along(texts))
  symbol <- sequence(lengths(pieces)) %% 2 == 0
  pieces <- as.character(unlist(pieces))
  marked <- plain(pieces)
  marked[symbol] <- italic(pieces[symbol])
  vapply(split(marked, owner), paste, "", collapse = "", USE.NAMES = FALSE)
}

# The pattern of what is italic in a block of text.
italic_pattern <- function(block) {
  if (block$style == "reference") reference_italics(block$text) else statistic_symbol
}

# How many characters each column of a shown table needs, if words wrap and numbers do
# not. A column of long texts gets more, so that it is not one word wide.
column_widths <- function(shown) {
  longest <- function(texts) max(nchar(unique(texts), "width"), 1)
  longest_word <- function(texts) longest(unlist(strsplit(unique(texts), " ")))
  widths <- Map(
    function(cells, header, numeric) {
      whole <- longest(cells)
      words <- max(min(longest_word(cells), 24), min(whole / 2.5, 26), min(whole, 12))
      max(if (numeric) whole else words, min(longest_word(header), 24))
    },
    shown$cells,
    names(shown$cells),
    shown$numeric
  )
  unname(unlist(widths))
}

# The type size in points, up to `largest`, at which such columns fit `width` points.
fitting_type <- function(widths, width, largest) {
  min(largest, floor(2 * width / sum(0.56 * widths + 1)) / 2)
}

file_bytes <- function(file) readBin(file, "raw", file.size(file))
