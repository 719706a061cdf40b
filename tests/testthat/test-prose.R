without_versions <- function(lines) gsub("\\d+\\.\\d+\\.\\d+", "<version>", lines)

for (kind in names(design_runs)) {
  test_that(paste("the prose and tables of", kind), {
    analysis <- analysed(kind)
    expect_snapshot(transform = without_versions, {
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
