# The report: the first screen, a section for each topic, the items, and the prose.

# For each topic, its blocks in the order that it gives them.
topic_blocks <- function(analysis, figures) {
  design <- analysis$design
  parts <- list(
    design = design,
    tables = analysis$tables,
    # `shown` changes what the page shows of a table, and not its file.
    table = function(name, caption, ..., shown = identity) {
      table <- with_spoken_terms(analysis$tables[[name]], design)
      if (NROW(table)) table_block(shown(table), caption, name, ...)
    },
    figure = function(name, ...) {
      figure_block(figures[[name]], paste(c(...), collapse = " "))
    }
  )
  lapply(topics(), \(topic) flat_blocks(topic$section(parts)))
}

claims_caption <- "Each claim's size, interval and verdict"

# One self-contained page. `folder` has the tables and the paper already.
report_html <- function(analysis, screen, lead, blocks, texts, folder) {
  numbered <- new_numbering()
  opening <- html_first_screen(analysis, screen, lead, numbered, folder)
  sections <- Map(
    function(topic, own, findings) {
      if (length(own) || length(findings)) {
        figure <- utils::head(which(block_types(own) == "figure"), 1)
        rest <- own[setdiff(seq_along(own), figure)]
        content <- numbered(c(own[figure], prose_blocks(findings), rest))
        c(topic[c("title", "question")], content = list(html_blocks(content, folder)))
      }
    },
    topics(),
    blocks,
    texts$findings
  )
  items <- explorer_data(analysis, from_topics("items", analysis))
  files <- file.path(folder, "paper", paper_files)
  downloads <- mapply(
    download_link,
    lapply(files, file_bytes),
    paper_files,
    names(paper_files)
  )
  prose <- c(method_blocks(texts), result_blocks(texts), reference_blocks(texts))
  sections <- c(
    sections,
    list(
      if (!is.null(items)) {
        list(
          title = "Items",
          question = "Which items drive the results?",
          content = html_explorer(items)
        )
      },
      list(
        title = "Text for a paper",
        content = list(
          htmltools::HTML(html_tools("Download it:", paste(downloads, collapse = " "))),
          html_blocks(prose, folder)
        )
      )
    )
  )
  html_page(
    run_title(analysis),
    opening,
    Filter(length, sections),
    if (!is.null(items)) {
      c("datatables/dataTables.min.js", "alignment.js", "explorer.js")
    }
  )
}

html_first_screen <- function(analysis, screen, lead, numbered, folder) {
  design <- analysis$design
  claims <- screen$claims
  table <- if (!is.null(claims)) {
    block <- numbered(list(table_block(claims, claims_caption)))[[1]]
    csv <- file_bytes(file.path(folder, "tables", "claims.csv"))
    htmltools::HTML(paste0(
      "<details class=\"table claims\" open><summary>",
      html_caption(block),
      "</summary>",
      html_claims(claims),
      html_note(claims_note(claims)),
      html_tools(copy_button(block$label), download_link(csv, "claims.csv")),
      "</details>"
    ))
  }
  created <- substr(analysis$manifest$created, 1, 10)
  list(
    tag(
      "div",
      class = "lead",
      html_blocks(text_block(screen$answer, "answer"), folder),
      html_blocks(numbered(flat_blocks(lead)), folder)
    ),
    table,
    html_blocks(
      c(
        text_block(c(paragraph(screen$cautions), design$materials), "caveat"),
        text_block(design$description),
        text_block(sprintf("A psylm report on scores of %s.", created), "note")
      ),
      folder
    )
  )
}
