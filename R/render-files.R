#' Write a table as CSV or LaTeX
#'
#' CSV keeps every column and digit. A text that a spreadsheet would run as a
#' formula gets an apostrophe before it. LaTeX gets a rounded `tabular` for the
#' booktabs package, with special characters escaped.
#'
#' @param table A data frame, such as one from [contrast_conditions()].
#' @param file A path that ends in `.csv` or `.tex`.
#' @return `file`, invisibly.
#' @examples
#' table <- compare_to_humans(example_run())
#' writeLines(readLines(write_table(table, tempfile(fileext = ".tex"))))
#' @export
write_table <- function(table, file) {
  check_columns(table, character(), "`table`")
  local_utf8()
  switch(
    tolower(tools::file_ext(file)),
    csv = write_text(csv_text(table), file, end = ""),
    tex = write_text(latex_table(table), file),
    refuse("The file's name must end in .csv or .tex: ", file)
  )
  invisible(file)
}

csv_text <- function(table) readr::format_csv(inert_cells(table), na = "")

inert_cells <- function(table) {
  inert <- function(text) {
    live <- grepl("^[-+=@\t\r]", text) & is.na(as_numbers(text))
    replace(text, live, paste0("'", text[live]))
  }
  texts <- vapply(table, \(x) is.character(x) || is.factor(x), NA)
  table[texts] <- lapply(table[texts], \(x) inert(as.character(x)))
  stats::setNames(table, inert(names(table)))
}

write_text <- function(lines, file, end = "\n") {
  write_bytes(
    charToRaw(paste0(enc2utf8(as.character(lines)), end, collapse = "")),
    file
  )
}

# On a full disk, R and its packages write what fits, and at most warn.
write_bytes <- function(bytes, file) {
  suppressWarnings(writeBin(bytes, file))
  check_written(file, file.size(file) == length(bytes))
}

check_written <- function(file, whole) {
  if (!isTRUE(whole)) {
    stop("Cannot write ", basename(file), ". The disk may be full.", call. = FALSE)
  }
}
