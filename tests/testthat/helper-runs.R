# A run folder of each kind of design. All scores and responses are simulated.

written_run <- function(study, tables, prompted = list()) {
  tables$trials <- tables$trials %||% data.frame(model = "", method = "")[0, ]
  folder <- tempfile("run-")
  dir.create(folder)
  for (name in names(tables)) {
    readr::write_csv(tables[[name]], file.path(folder, paste0(name, ".csv")), na = "")
  }
  defaults <- list(
    name = "simulated",
    scoring = list(measure = "sum", unit = "bits", bos = TRUE, unknown = "flag"),
    has_context = FALSE,
    has_target = FALSE
  )
  labels <- unlist(study[c("by", "factors", "condition")])
  study$levels <- lapply(tables$stimuli[labels], \(x) I(as.character(unique(x))))
  models <- unique(unlist(lapply(tables, \(table) as.character(table[["model"]]))))
  manifest <- list(
    format_version = 1,
    created = "2027-01-01",
    study = utils::modifyList(defaults, study),
    options = list(precision = "float32"),
    models = lapply(models, \(x) list(name = x, kind = "causal", revision = "0000000")),
    prompted = prompted,
    versions = list(psylm = "0"),
    files = I(paste0(names(tables), ".csv")),
    complete = TRUE
  )
  file <- file.path(folder, "manifest.json")
  jsonlite::write_json(manifest, file, auto_unbox = TRUE, digits = NA)
  read_run(folder)
}

noise <- function(..., sd = 1) {
  group <- interaction(..., drop = TRUE)
  rnorm(nlevels(group), sd = sd)[group]
}

with_outcome <- function(rows, difference) {
  outcome <- as.integer(difference > 0)
  cbind(rows, method = "surprisal", difference, outcome, tie = 0, credit = outcome)
}

numbered <- function(rows) cbind(stimulus = seq_len(nrow(rows)), rows)

choice_parts <- function(models = c("org/small", "org/large")) {
  withr::local_seed(1)
  cells <- expand.grid(head = c("animate", "inanimate", "abstract"), item = 1:24)
  cells$verb <- paste0("v", (cells$item - 1) %/% 2)
  rows <- merge(cells, data.frame(model = models))
  lean <- c(1.2, 0, -0.2)[rows$head] * (rows$model == models[1]) + 0.4
  difference <- lean + noise(rows$item, sd = 0.6) + noise(rows$verb, sd = 0.4)
  list(
    study = list(
      kind = "choice",
      factors = "head",
      clusters = "verb",
      condition = "structure",
      choice = list(option = "passive", over = "active"),
      predictions = list(
        list(name = "passive", formula = "passive < active", chance = 0.5)
      ),
      contrasts = list(list(
        name = "animate minus others",
        factor = "head",
        weights = list(animate = 1, inanimate = -0.5, abstract = -0.5)
      ))
    ),
    tables = list(
      stimuli = numbered(merge(cells, data.frame(structure = c("passive", "active")))),
      trials = with_outcome(rows, difference + rnorm(nrow(rows)))
    )
  )
}

choice_run <- function() do.call(written_run, choice_parts())

between_run <- function() {
  withr::local_seed(2)
  rows <- data.frame(item = 1:40, length = rep(c("short", "long"), c(28, 12)))
  difference <- ifelse(rows$length == "long", 4, 0) + rnorm(40)
  as_run(cbind(rows, difference), "length", options = c("shifted", "plain"))
}

region_run <- function(analysis = NULL) {
  withr::local_seed(3)
  stimuli <- numbered(
    expand.grid(filler = c("that", "what"), gap = c("no", "yes"), item = 1:16)
  )
  rows <- merge(stimuli, data.frame(region = c("prefix", "object", "end")))
  both <- (rows$filler == "what") * ifelse(rows$gap == "yes", -2, 2)
  rows$surprisal <- 14 +
    noise(rows$item, rows$region, sd = 3) +
    (rows$region != "prefix") *
      (both + noise(rows$item, rows$gap, rows$region) + rnorm(nrow(rows)))
  rows$n_tokens <- as.integer(rows$region != "object" | rows$gap == "no")
  rows$surprisal <- rows$surprisal * rows$n_tokens
  written_run(
    list(
      kind = "regions",
      factors = c("filler", "gap"),
      regions = c("prefix", "object", "end"),
      analysis = analysis
    ),
    list(stimuli = stimuli, regions = cbind(model = "small", rows))
  )
}

suite_run <- function() {
  withr::local_seed(4)
  suites <- data.frame(
    suite = c("agreement", "islands", "gaps"),
    phenomenon = c("number", "movement", "movement")
  )
  items <- merge(data.frame(item = 1:20), suites)
  rows <- merge(items[c("suite", "item")], data.frame(model = c("small", "large")))
  lean <- c(agreement = 1.5, islands = -1, gaps = 0.1)[rows$suite]
  claim <- function(suite, formula, chance = NULL) {
    c(list(name = "1", formula = formula, suites = I(suite)), chance = chance)
  }
  written_run(
    list(
      kind = "suites",
      by = "suite",
      condition = "condition",
      analysis = list(group = "phenomenon"),
      predictions = list(
        claim("agreement", "good < bad", 0.5),
        claim("islands", "good < bad & good < 9"),
        claim("gaps", "bad > good", 0.5)
      )
    ),
    list(
      stimuli = numbered(merge(items, data.frame(condition = c("good", "bad")))),
      trials = with_outcome(cbind(rows, prediction = "1"), unname(lean) + rnorm(120))
    )
  )
}

comparison_run <- function() {
  withr::local_seed(5)
  cells <- expand.grid(pronoun = c("himself", "herself"), verb = 1:6, noun = 1:8)
  cells$item <- cells$verb * 10 + cells$noun
  rows <- merge(cells, data.frame(experiment = c("one", "two")))
  difference <- 0.5 +
    (rows$pronoun == "herself" & rows$experiment == "one") +
    noise(rows$verb, rows$pronoun, rows$experiment, sd = 0.4) +
    noise(rows$noun, rows$pronoun, rows$experiment, sd = 0.4) +
    rnorm(nrow(rows), sd = 0.5)
  written_run(
    list(
      kind = "regions",
      by = "experiment",
      factors = "pronoun",
      clusters = c("verb", "noun"),
      condition = "condition",
      comparisons = list(list(name = "attraction", formula = "far - near")),
      contrasts = list(list(
        name = "stereotype",
        factor = "pronoun",
        comparison = "attraction",
        weights = list(herself = 1, himself = -1),
        between = c("one", "two")
      ))
    ),
    list(
      stimuli = numbered(merge(rows, data.frame(condition = c("far", "near")))),
      comparisons = cbind(
        model = "small",
        rows,
        comparison = "attraction",
        difference,
        outcome = NA,
        tie = NA
      )
    )
  )
}

reading_run <- function(analysis = NULL, slope = 0.02, seed = 6, readers = 8) {
  withr::local_seed(seed)
  words <- expand.grid(position = 1:12, item = 1:8)
  words$word_id <- seq_len(96)
  words$word <- strrep(sample(letters, 96, TRUE), sample(2:7, 96, TRUE))
  surprisal <- rgamma(96, 3, 0.5)
  scored <- rbind(
    cbind(model = "small", words[c("word", "word_id")], surprisal),
    cbind(model = "large", words[c("word", "word_id")], surprisal = rgamma(96, 3, 0.5))
  )
  scored$surprisal[96 + c(5, 30)] <- NA
  times <- merge(words, data.frame(participant = seq_len(readers)))
  own <- slope + noise(times$participant, sd = 0.01)
  times$response <- exp(
    5.7 +
      own * surprisal[times$word_id] +
      noise(times$participant, sd = 0.2) +
      noise(times$word_id, sd = 0.05) +
      rnorm(nrow(times), sd = 0.15)
  )
  written_run(
    list(
      kind = "reading times",
      analysis = analysis,
      reading_times = list(
        response = "time",
        participant = "participant",
        spillover = 1,
        log = TRUE,
        corrected = FALSE
      )
    ),
    list(
      stimuli = numbered(data.frame(item = 1:8)),
      words = scored,
      reading_times = times
    )
  )
}

covariate_run <- function() {
  parts <- choice_parts("small")
  withr::local_seed(7)
  frequency <- round(rnorm(72), 3)
  parts$tables$stimuli$frequency <- frequency
  trials <- parts$tables$trials
  parts$tables$trials <- with_outcome(
    trials[c("model", "item", "verb", "head")],
    trials$difference + frequency
  )
  parts$study$covariates <- "frequency"
  parts$study$analysis <- list(formula = "y ~ head + frequency + (1 | verb)")
  do.call(written_run, parts)
}

simulated_people <- function(trials, seed = 8) {
  withr::local_seed(seed)
  people <- merge(trials[c("item", "head", "difference")], data.frame(who = 1:18))
  people <- people[
    (as.integer(people$item) + people$who) %% 3 + 1 == as.integer(people$head),
  ]
  people$liking <- 0.7 *
    people$difference +
    noise(people$who, sd = 0.6) +
    noise(people$item, people$head, sd = 0.5) +
    rnorm(nrow(people))
  people$rating <- findInterval(people$liking, c(-1, 0, 1, 2)) + 1
  people$choice <- ifelse(people$liking > 0, "passive", "active")
  people[names(people) != "difference"]
}

human_run <- function(response = "rating") {
  parts <- choice_parts("small")
  parts$tables$humans <- simulated_people(parts$tables$trials)
  parts$study$humans <- list(
    response = response,
    participant = "who",
    scale = if (response == "rating") c(1, 5) else c(0, 1),
    source = "a simulation",
    published = FALSE
  )
  do.call(written_run, parts)
}

prompt_run <- function() {
  parts <- choice_parts()
  withr::local_seed(9)
  trials <- parts$tables$trials
  asked <- merge(trials, data.frame(order = c("passive first", "active first")))
  first <- ifelse(asked$order == "passive first", 1, -1)
  # The large model always answers "1".
  difference <- ifelse(
    asked$model == "org/large",
    first * runif(nrow(asked), 1, 2),
    asked$difference + 0.7 * first + rnorm(nrow(asked))
  )
  asked <- with_outcome(asked[c("model", "item", "verb", "head", "order")], difference)
  asked$method <- "prompt"
  parts$tables$trials <- rbind(cbind(trials, order = NA), asked)
  parts$tables$trials[["repeat"]] <- 1
  wording <- list(
    template = "Which is better?\n\n{context}\n1{first_name}. {first}\n2. {second}",
    name_options = FALSE
  )
  parts$prompted <- lapply(c("org/small", "org/large"), function(name) {
    list(name = name, kind = "causal", read_as = "text", wording = wording)
  })
  do.call(written_run, parts)
}

design_runs <- list(
  choice = choice_run,
  `between items` = between_run,
  `factorial regions` = region_run,
  suites = suite_run,
  comparisons = comparison_run,
  `reading times` = reading_run,
  covariates = covariate_run,
  `human trials` = human_run,
  prompts = prompt_run
)

# Each kind is analysed once, for all the tests that read it.
analysed <- local({
  done <- list()
  function(kind) {
    done[[kind]] <<- done[[kind]] %||% analyse_run(design_runs[[kind]](), out = NULL)
    done[[kind]]
  }
})
