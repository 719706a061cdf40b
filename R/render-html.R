# Blocks as HTML. htmltools escapes every string that is not marked as HTML, and what is
# so marked here has been escaped, or is psylm's own.

tag <- function(.element, ...) htmltools::tag(.element, list(...), .noWS = "inside")

escaped <- function(text) htmltools::htmlEscape(as.character(text), attribute = TRUE)

html_italics <- function(text, pattern = statistic_symbol) {
  with_italics(text, escaped, \(x) paste0("<i>", escaped(x), "</i>"), pattern)
}

base64 <- function(bytes) gsub("\n", "", jsonlite::base64_enc(bytes), fixed = TRUE)

# The file travels within the page, which is often sent on alone.
download_link <- function(bytes, name, text = name) {
  sprintf(
    "<a download=\"%s\" href=\"data:application/octet-stream;base64,%s\">%s</a>",
    escaped(name),
    base64(bytes),
    escaped(text)
  )
}

copy_button <- function(what) {
  sprintf(
    "<button type=\"button\" class=\"copy\" aria-label=\"Copy %s\">Copy</button>",
    escaped(what)
  )
}

html_blocks <- function(blocks, folder) {
  each <- vapply(blocks, FUN.VALUE = "", function(block) {
    switch(
      block$type,
      heading = sprintf("<h%d>%s</h%1$d>", block$level + 2, escaped(block$text)),
      text = sprintf(
        "<p class=\"%s\">%s</p>",
        block$style,
        html_italics(block$text, italic_pattern(block))
      ),
      table = html_table(block, folder),
      figure = html_figure(block)
    )
  })
  htmltools::HTML(paste(each, collapse = "\n"))
}

html_caption <- function(block) {
  sprintf(
    "<b>%s.</b> <span class=\"caption\">%s</span>",
    block$label,
    escaped(block$caption)
  )
}

max_shown_rows <- 2000
printed_width <- 510 # Points, on A4 within the style sheet's margins.

# Cells are pasted as escaped text, since tag objects for thousands are slow.
html_table <- function(block, folder) {
  table <- block$table
  shown <- shown_table(block, utils::head(table, max_shown_rows))
  # The labels that open a row stay in view when a wide table scrolls.
  labels <- seq_along(shown$numeric) <= min(sum(cumsum(shown$numeric) == 0), 3)
  classes <- paste0(ifelse(shown$numeric, "number", ""), ifelse(labels, "label", ""))
  columns <- Map(
    function(text, class) {
      class <- paste0(class, ifelse(nchar(text) > 32, " long", ""))
      sprintf("<td class=\"%s\">%s</td>", class, escaped(text))
    },
    shown$cells,
    classes
  )
  header <- html_italics(names(shown$cells), header_symbol)
  note <- c(
    shown$footnote,
    if (nrow(table) > max_shown_rows) {
      glue("The first {count_text(max_shown_rows)} rows; the CSV file has them all.")
    }
  )
  csv <- if (is.null(block$file)) {
    name <- paste0(sub(" ", "-", tolower(block$label)), ".csv")
    download_link(charToRaw(enc2utf8(csv_text(table))), name)
  } else {
    file <- file.path(folder, "tables", paste0(block$file, ".csv"))
    download_link(file_bytes(file), basename(file))
  }
  paste0(
    "<details class=\"table\"",
    if (!block$folded) " open",
    "><summary>",
    html_caption(block),
    "</summary>",
    scrolling_table(
      block$label,
      paste0(
        "<thead><tr>",
        paste0(
          "<th scope=\"col\" class=\"",
          classes,
          "\">",
          header,
          "</th>",
          collapse = ""
        ),
        "</tr></thead><tbody>",
        paste0("<tr>", do.call(paste0, unname(columns)), "</tr>", collapse = "\n"),
        "</tbody>"
      ),
      fitting_type(column_widths(shown), printed_width, 8)
    ),
    html_note(note),
    html_tools(copy_button(block$label), csv),
    "</details>"
  )
}

# It takes the focus, so that the arrow keys can scroll it.
scrolling_table <- function(label, rows, printed_size) {
  paste0(
    sprintf(
      "<div class=\"scroll\" tabindex=\"0\" role=\"group\" aria-label=\"%s\">",
      label
    ),
    sprintf("<table style=\"--printed-size: %.1fpt\">", printed_size),
    rows,
    "</table></div>"
  )
}

html_note <- function(sentences) {
  note <- paragraph(sentences)
  if (isTRUE(nzchar(note))) sprintf("<p class=\"note\">%s</p>", escaped(note))
}

html_tools <- function(...) sprintf("<p class=\"tools\">%s</p>", paste(...))

html_figure <- function(block) {
  name <- escaped(basename(block$files[1]))
  paste0(
    sprintf(
      "<figure><img alt=\"%s\" width=\"%d\" height=\"%d\" src=\"%s\">",
      escaped(block$caption),
      round(block$inches[1] * 100),
      round(block$inches[2] * 100),
      paste0("data:image/png;base64,", base64(file_bytes(block$files[1])))
    ),
    "<figcaption>",
    html_caption(block),
    "</figcaption>",
    html_tools(
      copy_button(block$label),
      # The script points this at the picture, which is then in the page only once.
      sprintf("<a class=\"picture\" download=\"%s\">%1$s</a>", name),
      download_link(file_bytes(block$files[2]), basename(block$files[2]))
    ),
    "</figure>"
  )
}

report_asset <- function(name) {
  file <- system.file("extdata", "report", name, package = "psylm")
  htmltools::HTML(readr::read_file(file))
}

# `opening` is the first screen. Each section has a `title` for the contents, perhaps a
# `question` for its heading, and its `content`.
html_page <- function(title, opening, sections, scripts = NULL) {
  titles <- vapply(sections, `[[`, "", "title")
  ids <- tolower(gsub("[^A-Za-z]+", "-", titles))
  blocks <- lapply(seq_along(sections), function(i) {
    heading <- tag("h2", sections[[i]][["question"]] %||% titles[i])
    tag("section", id = ids[i], heading, sections[[i]]$content)
  })
  links <- Map(
    \(id, text) tag("li", tag("a", href = paste0("#", id), text)),
    c("answer", ids),
    c("The answer", titles)
  )
  policy <- paste(
    "default-src 'none'; img-src data:; style-src 'unsafe-inline';",
    "script-src 'unsafe-inline'"
  )
  head <- htmltools::tagList(
    tag("meta", charset = "utf-8"),
    tag("meta", name = "viewport", content = "width=device-width, initial-scale=1"),
    tag("meta", `http-equiv` = "Content-Security-Policy", content = policy),
    tag("link", rel = "icon", href = "data:,"),
    tag("title", title),
    tag("style", report_asset("report.css"))
  )
  contents <- tag(
    "details",
    id = "contents",
    open = NA,
    tag("summary", "Contents"),
    tag("ul", unname(links))
  )
  body <- tag(
    "body",
    tag("nav", `aria-label` = "Contents", contents),
    tag("main", tag("header", id = "answer", tag("h1", title), opening), blocks),
    tag("p", id = "status", role = "status"),
    lapply(c("report.js", scripts), \(name) tag("script", report_asset(name)))
  )
  c(
    "<!DOCTYPE html>",
    "<html lang=\"en\">",
    "<head>",
    as.character(head),
    "</head>",
    as.character(body),
    "</html>"
  )
}
