# References are written as APA style has them, and read from that for BibTeX.

# The fields of a reference, or NULL if it is not "Authors (year). Title. Source."
reference_fields <- function(text) {
  groups <- function(pattern, text) {
    regmatches(text, regexec(pattern, text, perl = TRUE))[[1]][-1]
  }
  parts <- groups("^(.+?) \\((\\d{4})[a-z]?\\)\\. (.+)$", text)
  if (!length(parts)) {
    return(NULL)
  }
  url <- groups("(https?://\\S+?)\\.?$", parts[3])
  rest <- sub("\\.?\\s*(https?://\\S+)?$", "", parts[3], perl = TRUE)
  # The source follows the last full stop that ends a word, or else a question.
  halves <- groups("^(.*[^.\\s]{2})\\. (.+)$", rest)
  if (!length(halves)) {
    halves <- groups("^(.*[?!]) (.+)$", rest)
  }
  title <- if (length(halves)) halves[1] else rest
  source <- if (length(halves)) halves[2] else ""
  issue <- groups("^(.+?), (\\d+)(?:\\((\\w+)\\))?(?:, ([\\d\u2013-]+))?$", source)
  type <- if (grepl("^(In )?Proceedings", source)) {
    "inproceedings"
  } else if (length(issue)) {
    "article"
  } else if (nzchar(source) && endsWith(title, "ed.)")) {
    "book"
  } else {
    "misc"
  }
  holder <- c(
    inproceedings = "booktitle",
    article = "journal",
    book = "publisher",
    misc = "howpublished"
  )
  fields <- list(
    type = type,
    author = strsplit(
      parts[1],
      "(?<=\\.),? (& )?(?=\\S{3}|\\p{Lu}\\p{Ll},)(?!\\p{Lu}\\.)",
      perl = TRUE
    )[[1]],
    year = parts[2],
    title = title,
    url = url
  )
  fields[[holder[[type]]]] <- sub("^In ", "", c(issue, source)[1])
  if (length(issue)) {
    fields[c("volume", "number", "pages")] <- as.list(issue[2:4])
  }
  exact_list(Filter(\(x) any(nzchar(x)), fields))
}

# A pattern for the journal and its volume, or else the title of the whole work.
reference_italics <- function(text) {
  fields <- reference_fields(text)
  work <- toString(c(
    fields$journal %||% fields$booktitle %||% fields$title,
    fields$volume
  ))
  if (is.null(fields)) "(?!)" else gsub("(\\W)", "\\\\\\1", work, perl = TRUE)
}

surnames <- function(fields) sub(",.*", "", fields$author)

# "Bates et al., 2015"
short_citation <- function(text) {
  fields <- reference_fields(text)
  names <- surnames(fields)
  who <- if (length(names) > 2) {
    paste(names[1], "et al.")
  } else {
    paste(names, collapse = " & ")
  }
  if (is.null(fields)) NA_character_ else paste0(who, ", ", fields$year)
}

citation_keys <- function(references) {
  keys <- vapply(references, USE.NAMES = FALSE, FUN.VALUE = "", function(text) {
    fields <- reference_fields(text)
    gsub(
      "[^a-z0-9]",
      "",
      tolower(paste0(surnames(fields)[1], fields$year)),
      perl = TRUE
    )
  })
  make.unique(replace(keys, !grepl("^[a-z]+\\d{4}$", keys), "reference"), "-")
}

bibtex <- function(references) {
  entry <- function(text, key) {
    fields <- reference_fields(text) %||% list(type = "misc", key = key, note = text)
    values <- vapply(fields[-1], \(x) paste(latex_text(x), collapse = " and "), "")
    # BibTeX counts even escaped braces, and would change the title's capitals.
    values <- gsub("\\{", "\\textbraceleft{}", values, fixed = TRUE)
    values <- gsub("\\}", "\\textbraceright{}", values, fixed = TRUE)
    values[names(values) == "title"] <- sprintf("{%s}", values["title"])
    values[names(values) == "url"] <- gsub("[{}\\\\]", "", fields$url)
    c(
      sprintf("@%s{%s,", fields$type, key),
      sprintf("  %s = {%s},", names(values), values),
      "}",
      ""
    )
  }
  unlist(Map(entry, references, citation_keys(references)), use.names = FALSE)
}
