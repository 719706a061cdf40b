# Surprisal region by region.
region_topic <- function() {
  list(
    title = "Regions",
    question = "Where in the sentence do the conditions differ?",
    tables = list(region_summaries, region_tests),
    figures = function(analysis) {
      if (!is.null(analysis$tables$region_means)) {
        c(
          regions = plot_regions,
          if (!is.null(analysis$tables$region_differences)) {
            c(region_differences = plot_region_differences)
          },
          residual_figure(analysis, "region_")
        )
      }
    },
    findings = function(analysis) {
      if (analysis$design$kind == "regions" && is.null(analysis$design$critical)) {
        for_each_model(analysis, "region_effects", describe_region_findings)
      }
    },
    results = \(x) for_each_model(x, "region_fits", describe_region_results),
    methods = describe_region_methods,
    headline = region_headline,
    items = region_items,
    section = region_section
  )
}

# The scores of the regions that have words. A study without regions has one, its
# scored text. Test suites share no regions.
region_scores <- function(run) {
  design <- run$design
  scores <- if (design$kind %in% c("suites", "reading times")) {
    NULL
  } else if (design$kind == "regions" && !length(c(design$factors, design$regions))) {
    NULL
  } else if (!is.null(run$regions)) {
    run$regions
  } else if (design$kind == "regions" && !is.null(run$scores)) {
    cbind(run$scores, region = if (design$has_target) "target" else "text")
  }
  if (!is.null(scores)) {
    scores[scores$n_tokens + (scores[["n_unscored"]] %||% 0) > 0 | is_choice(design), ]
  }
}

region_summaries <- function(run) {
  scores <- region_scores(run)
  if (is.null(scores)) {
    return(NULL)
  }
  design <- run$design
  group <- design$analysis$group
  scores <- scores[scores$n_tokens > 0, ]
  scores <- with_stimulus_columns(scores, run, group, identity)
  means <- function(parts) {
    by <- unique(c("model", parts, design$factors, design$condition, "region"))
    response <- measure_column(design)
    scale <- score_scale(design, scores[[response]])
    rows <- with_distinct_items(scores, design)
    compared <- design$condition %||% design$factors
    within_item_means(rows, by, compared, grouping_columns(design), response, scale)
  }
  list(
    region_means = means(design$by),
    region_group_means = if (!is.null(group)) means(group),
    region_differences = if (
      design$kind == "regions" && length(design$regions) && !isTRUE(design$critical)
    ) {
      region_differences(scores, design)
    }
  )
}

# In a choice study each region's response is the difference between the two options.
# In a study without predictions it is the region's surprisal, in each condition apart.
region_tests <- function(run) {
  scores <- region_scores(run)
  design <- run$design
  choice <- is_choice(design)
  if (
    is.null(scores) || !choice && (design$kind != "regions" || !length(design$factors))
  ) {
    return(NULL)
  }
  if (isTRUE(design$critical)) {
    return(NULL) # Its only regions are the critical word and the spillover.
  }
  response <- measure_column(design)
  keys <- c(if (!choice) design$condition, "region")
  if (choice) {
    scores <- option_differences(scores, design, response)
    response <- "difference"
  }
  plan <- function(rows) study_plan(design, rows, response, null = if (choice) 0)
  with_prefix(study_tables(run, scores, response, plan, keys), "region_")
}

option_differences <- function(scores, design, column) {
  keys <- c("model", design$by, "item", design$factors, "region")
  ids <- group_ids(scores, keys)
  mean_of <- function(option) {
    rows <- scores[[design$condition]] == option
    tapply(scores[[column]][rows], factor(ids[rows], unique(ids)), mean)
  }
  cells <- scores[!duplicated(ids), union(keys, design$clusters)]
  cells$difference <- as.vector(
    mean_of(design$choice$over) - mean_of(design$choice$option)
  )
  # Before two texts part, a causal model's scores differ by rounding at most.
  region <- group_ids(cells, c("model", "region"))
  largest <- stats::ave(abs(cells$difference), region, FUN = \(x) {
    max(x, 0, na.rm = TRUE)
  })
  cells$difference <- cells$difference * (largest > score_tolerance)
  cells
}

region_keys <- function(design, table) {
  keys <- intersect(c(design$by, design$condition, "region"), names(table))
  if (length(design$regions)) keys else setdiff(keys, "region")
}

region_response <- function(design, table) {
  if (is_choice(design)) {
    "the difference"
  } else if (length(design$regions)) {
    "surprisal"
  } else {
    glue("surprisal of the {table$region[1]}")
  }
}

describe_region_findings <- function(name, tables, design) {
  tables <- part_tables(tables, "region_")
  effects <- tables$effects
  keys <- region_keys(design, effects)
  same <- as.logical(stats::ave(
    effects$verdict == "identical",
    group_ids(effects, keys),
    FUN = all
  )) &
    length(keys) > 0
  tables$effects <- effects[!same, ]
  on <- region_response(design, effects)
  places <- unique(effects[same, keys, drop = FALSE])
  if (length(keys) && n_groups(tables$effects, keys) == 1) {
    on <- glue("{on} in {part_labels(tables$effects, keys)[1]}")
    tables$planned <- rows_like(tables$planned, tables$effects[1, keys, drop = FALSE])
  }
  opened_by(
    glue("For {name}"),
    describe_part_tests(tables, on, design$analysis$smallest_surprisal, keys),
    if (any(same)) {
      glue("Surprisal was identical across conditions in {part_list(places, keys)}.")
    }
  )
}

describe_region_results <- function(name, tables, design) {
  fits <- tables$region_fits
  keys <- region_keys(design, fits)
  on <- region_response(design, fits)
  smallest <- design$analysis$smallest_surprisal
  unlist(lapply(seq_len(nrow(fits)), function(row) {
    here <- part_tables(tables, "region_", fits[row, keys, drop = FALSE])
    where <- if (length(keys)) glue(", in {part_labels(fits, keys)[row]}")
    if (identical(here$bias$verdict, "identical")) {
      return(glue("For {name}{where}, surprisal was identical for the two options."))
    }
    opened_by(
      glue("For {name}{where}"),
      if (!is.null(here$bias)) {
        subject <- glue("the mean difference, {difference_meaning(design)},")
        describe_claim(here$bias, subject, smallest, stats = TRUE)
      },
      describe_tests(here, on, smallest, stats = TRUE)
    )
  }))
}

describe_region_methods <- function(analysis) {
  design <- analysis$design
  fits <- analysis$tables$region_fits
  if (!is.null(fits)) {
    paragraph(
      if (length(design$regions)) "Each region was analysed apart.",
      if (any(analysis$regions$n_tokens == 0)) {
        if (is_choice(design)) {
          "An empty region adds nothing to a sum, and has no mean."
        } else {
          "Texts in which a region is empty were left out of its analysis."
        }
      },
      describe_fits(
        fits,
        if (is_choice(design)) "a region's difference" else "surprisal"
      )
    )
  }
}

region_headline <- function(analysis) {
  design <- analysis$design
  if (design$kind != "regions" || !is.null(design$critical)) {
    return(NULL)
  }
  tables <- part_tables(analysis$tables, "region_")
  claims <- effect_rows(
    tables,
    design,
    region_response(design, tables$effects),
    region_keys(design, tables$effects)
  )
  within <- !is.null(tables$differences)
  # Beside a task, the scores of whole texts are only for comparison.
  aside <- length(analysis$manifest$prompted) && !length(design$regions)
  headline(
    if (!aside) answer_effects(claims),
    if (all(claims$verdict == "identical")) {
      claims
    } else {
      claims[claims$verdict != "identical", ]
    },
    if (within) "region_differences" else "regions",
    if (within) {
      "The effect on surprisal in each region, with 95% intervals."
    } else {
      paste("Surprisal in each condition.", within_phrase(tables$means, design))
    }
  )
}

# Where no trial compares the texts, the explorer shows their scores.
region_items <- function(run) {
  design <- run$design
  if (!NROW(run$trials)) {
    whole <- !is.null(run$regions[["region_role"]]) || !is.null(run$tables$item_effects)
    by_word <- design$kind == "reading times" && !pairs_levels(run)
    item_column(
      run,
      run$scores,
      if (by_word) "mean_surprisal" else measure_column(design),
      if (whole) "whole text" else "surprisal",
      if (by_word) paste(design$scoring$unit, "per token") else score_unit(design),
      if (whole) NA else 0
    )
  }
}

region_section <- function(parts) {
  design <- parts$design
  choice <- is_choice(design)
  section_if(
    parts$tables$region_means,
    if (choice) {
      glue("Each region is tested on its difference, {difference_meaning(design)}.")
    },
    parts$figure(
      "region_differences",
      "Differences within items, by region.",
      interval_phrase(design)
    ),
    parts$figure(
      "regions",
      if (length(design$regions)) {
        "Mean surprisal by region."
      } else {
        "Mean surprisal by condition."
      },
      within_phrase(parts$tables$region_means, design)
    ),
    parts$table("region_differences", "Differences by region", folded = TRUE),
    parts$table("region_means", "Means by region", folded = TRUE),
    parts$table("region_group_means", glue("Means by {spoken(design$analysis$group)}")),
    test_tables(parts, "region_", "regions", folded = choice)
  )
}

#' @rdname plot_choices
#' @export
plot_regions <- function(run) {
  run <- as_opened_run(run)
  design <- run$design
  means <- with_within_bars(plot_table(run, "region_means", region_summaries))
  if (!length(design$regions) && is.null(design$condition)) {
    return(models_plot(means, "mean", design) + ggplot2::labs(y = score_title(design)))
  }
  means$.x <- means$region
  if (is.factor(means$.x)) {
    levels(means$.x) <- gsub("_", " ", levels(means$.x))
  }
  if (is.null(design$condition)) {
    means$.series <- means$.cell
    means$.panel <- panel_labels(means, c(".model", ".group"))
  } else {
    means$.series <- means[[design$condition]]
    if (!length(design$factors)) {
      means$.cell <- ""
    }
    means$.panel <- panel_labels(means, c(".model", ".group", ".cell"))
  }
  plot <- point_plot(means, "mean", lines = TRUE) +
    ggplot2::labs(x = "Region", y = score_title(design))
  across <- if (length(unique(means$.x)) > 4) 2 else 4
  in_panels(plot, across, height = if (nlevels(means$.panel) > across) 1.9 else 2.8)
}

#' @rdname plot_choices
#' @export
plot_region_differences <- function(run) {
  run <- as_opened_run(run)
  difference_plot(table_of(run, "region_differences", region_summaries), run$design)
}
