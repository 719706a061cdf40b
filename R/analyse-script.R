# A script that fits all of a run's models again without psylm, and the rows of each
# fit. Names and labels enter it only as deparsed strings, so none can become code.
write_reproduction <- function(analysis, folder) {
  fits <- unlist(
    recursive = FALSE,
    lapply(names(analysis$fit_records), function(name) {
      table <- analysis$tables[[name]]
      keys <- names(table)[seq_len(match("formula", names(table)) - 1)]
      records <- analysis$fit_records[[name]]
      lapply(which(lengths(records) > 0), function(row) {
        title <- toString(c(
          name,
          vapply(table[row, keys, drop = FALSE], as.character, "")
        ))
        c(records[[row]], table[row, c("method", "call")], title = title)
      })
    })
  )
  data <- file.path(folder, "reproduce.rds")
  suppressWarnings(try(saveRDS(lapply(fits, `[[`, "rows"), data), silent = TRUE))
  check_written(data, is.list(suppressWarnings(try(readRDS(data), silent = TRUE))))
  script <- c(
    "# The regression models of this run, without psylm. Run it in the run's folder.",
    "# Each block is headed by the table in tables/ that it belongs to.",
    "library(emmeans)",
    "emm_options(lmer.df = \"satterthwaite\", lmerTest.limit = Inf)",
    "data <- readRDS(\"reproduce.rds\") # The rows of each fit, as a data frame.",
    if (!length(fits)) "# No response varied, so no model was fitted.",
    unlist(Map(script_block, fits, seq_along(fits)))
  )
  write_text(script, file.path(folder, "reproduce.R"))
}

code_of <- function(expression) {
  sub(
    " +$",
    "",
    deparse(expression, 70, TRUE, c("keepNA", "niceNames", "showAttributes"))
  )
}

script_block <- function(fit, number) {
  settings <- if (!is.null(fit$vcov_code)) list(vcov. = fit$vcov_code)
  renamed <- sprintf("%s stands for %s\n", fit$renamed, names(fit$renamed))
  c(
    "",
    code_of(bquote(cat(.(paste("\n##", fit$title, "\n"))))),
    unlist(lapply(renamed, \(line) code_of(bquote(cat(.(line)))))),
    code_of(bquote(rows <- data[[.(number)]])),
    code_of(bquote(fit <- .(str2lang(fit$call)))),
    "print(coef(summary(fit)))",
    unlist(lapply(fit$factors, function(name) {
      means <- as.call(c(
        quote(emmeans),
        quote(fit),
        name,
        data = quote(rows),
        settings
      ))
      code_of(bquote(print(pairs(.(means)))))
    }))
  )
}
