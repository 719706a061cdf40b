# The topics of an analysis, in the order of its report. Each is a list with a `title`
# for the contents, the `question` that heads its section, and any of these:
#
#   tables    functions of the run, each giving a named list of data frames
#   figures   a function of the analysis, giving plot functions named by their file
#   findings, results, methods   functions of the analysis, giving paragraphs
#   cautions  the same, for what a reader must know before trusting the answer
#   headline  a function of the analysis, giving a headline() for the first screen
#   items     a function of the analysis, giving the explorer's item_column()s
#   section   a function of the report's parts, giving blocks
#
# Each gives nothing for a run that lacks its data.
topics <- function() {
  list(
    critical_topic(),
    experiment_topic(),
    outcome_topic(),
    textbook_topic(),
    difference_topic(),
    region_topic(),
    comparison_topic(),
    swap_topic(),
    model_topic(),
    sensitivity_topic(),
    reading_topic(),
    normalisation_topic(),
    predictor_topic(),
    people_topic(),
    resemblance_topic(),
    task_topic(),
    prompt_topic(),
    rating_topic(),
    production_topic(),
    cloze_topic(),
    corpus_topic(),
    published_topic(),
    material_topic()
  )
}

# What all topics give for one of their parts.
from_topics <- function(part, analysis) {
  do.call(
    c,
    lapply(topics(), \(topic) if (!is.null(topic[[part]])) topic[[part]](analysis))
  )
}

#' Analyse a run
#'
#' Does all that `psylm analyse` does, with the same results: fits the models,
#' and writes `tables/` (CSV and LaTeX), `figures/` (PNG and PDF),
#' `report.html`, `paper/` (Word, LaTeX and BibTeX), `results.txt` and
#' `reproduce.R` with its data.
#'
#' @param run A run folder, or a run from [read_run()] or [as_run()].
#' @param out The folder to write to; by default the run's own. With `NULL`,
#'   nothing is written.
#' @return The run, with its results in `$tables`, a named list of data frames.
#'   Pass it to the `plot_*()` and `describe_*()` functions.
#' @examples
#' \donttest{
#' analysis <- analyse_run(example_run(), out = NULL)
#' analysis$tables$effects
#' }
#' @export
analyse_run <- function(run, out = run$path) {
  local_utf8()
  run <- as_opened_run(run)
  force(out)
  # Most functions here run a few times, so compiling them costs more than it saves.
  compiling <- compiler::enableJIT(0)
  withr::defer(compiler::enableJIT(compiling))
  run$tables <- exact_list(list())
  for (topic in topics()) {
    for (tabulate in topic$tables) {
      tables <- Filter(NROW, tabulate(run))
      run$tables[names(tables)] <- tables
    }
  }
  run <- exact_list(with_records_apart(run), c("psylm_analysis", "psylm_run"))
  run$first_screen <- if (!is.null(out)) first_screen(run)
  if (!is.null(out)) {
    write_analysis(run, out)
  }
  run
}

# What the tables carry for the methods, the script and the residual plots.
with_records_apart <- function(run) {
  tables <- run$tables
  basis <- endsWith(names(tables) %||% character(), "basis")
  run$basis <- stack_rows(lapply(tables[basis], \(x) {
    x[c("family", "by_fit", "crossed", "weighted")]
  }))
  run$fit_records <- Filter(length, lapply(tables, `[[`, "rows"))
  run$tables <- exact_list(lapply(tables[!basis], \(table) {
    table[names(table) != "rows"]
  }))
  run
}

as_analysis <- function(run) {
  if (inherits(run, "psylm_analysis")) run else analyse_run(run, out = NULL)
}

#' @export
print.psylm_analysis <- function(x, ...) {
  writeLines(summary_text(x))
  invisible(x)
}
