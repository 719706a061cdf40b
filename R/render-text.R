# Numbers as APA style writes them, and the joints of sentences. A missing number is a
# dash.

or_dash <- function(text, x) replace(text, is.na(x), "\u2013")

number <- function(x, digits = 2) {
  # Halves round away from 0, whatever floating point has made of them.
  text <- formatC(round(as.numeric(x) * (1 + 1e-10), digits) + 0, digits, format = "f")
  or_dash(trimws(text), x)
}

proportion <- function(x, digits = 2) sub("^(-?)0\\.", "\\1.", number(x, digits))

percent <- function(x, digits = 0) {
  text <- number(100 * x, digits)
  hidden <- looks_extreme(x, digits)
  text[hidden] <- number(100 * x[hidden], digits + 1)
  or_dash(paste0(text, "%"), x)
}

# Rounding must not make a rate look like a floor or a ceiling.
looks_extreme <- function(x, digits) {
  round(100 * x, digits) %in% c(0, 100) & !round(x, 9) %in% 0:1
}

# The decimals for rates that stand together, so that they have one precision.
percent_digits <- function(x, digits) digits + any(looks_extreme(x, digits))

# A hyphen before a number, as the minus sign that print has.
with_minus <- function(text) {
  gsub("(^|[ (\\[])-(?=\\.?\\d)", "\\1\u2212", text, perl = TRUE)
}

# Rounding must not carry a p value across the line that decides a verdict.
p_text <- function(p) {
  text <- proportion(p, 3)
  close <- which(p < alpha & text == ".050")
  text[close] <- "< .05"
  text[which(p < 0.001)] <- "< .001"
  replace(text, which(text == "1.000"), "> .999")
}

p_claim <- function(p) {
  text <- p_text(p)
  paste("p", ifelse(grepl("^[<>]", text), text, paste("=", text)))
}

df_text <- function(df) {
  whole <- !is.na(df) & abs(df - round(df)) < 0.005
  or_dash(ifelse(whole, number(df, 0), number(df, 1)), replace(df, df == Inf, NA))
}

count_text <- function(n) or_dash(formatC(n, format = "d", big.mark = ","), n)

interval_text <- function(low, high, format = number) {
  or_dash(sprintf("[%s, %s]", format(low), format(high)), low)
}

and_list <- function(x, last = "and") {
  x <- as.character(x)
  if (length(x) < 2) {
    return(x)
  }
  paste(toString(utils::head(x, -1)), last, utils::tail(x, 1))
}

counted <- function(n, noun) {
  plural <- paste0(sub("([^aeiou])y$", "\\1ie", noun), "s")
  paste(count_text(n), ifelse(n == 1, noun, plural))
}

# Model names without their publisher or folder, unless that would merge two.
short_names <- function(models) {
  models <- if (is.factor(models)) models else factor(models, unique(models))
  short <- sub("^.*[/\\\\](.)", "\\1", sub("@https?://.*", "", levels(models)))
  clash <- short %in% short[duplicated(short)]
  levels(models) <- ifelse(clash, levels(models), short)
  models
}

# The short names that some models have among all of a run's.
model_names <- function(models, design) {
  every <- union(design$all_models, as.character(models))
  as.character(short_names(every))[match(models, every)]
}

test_text <- function(statistic, df) {
  ifelse(
    is.finite(df),
    sprintf("t(%s) = %s", df_text(df), number(statistic)),
    paste("z =", number(statistic))
  )
}

f_text <- function(statistic, df, df_residual) {
  ifelse(
    is.finite(df_residual),
    sprintf("F(%s, %s) = %s", df_text(df), df_text(df_residual), number(statistic)),
    sprintf("\u03c7\u00b2(%s) = %s", df_text(df), number(statistic))
  )
}

capitalised <- function(text) {
  paste0(toupper(substr(text, 1, 1)), substring(text, 2))
}

paragraph <- function(...) {
  sentences <- unlist(list(...))
  if (length(sentences)) paste(sentences[nzchar(sentences)], collapse = " ")
}

# A paragraph whose first sentence goes on from an `opening`, such as "For gpt2".
opened_by <- function(opening, ...) {
  text <- paragraph(...)
  if (!length(opening) || !isTRUE(nzchar(text))) {
    return(text)
  }
  paste0(opening, ", ", sub("^(\\p{Lu})(?=\\p{Ll})", "\\L\\1", text, perl = TRUE))
}

# A column's name as words.
spoken <- function(name) gsub("_", " ", gsub("_(:|$)", "\\1", name), fixed = TRUE)

contrast_words <- function(contrast) gsub(" - ", " minus ", contrast, fixed = TRUE)

in_quotes <- function(text) paste0("\u201c", text, "\u201d")

# Enough decimals to show two digits of a small number.
decimals_for <- function(x) {
  size <- min(stats::median(abs(x[abs(x) > 1e-9]), na.rm = TRUE), 1, na.rm = TRUE)
  min(max(2, 1 - floor(log10(size))), 5)
}

outcome_name <- function(design) {
  if (is_choice(design)) paste(design$choice$option, "choices") else "accuracy"
}

# What prose calls a measure.
measure_name <- function(design, name) {
  measures <- measures_of(design$responses)
  plain <- design$kind == "reading times" && length(measures) == 1
  if (plain && identical(measures[[1]]$unit, "ms")) "reading time" else spoken(name)
}

# A paragraph for each model, from `describe(its name, its tables, the design)`. It is
# called only for models that have the table `needed`.
for_each_model <- function(analysis, needed, describe) {
  models <- unique(as.character(analysis$tables[[needed]]$model))
  every <- union(run_models(analysis), models)
  names <- as.character(short_names(every))[match(models, every)]
  paragraphs <- Map(
    function(model, name) {
      own <- lapply(analysis$tables, function(table) {
        vctrs::vec_slice(table, which(table[["model"]] %in% model))
      })
      describe(name, exact_list(Filter(NROW, own)), analysis$design)
    },
    models,
    names
  )
  unlist(paragraphs, use.names = FALSE)
}

# What a figure's bars are. Where conditions share items, they do not show a difference.
interval_phrase <- function(design, of_means = FALSE) {
  units <- if (length(design$clusters)) spoken(design$clusters) else "item"
  paragraph(
    glue("Bars are 95% intervals that allow for clustering by {and_list(units)}."),
    if (of_means && length(design$factors)) {
      "They are of each mean; the tables have those of the differences between means."
    }
  )
}

# The same for a figure of `means` that has with_within_bars().
within_phrase <- function(means, design) {
  if (is.null(means[["within.low"]])) {
    interval_phrase(design)
  } else {
    "Bars are 95% intervals within items (Cousineau\u2013Morey)."
  }
}
