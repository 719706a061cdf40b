# Everything is written aside and then moved in, so that a failure leaves no
# mixture of old and new. analysis.json lists what is psylm's to replace.
write_analysis <- function(analysis, out) {
  dir.create(out, showWarnings = FALSE, recursive = TRUE)
  finish_moving_in(out)
  unlink(Sys.glob(file.path(out, ".partial-analysis-*")), recursive = TRUE)
  aside <- tempfile(".partial-analysis-", out)
  withr::defer(unlink(aside, recursive = TRUE))
  for (folder in file.path(aside, c("tables", "figures", "paper"))) {
    dir.create(folder, recursive = TRUE)
  }
  for (name in names(analysis$tables)) {
    for (file in paste0(name, c(".csv", ".tex"))) {
      write_table(analysis$tables[[name]], file.path(aside, "tables", file))
    }
  }
  screen <- analysis$first_screen
  if (!is.null(screen$claims)) {
    write_table(screen$claims, file.path(aside, "tables", "claims.csv"))
  }
  drawn <- report_figures(analysis, screen)
  figures <- save_figures(analysis, drawn$plots, file.path(aside, "figures"))
  lead <- if (length(drawn$lead)) {
    figure_block(figures[[drawn$lead$name]], drawn$lead$caption)
  }
  blocks <- topic_blocks(analysis, figures)
  texts <- analysis_texts(analysis)
  write_paper(analysis, screen, lead, blocks, texts, file.path(aside, "paper"))
  page <- report_html(analysis, screen, lead, blocks, texts, aside)
  write_text(page, file.path(aside, "report.html"))
  write_text(results_text(analysis, texts), file.path(aside, "results.txt"))
  write_reproduction(analysis, aside)
  move_in(aside, out)
}

move_in <- function(aside, out) {
  files <- list.files(aside, recursive = TRUE)
  record <- tryCatch(
    jsonlite::read_json(file.path(out, "analysis.json")),
    condition = \(problem) NULL
  )
  old <- inside_names(as.character(unlist(record$files)))
  present <- Filter(\(name) file.exists(file.path(out, name)), union(old, files))
  sums <- checksums(out, present)
  set_aside(
    out,
    Filter(\(name) !identical(sums[[name]], record$checksums[[name]]), present)
  )
  json <- list(
    versions = as.list(r_versions()),
    files = I(files),
    checksums = checksums(aside, files)
  )
  json <- jsonlite::toJSON(json, auto_unbox = TRUE, pretty = TRUE)
  write_text(json, file.path(aside, "analysis.json"))
  write_text(setdiff(old, files), file.path(aside, ".outdated"))
  suspendInterrupts({
    check_written(out, file.rename(aside, file.path(out, ".incoming")))
    finish_moving_in(out)
  })
}

checksums <- function(folder, files) {
  as.list(stats::setNames(tools::md5sum(file.path(folder, files)), files))
}

# Copies go beside the folder, so that sharing it shares none of them.
set_aside <- function(out, files) {
  if (!length(files)) {
    return(NULL)
  }
  parent <- paste0(normalizePath(out), ".aside")
  name <- make.unique(c(dir(parent), format(Sys.time(), "%Y-%m-%d-%H%M%S")), "-")
  place <- file.path(parent, name[length(name)])
  for (file in files) {
    dir.create(dirname(file.path(place, file)), showWarnings = FALSE, recursive = TRUE)
    own <- file.path(out, file)
    write_bytes(readBin(own, "raw", file.size(own)), file.path(place, file))
  }
  more <- if (length(files) > 1) glue(" and {count_text(length(files) - 1)} more")
  message(
    files[1],
    more,
    " may hold changes of yours, so a copy is kept in ",
    place,
    "."
  )
}

r_versions <- function() {
  packages <- c("psylm", "lme4", "lmerTest", "blme", "ordinal", "emmeans", "ggplot2")
  c(R = format(getRversion()), vapply(packages, version_of, ""))
}

# Writes each as PNG and PDF, and returns their files and sizes.
save_figures <- function(analysis, plots, folder) {
  map <- if (has_used_fonts()) lapply else map_parallel
  saved <- map(names(plots), function(name) {
    plot <- plots[[name]](analysis)
    files <- file.path(folder, paste0(name, c(".png", ".pdf")))
    save_figure(plot, files)
    list(files = files, inches = attr(plot, "inches"))
  })
  stats::setNames(saved, names(plots))
}
