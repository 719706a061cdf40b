format_version <- 1

# fmt: skip
number_columns <- c(
  "difference", "credit", "distinct_difference", "surprisal", "mean_surprisal",
  "corrected_surprisal", "position", "response", "frequency", "entropy", "slor",
  "penalised_log_probability"
)
# fmt: skip
count_columns <- c(
  "stimulus", "outcome", "tie", "n_tokens", "n_unscored", "n_unknown", "n", "windowed",
  "rescored", "unknown", "token_id", "token_position", "word_position", "word_id",
  "identical", "part_id", "part_position", "filler"
)

# These are numbers only in the tables of tasks, since a user's column may be so named.
task_numbers <- list(
  trials = "outside",
  ratings = c("rating", "outside"),
  answers = "probability",
  productions = "reviewed",
  cloze = c("count", "probability"),
  cloze_norms = "probability"
)

#' Open a run folder
#'
#' Reads what `psylm study` wrote. No Python is needed. Text stays text, so an
#' item `007` or a word `NA` is neither a number nor missing.
#'
#' @param path A folder with a `manifest.json`.
#' @return A `psylm_run`: a list with the `manifest`, its `design`, and a data
#'   frame for each of the folder's tables, such as `stimuli`, `tokens`,
#'   `scores` and `trials`. `example_run()` gives a real run of a bundled
#'   study, in a temporary folder.
#' @examples
#' run <- example_run()
#' run
#' head(run$trials)
#' @export
read_run <- function(path) {
  local_utf8()
  manifest <- read_manifest(path)
  design <- as_design(manifest$study)
  models <- unique(vapply(c(manifest$models, manifest$prompted), `[[`, "", "name"))
  design$wordings <- unique(unlist(lapply(manifest$prompted, \(x) x$wording[["name"]])))
  files <- unlist(manifest$files)
  names <- sub("\\.csv(\\.gz)?$", "", files)
  tables <- lapply(seq_along(files), function(i) {
    table <- read_text_table(file.path(path, files[i]))
    if (names[i] == "humans") table else with_types(table, names[i], design, models)
  })
  tables <- migrate_tables(stats::setNames(tables, names), design)
  new_run(tables, design, manifest, normalizePath(path))
}

#' @rdname read_run
#' @param study Which example to open.
#' @export
example_run <- function(study = c("animacy", "reflexives")) {
  file <- paste0(match.arg(study), ".tar.xz")
  folder <- tempfile("psylm-")
  utils::untar(
    system.file("extdata", "examples", file, package = "psylm"),
    exdir = folder,
    tar = "internal"
  )
  read_run(folder)
}

new_run <- function(tables, design, manifest = NULL, path = NULL) {
  run <- c(list(path = path, manifest = manifest, design = design), tables)
  exact_list(run, "psylm_run")
}

read_manifest <- function(path) {
  finish_moving_in(path)
  file <- file.path(path, "manifest.json")
  if (!file.exists(file)) {
    refuse(
      path,
      " is not a run folder: it has no manifest.json. Name a folder that ",
      "`psylm study` wrote, such as results/animacy."
    )
  }
  manifest <- tryCatch(jsonlite::read_json(file), error = \(error) NULL)
  if (is.null(manifest$format_version)) {
    refuse(file, " is damaged or not psylm's. Run the study again.")
  }
  if (manifest$format_version > format_version) {
    refuse("A newer psylm wrote ", path, ". Upgrade to open it.")
  }
  if (!isTRUE(manifest$complete)) {
    refuse(
      "The run that wrote ",
      path,
      " was cut short. Run the study again: its ",
      "scores are cached."
    )
  }
  manifest
}

# A folder's new files become its own by one rename, to `.incoming`. Whoever next opens
# the folder completes a move that was cut short, as Python's RunFolder does.
finish_moving_in <- function(path) {
  incoming <- file.path(path, ".incoming")
  if (file.exists(file.path(incoming, ".outdated"))) {
    old <- readLines(file.path(incoming, ".outdated"), warn = FALSE)
    unlink(file.path(path, inside_names(old)), expand = FALSE)
  }
  for (file in list.files(incoming, recursive = TRUE)) {
    dir.create(dirname(file.path(path, file)), showWarnings = FALSE)
    moved <- file.rename(file.path(incoming, file), file.path(path, file))
    if (!moved && file.exists(file.path(incoming, file))) {
      stop("Cannot write ", file.path(path, file), ".", call. = FALSE)
    }
  }
  unlink(incoming, recursive = TRUE, expand = FALSE)
}

inside_names <- function(names) names[nzchar(names) & !grepl("..", names, fixed = TRUE)]

read_text_table <- function(file, delim = ",") {
  if (!file.exists(file)) {
    refuse(file, " is missing. Restore it, or run the study again.")
  }
  table <- suppressWarnings(readr::read_delim(
    file,
    delim = delim,
    col_types = readr::cols(.default = "c"),
    na = character(),
    trim_ws = FALSE,
    name_repair = "minimal",
    progress = FALSE,
    lazy = FALSE,
    num_threads = 1
  ))
  damaged <- readr::problems(table)$row
  if (length(damaged)) {
    refuse(file, ", row ", damaged[1], " does not match the header. Restore it.")
  }
  plain_frame(table)
}

with_types <- function(table, name, design, models) {
  labels <- c(design$factors, design$by, design$clusters, design$condition)
  typed <- if (name == "stimuli") "stimulus" else setdiff(names(table), labels)
  for (column in intersect(
    typed,
    c(number_columns, count_columns, task_numbers[[name]])
  )) {
    values <- suppressWarnings(as.numeric(table[[column]]))
    bad <- which(is.na(values) & !table[[column]] %in% c("", "NA"))
    if (length(bad)) {
      refuse(
        name,
        ".csv, row ",
        bad[1] + 1,
        ": ",
        column,
        " is ",
        quoted(table[[column]][bad[1]]),
        ", not a number. Correct it."
      )
    }
    table[[column]] <- if (column %in% count_columns) as.integer(values) else values
  }
  levels <- design$levels
  if (!name %in% c("stimuli", "published")) {
    levels$model <- models
  }
  if (name %in% c("reading_times", "responses", "conversion_times", "words", "parts")) {
    levels <- levels["model"] # A predictor may have the name of a factor.
  }
  levels$prompt_name <- design$wordings
  if (name == "regions") {
    levels$region <- design$regions
  }
  for (column in intersect(names(levels), names(table))) {
    values <- table[[column]]
    known <- union(levels[[column]], setdiff(values, ""))
    table[[column]] <- factor(values, known)
  }
  table
}

as_opened_run <- function(x) {
  if (is.character(x) && length(x) == 1) {
    x <- read_run(x)
  }
  if (!inherits(x, "psylm_run")) {
    refuse(
      "Give a run folder, or a run from read_run(). For a data frame of your ",
      "own, see as_run()."
    )
  }
  x$design$all_models <- run_models(x)
  with_free_labels(x, result_columns)
}

#' @export
print.psylm_run <- function(x, ...) {
  tables <- Filter(is.data.frame, unclass(x))
  writeLines(strwrap(
    exdent = 2,
    c(
      paste("psylm run:", run_title(x)),
      paste("Models:", toString(run_models(x))),
      paste(
        "Tables:",
        toString(sprintf(
          "%s (%d rows)",
          names(tables),
          vapply(tables, nrow, 0L)
        ))
      )
    )
  ))
  invisible(x)
}
