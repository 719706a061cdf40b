# The tasks that a run's models were given, and the rows that each task left.

# A model that puts less of its probability than this on the answers is doing something
# else, and the ratio of two such crumbs says little.
least_on_answers <- 0.01

# The manifest's records of some tasks: one for each model and wording.
task_records <- function(run, tasks) {
  Filter(\(record) record$task %in% tasks, lapply(run$manifest$prompted, migrate_task))
}

# With one wording, no table needs to name it.
with_several_wordings <- function(rows) {
  if (length(unique(rows[["prompt_name"]])) < 2) {
    rows$prompt_name <- NULL
  }
  if (NROW(rows)) rows
}

wording_keys <- function(table) intersect(c("model", "prompt_name"), names(table))

# The rows of all closed questions, with the share of each that fell on its answers.
# Without probabilities, that is whether the reply was clear.
closed_rows <- function(run) {
  answered <- function(rows, response) {
    if (NROW(rows)) {
      outside <- rows[["outside"]] %||% NA_real_
      data.frame(
        model = rows$model,
        prompt_name = as.character(rows[["prompt_name"]] %||% "prompt"),
        on_answers = ifelse(
          is.na(outside + numeric(nrow(rows))),
          !is.na(rows[[response]]),
          1 - outside
        ),
        by_probability = !is.na(outside)
      )
    }
  }
  stack_rows(list(
    answered(run$trials[run$trials$method == "prompt", ], "outcome"),
    answered(run$ratings, "rating")
  ))
}

task_shares <- function(run) {
  by_group(closed_rows(run), c("model", "prompt_name"), function(rows) {
    share <- mean(rows$on_answers)
    data.frame(
      n = nrow(rows),
      on_answers = share,
      read_from = if (any(rows$by_probability)) "probabilities" else "replies",
      does_task = share >= least_on_answers
    )
  })
}

# The rows of the models and wordings that did the task.
on_task <- function(rows, run) {
  if (is.null(rows)) {
    return(NULL)
  }
  shares <- task_shares(run)
  own <- if (is.null(rows[["rating"]])) {
    run$trials[run$trials$method == "prompt", ]
  } else {
    run$ratings
  }
  keys <- data.frame(
    model = rows$model,
    prompt_name = rows[["prompt_name"]] %||% own[["prompt_name"]][1] %||% "prompt"
  )
  rows <- rows[shares$does_task[match_rows(keys, shares, names(keys))], ]
  if (nrow(rows)) rows
}

prompt_trials <- function(run) {
  trials <- trials_by(run, "prompt")
  if (!is.null(trials)) {
    options <- unlist(run$design$choice[c("option", "over")])
    trials$order <- factor(trials$order, paste(options, "first"))
    trials
  }
}

# A row for each trial that has log odds in both orders, with their mean. A constant
# pull towards one position cancels in it.
over_both_orders <- function(trials, design) {
  trials <- trials[!is.na(trials$difference), ]
  if (!NROW(trials)) {
    return(NULL)
  }
  keys <- c(wording_keys(trials), design$by, "item", design$factors)
  trial <- group_ids(trials, keys)
  means <- tapply(trials$difference, list(trial, trials$order), mean)
  with_differences(trials[!duplicated(trial), ], rowMeans(means))
}

with_differences <- function(rows, differences) {
  rows$difference <- replace(differences, abs(differences) < 1e-9, 0)
  rows$outcome <- ifelse(rows$difference == 0, NA, as.integer(rows$difference > 0))
  rows$tie <- as.integer(rows$difference == 0)
  rows <- rows[!is.na(differences), setdiff(names(rows), c("order", "repeat"))]
  if (nrow(rows)) rows
}

# A row for each text, with its mean over any repeats.
rated_texts <- function(run) {
  rows <- with_several_wordings(run$ratings)
  rows <- rows[!is.na(rows$rating), ]
  if (NROW(rows)) {
    text <- group_ids(rows, c(wording_keys(rows), "stimulus"))
    rows$rating <- stats::ave(rows$rating, text)
    rows[!duplicated(text), ]
  }
}

# In a choice study, each trial's rating of the option minus that of the other text.
rating_differences <- function(rows, design) {
  if (is.null(rows) || !is_choice(design)) {
    return(NULL)
  }
  trial <- group_ids(rows, c(wording_keys(rows), design$by, "item", design$factors))
  side <- factor(rows[[design$condition]], unlist(design$choice[c("option", "over")]))
  means <- tapply(rows$rating, list(trial, side), mean)
  with_differences(rows[!duplicated(trial), ], means[, 1] - means[, 2])
}

# Written replies as the trials of a choice between the first code and the other named
# ones. A reply that has none of them has no outcome.
production_run <- function(run) {
  rows <- with_several_wordings(run$productions)
  if (is.null(rows)) {
    return(NULL)
  }
  codes <- unlist(task_records(run, "production")[[1]]$codes)
  rows$code <- factor(rows$code, c(codes, "other"))
  rows$outcome <- ifelse(rows$code %in% codes, as.integer(rows$code == codes[1]), NA)
  rows$tie <- 0L * rows$outcome
  rows$difference <- NA_real_
  if (!is_choice(run$design) || length(codes) > 2) {
    run$design$choice <- list(
      option = codes[1],
      over = paste(codes[-1], collapse = " or ")
    )
  }
  run$design$kind <- "choice"
  run$productions <- rows
  run
}
