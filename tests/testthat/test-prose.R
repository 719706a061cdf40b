# Versions and an optimiser's last digits differ between machines.
steady <- function(lines) {
  lines <- gsub("(Lenth, (R\\. V\\. \\()?)\\d{4}", "\\1<year>", lines)
  lines <- gsub("\\d+\\.\\d+\\.\\d+", "<version>", lines)
  gsub("\\(in the regression model, [^:]*?\\d{3}\\)", "(<the fit's test>)", lines)
}

for (kind in names(design_runs)) {
  test_that(paste("the prose and tables of", kind), {
    local_utf8()
    analysis <- analysed(kind)
    expect_snapshot(transform = steady, {
      writeLines(summary_text(analysis))
      writeLines(results_text(analysis))
      writeLines(paste0(
        names(analysis$tables),
        " (",
        vapply(analysis$tables, nrow, 0L),
        "): ",
        vapply(analysis$tables, \(table) toString(names(table)), "")
      ))
    })
  })
}
