# The report and the paper, from the same sections and the same text.

# For each topic, its blocks in the order that it gives them.
topic_blocks <- function(analysis, figures) {
  design <- analysis$design
  parts <- list(
    design = design,
    tables = analysis$tables,
    table = function(name, caption, ...) {
      table <- with_spoken_terms(analysis$tables[[name]], design)
      table_block(table, caption, name, ...)
    },
    figure = function(name, ...) figure_block(figures[[name]], paste(c(...), collapse = " "))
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
        content <- numbered(c(own[figure], text_block(findings), rest))
        c(topic[c("title", "question")], content = list(html_blocks(content, folder)))
      }
    },
    topics(),
    blocks,
    texts$findings
  )
  items <- explorer_data(analysis, from_topics("items", analysis))
  files <- file.path(folder, "paper", paper_files)
  downloads <- mapply(download_link, lapply(files, file_bytes), paper_files, names(paper_files))
  prose <- c(method_blocks(texts), result_blocks(texts), reference_blocks(texts))
  sections <- c(
    sections,
    list(
      if (!is.null(items)) {
        list(title = "Items", question = "Which items drive the results?", content = html_explorer(items))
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
    if (!is.null(items)) c("datatables/dataTables.min.js", "alignment.js", "explorer.js")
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
        text_block(c(screen$cautions, design$materials), "caveat"),
        text_block(design$description),
        text_block(sprintf("A psylm report on scores of %s.", created), "note")
      ),
      folder
    )
  )
}

# A heading above each part of the text that has any.
headed_text <- function(parts, level) {
  flat_blocks(Map(
    \(text, title) if (length(text)) list(heading_block(title, level), text_block(text)),
    parts,
    names(parts)
  ))
}

method_blocks <- function(texts) {
  c(list(heading_block("Method", 1)), headed_text(texts$methods, 2))
}

# `opening` goes before the first topic, and each of `tables` after its topic's text.
result_blocks <- function(texts, opening = NULL, tables = list(NULL)) {
  each <- Map(
    \(text, title, table) if (length(text)) list(heading_block(title, 2), text_block(text), table),
    texts$results,
    names(texts$results),
    tables
  )
  flat_blocks(list(heading_block("Results", 1), opening, each))
}

reference_blocks <- function(texts) {
  if (length(texts$references)) {
    c(list(heading_block("References", 1)), text_block(texts$references, "reference"))
  }
}

paper_files <- c(Word = "paper.docx", LaTeX = "paper.tex", BibTeX = "references.bib")

# Methods and Results, with the first screen and each topic's main table.
write_paper <- function(analysis, screen, lead, blocks, texts, folder) {
  claims <- if (!is.null(screen$claims)) {
    headers <- c(source = "Model", interval = "95% CI")
    block <- table_block(listed_claims(screen$claims), claims_caption, headers = headers)
    replace(block, "note", claims_note(screen$claims))
  }
  tables <- lapply(blocks, function(own) {
    block <- Find(\(block) block$type == "table" && !block$folded, own)
    if (!is.null(block)) {
      block$display$hide <- c(block$display$hide, "note", "small", "test", "std.error")
    }
    block
  })
  shown <- c(if (!is.null(lead)) "Figure 1", if (!is.null(claims)) "Table 1")
  pointer <- if (length(shown)) glue("The main results are in {and_list(shown)}.")
  opening <- list(text_block(paragraph(screen$answer, pointer)), lead, claims)
  body <- new_numbering()(c(method_blocks(texts), result_blocks(texts, opening, tables)))
  title <- run_title(analysis)
  files <- file.path(folder, paper_files)
  write_docx(title, c(body, reference_blocks(texts)), files[1])
  write_text(latex_document(title, body, texts$references), files[2])
  write_text(bibtex(texts$references), files[3])
}
