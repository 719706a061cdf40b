#' Text for a paper, rendered from the tables
#'
#' Every number comes from the analysis's tables, so text and tables agree.
#'
#' * `describe_findings()`: the findings in plain words.
#' * `describe_results()`: results sentences in APA style. It also takes a fit.
#' * `describe_methods()`: the methods, with what was really done.
#'
#' @param x The result of [analyse_run()], or a run or run folder to analyse.
#' @return A character vector of paragraphs.
#' @examples
#' trials <- subset(example_run()$trials, method == "surprisal")
#' gpt2 <- trials[trials$model == "distilbert/distilgpt2", ]
#' describe_results(fit_surprisal(gpt2, difference ~ animacy + (1 | item)))
#' @export
describe_findings <- function(x) {
  local_utf8()
  x <- as_analysis(x)
  enc2utf8(c(
    from_topics("findings", x),
    from_topics("cautions", x),
    describe_failures(x)
  ))
}

describe_failures <- function(analysis) {
  vapply(analysis$manifest$failures, \(f) paste("Not finished.", f$cause), "")
}

#' @rdname describe_findings
#' @export
describe_results <- function(x) {
  local_utf8()
  text <- if (inherits(x, "psylm_fit")) {
    describe_fit(x)
  } else {
    from_topics("results", as_analysis(x))
  }
  enc2utf8(as.character(text))
}

#' @rdname describe_findings
#' @export
describe_methods <- function(x) {
  local_utf8()
  unlist(method_parts(as_analysis(x)), use.names = FALSE)
}

method_parts <- function(x) {
  judged <- Filter(\(table) all(c("verdict", "test") %in% names(table)), x$tables)
  columns <- c(
    "test",
    "adjust",
    "df",
    "df.residual",
    "p.value",
    "odds.p.value",
    "small"
  )
  claims <- stack_rows(lapply(judged, \(table) table[intersect(columns, names(table))]))
  contrasts <- x$tables[grep("fit_contrasts$", names(x$tables))]
  parts <- list(
    Materials = paragraph(describe_materials(x)),
    `Models and scoring` = paragraph(describe_scoring(x)),
    `Statistical tests` = paragraph(
      glue("Statistics were computed in R {getRversion()}."),
      describe_basis(x$basis, claims),
      if (!all(is.na(unlist(lapply(contrasts, `[[`, "estimate"))))) {
        glue(
          "The regression models' contrasts are from emmeans {version_of('emmeans')}
          (Lenth, {release_year('emmeans')})."
        )
      }
    ),
    `Procedure and analyses` = from_topics("methods", x)
  )
  lapply(parts, \(text) enc2utf8(as.character(text)))
}

# All the prose. Findings and results are lists, with an entry for each topic.
analysis_texts <- function(analysis) {
  by_topic <- function(part) {
    texts <- lapply(topics(), function(topic) {
      enc2utf8(as.character(if (!is.null(topic[[part]])) topic[[part]](analysis)))
    })
    stats::setNames(texts, vapply(topics(), `[[`, "", "title"))
  }
  methods <- method_parts(analysis)
  list(
    findings = by_topic("findings"),
    methods = methods,
    results = by_topic("results"),
    references = references(analysis, methods)
  )
}

results_text <- function(analysis, texts = analysis_texts(analysis)) {
  section <- function(title, paragraphs) {
    paragraphs <- unlist(paragraphs, use.names = FALSE)
    if (length(paragraphs)) c(title, "", rbind(paragraphs, ""))
  }
  cautions <- c(from_topics("cautions", analysis), describe_failures(analysis))
  c(
    section("Findings", list(texts$findings, cautions)),
    section("Method", texts$methods),
    section("Results", texts$results),
    section("References", texts$references)
  )
}

describe_materials <- function(run) {
  design <- run$design
  rows <- run$stimuli %||% run$trials
  listed <- lapply(c(design$by, design$factors, design$condition), function(name) {
    levels <- design$levels[[name]]
    shown <- if (length(levels) > 8) {
      counted(length(levels), "level")
    } else {
      toString(levels)
    }
    glue("{spoken(name)} ({shown})")
  })
  clusters <- lapply(design$clusters, function(name) {
    glue("{spoken(name)} ({count_text(length(setdiff(rows[[name]], '')))} in all)")
  })
  c(
    paste0(
      "The study had ",
      counted(n_groups(rows, c(design$by, "item")), "item"),
      if (!is.null(run$stimuli)) paste(" and", counted(nrow(rows), "text")),
      "."
    ),
    if (length(listed)) glue("It varied {and_list(listed)}."),
    if (length(clusters)) glue("Items were clustered by {and_list(clusters)}."),
    design$materials
  )
}

describe_scoring <- function(run) {
  manifest <- run$manifest
  if (!length(manifest$models)) {
    return(NULL)
  }
  design <- run$design
  scoring <- design$scoring
  rescored <- sum(run$scores[["rescored"]], na.rm = TRUE)
  kinds <- vapply(manifest$models, `[[`, "", "kind")
  models <- vapply(
    manifest$models,
    function(model) {
      sprintf(
        "%s (%s, revision %s)",
        model$name,
        model$kind,
        substr(model$revision, 1, 7)
      )
    },
    ""
  )
  c(
    sprintf(
      "We scored %s with psylm %s, in %s.",
      and_list(models),
      manifest$versions$psylm,
      manifest$options$precision
    ),
    if (rescored > 0) {
      sprintf(
        "For near-ties, %s were computed again in float32.",
        counted(rescored, "score")
      )
    },
    sprintf(
      "The score was the %s of %s, in %s%s.",
      switch(
        scoring$measure,
        mean = "mean surprisal per token",
        slor = "negative SLOR (Lau et al., 2020)",
        penalised = "negative length-penalised log probability (Lau et al., 2020)",
        "summed surprisal"
      ),
      if (design$kind == "reading times") {
        "each word"
      } else if (design$kind == "regions" && length(design$regions)) {
        "each region"
      } else if (
        design$kind %in% c("suites", "predictions") && length(design$regions)
      ) {
        "the regions that a prediction names"
      } else if (design$has_target) {
        "the target"
      } else {
        "the text"
      },
      scoring$unit,
      if (design$has_context) ", given its context" else ""
    ),
    if (scoring$measure == "slor") glue("Word frequency is from {design$frequencies}."),
    scoring$note,
    if ("causal" %in% kinds) {
      causal <- manifest$models[kinds == "causal"]
      without <- Filter(\(model) !scoring$bos || isFALSE(model$start_token), causal)
      if (length(without)) {
        glue(
          "{and_list(lapply(without, `[[`, 'name'))} read no start token, so a string's
          first token was not scored."
        )
      } else {
        "Causal models first read their start token."
      }
    },
    if ("masked" %in% kinds) {
      paste0(
        "Masked models were scored by ",
        switch(
          scoring$pll,
          original = "the original pseudo-log-likelihood (Salazar et al., 2020).",
          "within-word left-to-right pseudo-log-likelihood (Kauf & Ivanova, 2023)."
        )
      )
    }
  )
}

method_references <- c(
  "Bates et al" = paste(
    "Bates, D., M\u00e4chler, M., Bolker, B., & Walker, S. (2015). Fitting linear",
    "mixed-effects models using lme4. Journal of Statistical Software, 67(1)."
  ),
  "Bell & McCaffrey" = paste(
    "Bell, R. M., & McCaffrey, D. F. (2002). Bias reduction in standard errors for",
    "linear regression with multi-stage samples. Survey Methodology, 28(2)."
  ),
  "Chung et al" = paste(
    "Chung, Y., Rabe-Hesketh, S., Dorie, V., Gelman, A., & Liu, J. (2013). A",
    "nondegenerate penalized likelihood estimator for variance parameters in",
    "multilevel models. Psychometrika, 78(4)."
  ),
  "Kauf & Ivanova" = paste(
    "Kauf, C., & Ivanova, A. (2023). A better way to do masked language model",
    "scoring. Proceedings of ACL 2023 (Short Papers)."
  ),
  "Kuznetsova et al" = paste(
    "Kuznetsova, A., Brockhoff, P. B., & Christensen, R. H. B. (2017). lmerTest",
    "package: Tests in linear mixed effects models. Journal of Statistical",
    "Software, 82(13)."
  ),
  "Lau et al" = paste(
    "Lau, J. H., Armendariz, C., Lappin, S., Purver, M., & Shu, C. (2020). How",
    "furiously can colorless green ideas sleep? Sentence acceptability in context.",
    "Transactions of the Association for Computational Linguistics, 8."
  ),
  "Pimentel & Meister" = paste(
    "Pimentel, T., & Meister, C. (2024). How to compute the probability of a word.",
    "Proceedings of EMNLP 2024."
  ),
  "Speer, 2022" = paste(
    "Speer, R. (2022). wordfreq (version 3) [Software].",
    "https://github.com/rspeer/wordfreq"
  ),
  "Wood, 2017" = paste(
    "Wood, S. N. (2017). Generalized additive models: An introduction with R (2nd",
    "ed.). Chapman and Hall/CRC."
  ),

  "Salazar et al" = paste(
    "Salazar, J., Liang, D., Nguyen, T. Q., & Kirchhoff, K. (2020). Masked",
    "language model scoring. Proceedings of ACL 2020."
  )
)

# The study's own references, and those that the methods cite.
references <- function(analysis, methods) {
  methods <- paste(unlist(methods), collapse = " ")
  known <- c(
    method_references,
    Lenth = glue(
      "Lenth, R. V. ({release_year('emmeans')}). emmeans: Estimated marginal means, aka
      least-squares means [R package]."
    )
  )
  cited <- vapply(names(known), grepl, NA, methods, fixed = TRUE)
  all <- c(analysis$design$references, unname(known[cited]))
  sort(unique(enc2utf8(all)), method = "radix")
}
