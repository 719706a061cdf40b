# The textbook call, for comparison with papers that use it: random intercepts for
# items alone, the Laplace approximation, and none of fit_choice()'s priors.
textbook_topic <- function() {
  list(
    title = "The paper's item-only model",
    question = "What does the paper's item-only model give?",
    tables = list(textbook_tables),
    methods = function(analysis) {
      fits <- analysis$tables$item_only_fits
      if (!is.null(fits)) {
        paragraph(
          "For comparison, the outcomes were also fitted with item intercepts alone.",
          describe_fits(fits, "that comparison")
        )
      }
    },
    section = textbook_section
  )
}

textbook_tables <- function(run) {
  design <- run$design
  trials <- surprisal_trials(run)
  if (!isTRUE(design$analysis$item_only_model)) {
    return(NULL)
  }
  terms <- c(joined(design$factors, "*"), random_intercept("item"))
  tables <- tables_by_group(trials, analysis_keys(design, trials), function(rows) {
    if (all(is.na(rows$outcome))) {
      return(NULL)
    }
    fit <- new_fit(rows, build_formula("outcome", terms), NULL, "choice")
    fit$nAGQ <- 1L
    optimizers <- list(c("bobyqa", "Nelder_Mead"), "bobyqa", "nlminbwrap")
    fit <- with_model(fit, call_glmer(fit, optimizers = optimizers), "glmer")
    fit$notes$kind <- rep("psylm", nrow(fit$notes))
    c(
      fit_tables(fit)[c("fits", "coefficients")],
      list(
        effects = with_notes(test_effects(fit, "likelihood-ratio"))$value,
        contrasts = if (length(design$factors)) contrast_conditions(fit)
      )
    )
  })
  with_prefix(tables, "item_only_")
}

textbook_section <- function(parts) {
  table <- function(name, caption, ...) {
    parts$table(
      paste0("item_only_", name),
      paste("Item-only model:", caption),
      ...,
      folded = TRUE
    )
  }
  section_if(
    parts$tables$item_only_fits,
    glue(
      "For comparison only: random intercepts for items alone, and the Laplace
      approximation. It ignores the clusters and is not sound near a ceiling, so no
      verdict rests on it. Its intercept is the log odds in the first condition."
    ),
    table("coefficients", "coefficients"),
    table("effects", "likelihood-ratio tests"),
    table("contrasts", "pairs of levels, from emmeans"),
    table("fits", "how it was fitted", hide = c("logLik", "AIC", "BIC", "call"))
  )
}
