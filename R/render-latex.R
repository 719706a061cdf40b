# Text, tables and a whole paper as LaTeX.

# fmt: skip
latex_escapes <- stats::setNames(
  c(
    "\\textbackslash{}", "\\textasciitilde{}", "\\&", "\\textasciicircum{}",
    "\\textless{}", "\\textgreater{}", "\\textbar{}", "\\%", "\\$", "\\#", "\\_", "\\{",
    "\\}", "\\textasciigrave{}", " ", "--", "$^2$", "$-$", "$\\chi$", "$\\times$",
    "$\\times$"
  ),
  strsplit("\\~&^<>|%$#_{}`\n\u2013\u00b2\u2212\u03c7\u00d7\u2717", "")[[1]]
)

latex_text <- function(text) {
  text <- as.character(text)
  special <- grepl("[^A-Za-z0-9 .,:;()=\\[\\]-]", text, perl = TRUE)
  text[special] <- vapply(strsplit(text[special], ""), FUN.VALUE = "", function(each) {
    at <- match(each, names(latex_escapes))
    paste(ifelse(is.na(at), each, latex_escapes[at]), collapse = "")
  })
  text
}

# The empty group keeps a leading [ or * from extending the \\ before it.
latex_rows <- function(columns) {
  paste0("{}", do.call(paste, c(unname(as.list(columns)), sep = " & ")), " \\\\")
}

latex_table <- function(table) {
  long <- if (length(unique(table[["note"]])) > 1) "note"
  shown <- display_table(table, hide = c(long, "call", "first", "second"))
  alignment <- paste(ifelse(shown$numeric, "r", "l"), collapse = "")
  c(
    sprintf("\\begin{tabular}{%s}", alignment),
    "\\toprule",
    latex_rows(latex_italics(names(shown$cells), header_symbol)),
    "\\midrule",
    latex_rows(lapply(shown$cells, latex_text)),
    "\\bottomrule",
    "\\end{tabular}",
    if (nzchar(shown$footnote)) {
      sprintf("\\par{\\footnotesize %s}", latex_text(shown$footnote))
    }
  )
}

latex_italics <- function(text, pattern = statistic_symbol) {
  with_italics(text, latex_text, \(x) sprintf("\\textit{%s}", latex_text(x)), pattern)
}

paper_width <- 468 # Points, on US Letter within margins of an inch.

latex_long_table <- function(block) {
  shown <- shown_table(block)
  widths <- column_widths(shown)
  size <- fitting_type(widths, paper_width, 10)
  columns <- sprintf(
    ">{\\%s\\arraybackslash}p{\\dimexpr %.3f\\linewidth-2\\tabcolsep}",
    ifelse(shown$numeric, "raggedleft", "raggedright"),
    0.995 * (widths + 2) / sum(widths + 2)
  )
  header <- c(
    "\\toprule",
    latex_rows(latex_italics(names(shown$cells), header_symbol)),
    "\\midrule"
  )
  note <- paragraph(shown$footnote, block$note)
  c(
    sprintf("{\\fontsize{%.1f}{%.1f}\\selectfont", size, 1.2 * size),
    sprintf("\\setlength{\\tabcolsep}{%.1fpt}", size / 3),
    "\\begin{longtable}{",
    paste0("  ", columns, c(rep("", length(columns) - 1), "}")),
    sprintf("\\caption{%s} \\\\", latex_text(block$caption)),
    c(header, "\\endfirsthead", header, "\\endhead"),
    latex_rows(lapply(shown$cells, \(x) latex_text(with_minus(x)))),
    "\\bottomrule",
    "\\end{longtable}",
    if (nzchar(note)) {
      sprintf(
        "\\vspace{-1em}\\noindent\\textit{Note.} %s\\par\\bigskip",
        latex_italics(note)
      )
    },
    "}"
  )
}

# `references` are cited by their keys in references.bib, beside the file.
latex_document <- function(title, blocks, references) {
  cited <- vapply(references, short_citation, "")
  keys <- citation_keys(references)
  with_citations <- function(text) {
    for (i in which(!is.na(cited))) {
      command <- sprintf("\\citealp{%s}", keys[i])
      text <- gsub(latex_text(cited[i]), command, text, fixed = TRUE)
    }
    text
  }
  body <- lapply(blocks, function(block) {
    lines <- switch(
      block$type,
      heading = sprintf(
        "\\%ssection*{%s}",
        strrep("sub", block$level - 1),
        latex_text(block$text)
      ),
      text = with_citations(latex_italics(with_minus(block$text))),
      table = latex_long_table(block),
      figure = c(
        "\\begin{figure}[htbp]\\centering",
        sprintf(
          "\\includegraphics[width=%.2f\\linewidth]{../figures/%s}",
          block$inches[1] / text_width,
          basename(block$files[2])
        ),
        sprintf("\\caption{%s}", latex_text(block$caption)),
        "\\end{figure}"
      )
    )
    c(lines, "")
  })
  c(
    "% Compile in this folder with pdflatex, bibtex, and pdflatex twice more. For text",
    "% in non-Latin scripts, use xelatex and \\setmainfont with a font for them.",
    "\\documentclass[11pt]{article}",
    "\\usepackage{iftex}",
    "\\ifPDFTeX\\usepackage[T1]{fontenc}\\usepackage{lmodern}",
    "\\else\\usepackage{fontspec}\\fi",
    "\\usepackage[margin=1in]{geometry}",
    "\\usepackage{array,booktabs,longtable,graphicx,natbib}",
    "\\setlength{\\emergencystretch}{3em}",
    "\\setlength{\\LTcapwidth}{\\textwidth}",
    sprintf("\\title{%s}\\author{}\\date{}", latex_text(title)),
    "\\begin{document}",
    "\\maketitle",
    "",
    unlist(body),
    if (length(references)) {
      c("\\nocite{*}", "\\bibliographystyle{apalike}", "\\bibliography{references}")
    },
    "\\end{document}"
  )
}
