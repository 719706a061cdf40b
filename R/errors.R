# Stop with a message for the user, which the Python side shows as bad input.
refuse <- function(...) {
  stop(errorCondition(paste0(...), class = "psylm_input_error"))
}

quoted <- function(x) paste0("\"", x, "\"")

suggest <- function(name, known) {
  distance <- utils::adist(name, known, ignore.case = TRUE)
  if (length(known) && min(distance) <= max(min(2, nchar(name) - 2), nchar(name) / 3)) {
    return(paste0("Did you mean ", quoted(known[which.min(distance)]), "?"))
  }
  paste0("Choose from: ", toString(utils::head(known, 20)), ".")
}

check_columns <- function(data, columns, what = "The data") {
  if (!is.data.frame(data)) {
    refuse(what, " must be a data frame, not ", class(data)[1], ".")
  }
  for (name in setdiff(columns, names(data))) {
    refuse(
      what,
      " has no column ",
      quoted(name),
      ". ",
      suggest(name, names(data))
    )
  }
}

check_no_dots <- function(...) {
  if (...length()) {
    refuse("Unused argument ", toString(names(list(...))), ". Check its name.")
  }
}

new_notes <- function(kind = character(), message = character()) {
  data.frame(kind = kind, message = trimws(gsub("\\s+", " ", message)))
}

# Evaluate code, keeping its messages, warnings and any error as data. lme4 and
# emmeans say some important things only in messages.
with_notes <- function(code) {
  notes <- new_notes()
  keep <- function(kind, restart = NULL) {
    function(condition) {
      notes <<- unique(rbind(
        notes,
        new_notes(kind, conditionMessage(condition))
      ))
      if (!is.null(restart)) invokeRestart(restart)
    }
  }
  value <- tryCatch(
    withCallingHandlers(
      code,
      message = keep("message", "muffleMessage"),
      warning = keep("warning", "muffleWarning")
    ),
    error = keep("error")
  )
  list(value = value, notes = notes)
}

# Outside a UTF-8 locale, R rewrites non-ASCII labels as <U+5BBE> on the way
# through model matrices and graphics devices.
local_utf8 <- function(frame = parent.frame()) {
  if (l10n_info()[["UTF-8"]] || l10n_info()[["Latin-1"]]) {
    return(invisible())
  }
  old <- Sys.getlocale("LC_CTYPE")
  withr::defer(Sys.setlocale("LC_CTYPE", old), frame)
  for (name in c("C.UTF-8", "en_US.UTF-8")) {
    if (nzchar(suppressWarnings(Sys.setlocale("LC_CTYPE", name)))) break
  }
}

# A sentence from a template. Its lines are joined, and NULL adds nothing. Values go
# in as text, and are never read as code.
glue <- function(template, .envir = parent.frame()) {
  template <- gsub("\\s*\n\\s*", " ", template)
  as.character(glue::glue(template, .envir = .envir, .null = "", .trim = FALSE))
}
