# Methods, Results and References, for the report and as files for a paper.

# A heading above each part of the text that has any.
headed_text <- function(parts, level) {
  flat_blocks(Map(
    \(text, title) {
      if (length(text)) list(heading_block(title, level), text_block(text))
    },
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
    \(text, title, table) {
      if (length(text)) list(heading_block(title, 2), prose_blocks(text), table)
    },
    # A topic without tests has only its findings to report.
    Map(
      \(topic, results, findings) if (is.null(topic$results)) findings else results,
      topics(),
      texts$results,
      texts$findings
    ),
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
    block <- table_block(
      listed_claims(screen$claims),
      claims_caption,
      headers = headers
    )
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
  opening <- list(
    text_block(c(paragraph(screen$answer, pointer), paragraph(screen$cautions))),
    lead,
    claims
  )
  body <- new_numbering()(c(
    method_blocks(texts),
    result_blocks(texts, opening, tables)
  ))
  for (i in which(block_types(body) == "table")) {
    if (body[[i]]$caption != claims_caption) {
      body[[i - 1]]$text <- glue("{body[[i - 1]]$text} See {body[[i]]$label}.")
    }
  }
  title <- run_title(analysis)
  files <- file.path(folder, paper_files)
  write_docx(title, c(body, reference_blocks(texts)), files[1])
  write_text(latex_document(title, body, texts$references), files[2])
  write_text(bibtex(texts$references), files[3])
}
