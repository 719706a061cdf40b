# Blocks as a Word file. The styles and all else that does not vary are in
# extdata/docx, so that only the body is written here.

xml_text <- function(text) {
  htmltools::htmlEscape(gsub("[\001-\037]", " ", as.character(text)))
}

docx_runs <- function(text, pattern = statistic_symbol, format = "") {
  run <- function(format) {
    template <- "<w:r><w:rPr>%s</w:rPr><w:t xml:space=\"preserve\">%s</w:t></w:r>"
    \(x) sprintf(template, rep(format, length(x)), xml_text(x))
  }
  with_italics(text, run(format), run(paste0("<w:i/>", format)), pattern)
}

docx_paragraph <- function(runs, style, format = "") {
  sprintf("<w:p><w:pPr><w:pStyle w:val=\"%s\"/>%s</w:pPr>%s</w:p>", style, format, runs)
}

docx_caption <- function(block) {
  c(
    docx_paragraph(docx_runs(block$label), "CaptionLabel"),
    docx_paragraph(docx_runs(block$caption), "Caption")
  )
}

docx_table <- function(block) {
  shown <- shown_table(block)
  widths <- column_widths(shown)
  size <- sprintf("<w:sz w:val=\"%d\"/>", 2 * fitting_type(widths, paper_width, 10))
  twips <- round(20 * paper_width * (widths + 2) / sum(widths + 2))
  cells <- function(runs, column, format = "") {
    side <- ifelse(shown$numeric[column], "right", "left")
    sprintf(
      "<w:tc><w:tcPr><w:tcW w:w=\"%d\" w:type=\"dxa\"/>%s</w:tcPr>%s</w:tc>",
      twips[column],
      format,
      docx_paragraph(runs, "TableText", sprintf("<w:jc w:val=\"%s\"/>", side))
    )
  }
  columns <- lapply(seq_along(widths), function(column) {
    cells(docx_runs(with_minus(shown$cells[[column]]), format = size), column)
  })
  header <- cells(
    docx_runs(names(shown$cells), header_symbol, size),
    seq_along(widths),
    "<w:tcBorders><w:bottom w:val=\"single\" w:sz=\"4\"/></w:tcBorders>"
  )
  note <- paragraph(shown$footnote, block$note)
  c(
    docx_caption(block),
    "<w:tbl><w:tblPr><w:tblStyle w:val=\"APATable\"/>",
    sprintf("<w:tblW w:w=\"%d\" w:type=\"dxa\"/>", sum(twips)),
    "<w:tblLayout w:type=\"fixed\"/></w:tblPr><w:tblGrid>",
    sprintf("<w:gridCol w:w=\"%d\"/>", twips),
    "</w:tblGrid><w:tr><w:trPr><w:tblHeader/></w:trPr>",
    header,
    "</w:tr>",
    paste0(
      "<w:tr><w:trPr><w:cantSplit/></w:trPr>",
      do.call(paste0, columns),
      "</w:tr>"
    ),
    "</w:tbl>",
    docx_paragraph(
      if (nzchar(note)) paste0(docx_runs("Note. ", "Note\\."), docx_runs(note)) else "",
      "TableNote"
    )
  )
}

docx_template <- function(name) {
  readr::read_file(system.file("extdata", "docx", name, package = "psylm"))
}

# The file holds one figure at most.
docx_figure <- function(block) {
  units <- round(block$inches * 12700 * paper_width / text_width)
  drawing <- sprintf(docx_template("picture.xml"), units[1], units[2])
  c(docx_caption(block), docx_paragraph(drawing, "TableNote"))
}

write_docx <- function(title, blocks, file) {
  body <- lapply(blocks, function(block) {
    switch(
      block$type,
      heading = docx_paragraph(docx_runs(block$text), paste0("Heading", block$level)),
      text = docx_paragraph(
        docx_runs(with_minus(block$text), italic_pattern(block)),
        if (block$style == "reference") "Bibliography" else "BodyText"
      ),
      table = docx_table(block),
      figure = docx_figure(block)
    )
  })
  body <- paste(
    c(docx_paragraph(docx_runs(title), "Title"), unlist(body)),
    collapse = ""
  )
  picture <- unlist(lapply(blocks, \(block) block$files[1]))
  links <- docx_template("document-links.xml")
  parts <- c(
    "[Content_Types].xml" = docx_template("content-types.xml"),
    "_rels/.rels" = docx_template("package-links.xml"),
    "word/document.xml" = sprintf(docx_template("document.xml"), body),
    "word/styles.xml" = docx_template("styles.xml"),
    "word/_rels/document.xml.rels" = if (length(picture)) {
      links
    } else {
      sub("<Relationship Id=\"figure\"[^>]*>", "", links)
    }
  )
  parts <- lapply(parts, \(text) charToRaw(enc2utf8(text)))
  parts[["word/figure.png"]] <- if (length(picture)) file_bytes(picture)
  folder <- withr::local_tempdir()
  paths <- file.path(folder, names(parts))
  lapply(dirname(paths), dir.create, showWarnings = FALSE, recursive = TRUE)
  Map(write_bytes, parts, paths)
  # With a fixed date, the same analysis gives the same bytes.
  Sys.setFileTime(paths, as.POSIXct("2000-01-01"))
  packed <- file.path(folder, "paper.zip")
  zip::zip(packed, names(parts), compression_level = 6, root = folder)
  write_bytes(file_bytes(packed), file)
}
