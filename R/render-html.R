# The pieces of a report. htmltools escapes every string that is not marked as
# HTML, and only psylm's own style sheet and script are so marked.

tag <- function(.element, ...) htmltools::tag(.element, list(...), .noWS = "inside")

paragraphs <- function(texts, ...) {
  lapply(Filter(nzchar, texts), \(text) tag("p", text, ...))
}

bullets <- function(texts, ...) tag("ul", lapply(texts, \(x) tag("li", x)), ...)

folded_above_rows <- 24
max_shown_rows <- 600

# Cells are pasted as escaped text, since tag objects for thousands are slow.
html_table <- function(table, caption, file = NULL, folded = FALSE, ...) {
  if (!NROW(table)) {
    return(NULL)
  }
  shown <- display_table(utils::head(table, max_shown_rows), ...)
  cells <- function(element, text, numeric) {
    class <- ifelse(numeric, " class=\"number\"", "")
    class[rep_len(class, length(text)) == "" & nchar(text) > 32] <- " class=\"long\""
    class <- replace(class, is.na(class), "")
    sprintf("<%s%s>%s</%1$s>", element, class, htmltools::htmlEscape(text))
  }
  columns <- Map(\(x, n) cells("td", x, rep(n, length(x))), shown$cells, shown$numeric)
  rows <- paste0("<tr>", do.call(paste0, unname(columns)), "</tr>", collapse = "\n")
  header <- paste(cells("th", names(shown$cells), shown$numeric), collapse = "")
  note <- c(
    shown$footnote,
    if (nrow(table) > max_shown_rows) paste("The first", max_shown_rows, "rows."),
    if (!is.null(file)) sprintf("In full: tables/%s.csv", file)
  )
  body <- list(
    tag(
      "div",
      class = "scroll",
      tag(
        "table",
        tag("thead", tag("tr", htmltools::HTML(header))),
        tag("tbody", htmltools::HTML(rows))
      )
    ),
    paragraphs(trimws(paste(note, collapse = " ")), class = "note")
  )
  open <- if (!folded && nrow(table) <= folded_above_rows) NA
  tag("details", open = open, tag("summary", caption), body)
}

html_figure <- function(figure, caption) {
  if (is.null(figure)) {
    return(NULL)
  }
  bytes <- readBin(figure$file, "raw", file.size(figure$file))
  source <- gsub("\n", "", jsonlite::base64_enc(bytes), fixed = TRUE)
  tag(
    "figure",
    tag(
      "img",
      src = paste0("data:image/png;base64,", source),
      alt = caption,
      width = round(figure$inches[1] * 100)
    ),
    tag("figcaption", caption)
  )
}

report_asset <- function(name) {
  file <- system.file("extdata", "report", name, package = "psylm")
  htmltools::HTML(readr::read_file(file))
}

html_page <- function(title, opening, sections) {
  sections <- Filter(\(content) length(unlist(content)) > 0, sections)
  ids <- tolower(gsub("[^A-Za-z]+", "-", names(sections)))
  blocks <- unname(Map(
    function(id, heading, content) {
      tag("section", id = id, tag("h2", heading), content)
    },
    ids,
    names(sections),
    sections
  ))
  links <- unname(Map(
    \(id, x) tag("a", href = paste0("#", id), x),
    ids,
    names(sections)
  ))
  policy <- paste(
    "default-src 'none'; img-src data:; style-src 'unsafe-inline';",
    "script-src 'unsafe-inline'"
  )
  head <- htmltools::tagList(
    tag("meta", charset = "utf-8"),
    tag("meta", name = "viewport", content = "width=device-width, initial-scale=1"),
    tag("meta", `http-equiv` = "Content-Security-Policy", content = policy),
    tag("title", title),
    tag("style", report_asset("report.css"))
  )
  body <- tag(
    "body",
    tag("header", tag("h1", title), opening),
    blocks[1],
    tag("nav", `aria-label` = "Contents", tag("h2", "Contents"), bullets(links[-1])),
    blocks[-1],
    tag("script", report_asset("report.js"))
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

# The content of a section, or nothing if the table that it rests on is absent.
section_if <- function(table, ...) {
  if (!is.null(table)) {
    lapply(list(...), \(part) {
      if (is.character(part)) paragraphs(paste(part, collapse = " ")) else part
    })
  }
}

interval_phrase <- function(design) {
  units <- if (length(design$clusters)) spoken(design$clusters) else "item"
  glue("Bars are 95% intervals that allow for clustering by {and_list(units)}.")
}
