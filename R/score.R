python_requirements <- c(
  "accelerate",
  "icu4py",
  "minicons>=0.3.39",
  "pandas>=3.1",
  "peft",
  "platformdirs",
  "protobuf",
  "psutil",
  "pyarrow",
  "regex",
  "sentencepiece",
  "smart-open",
  "torch>=2.16",
  "tqdm",
  "transformers>=5.27",
  "webencodings",
  "wordfreq"
)

#' Score texts with a language model
#'
#' Runs psylm's Python scoring through reticulate, with the arguments of the
#' Python function `psylm.score()`. The first call declares the Python packages
#' that it needs with [reticulate::py_require()], and reticulate installs them
#' unless you have chosen a Python of your own. Nothing else in psylm needs
#' Python.
#'
#' @param data A data frame. Only the named columns go to Python.
#' @param model A Hugging Face name (optionally `name@revision`), a folder, or
#'   the result of `load_model()`.
#' @param text The column to score; by default `text`. Columns are named with or
#'   without quotes.
#' @param context A column that the model reads first, but that is not scored.
#' @param target A column with the words of `text` to score.
#' @param target_position A column with the number of the word to score.
#' @param regions In place of `text`, the columns that hold its parts.
#' @param marker What divides `text` into regions, which `regions` may name.
#' @param words,by,position For a word in each row: its column, the columns that
#'   say which text it belongs to, and the column of its place there.
#' @param texts For a word in each row, the full texts that people read: a data frame or
#'   a file, with the `by` columns and the column that `text` names. If `data` has them
#'   in a column, name that in `text`.
#' @param allow_gaps Without the full texts, whether to score the words even though some
#'   positions are missing.
#' @param rank,entropy Whether to add the rank of a row's first token among the
#'   predictions, and their entropy.
#' @param chat Whether to read the context as a user's message and the text as the
#'   reply, through the model's chat template.
#' @param frequency A language's code, such as `"en"`, or a file of word frequencies.
#'   It adds `zipf` for words, and `slor` for whole texts.
#' @param straddle What a token across two parts is: an `"error"`, or the
#'   `"first"` part's.
#' @param scheduler The address of a Dask cluster to score on.
#' @param level What a row of the result is: `"text"`, `"region"`, `"word"` or
#'   `"token"`.
#' @param separator What joins the context, the text and its parts. By default
#'   they are joined as the language is written.
#' @param prefix Put before the names of the new columns.
#' @param unit `"bits"` or `"nats"`.
#' @param bos Whether a causal model reads its start token, so that the first
#'   word is scored.
#' @param pll A masked model's pseudo-log-likelihood: `"within-word"` or
#'   `"original"`.
#' @param engine `"fast"` (the default) or `"minicons"`.
#' @param device By default CUDA, else MPS, else the CPU.
#' @param precision `"float32"` (the default), `"bfloat16"`, `"float16"`, or
#'   `"float32-relaxed"`, which is much faster for Pythia.
#' @param batch_tokens The number of tokens in a batch.
#' @param trust_remote_code Whether to run code that comes with the model.
#' @param cache Whether to read and write cached scores.
#' @param progress Whether to show a progress bar.
#' @return `data`, of the same class and with its columns untouched, plus
#'   `model`, `surprisal` (the sum), `mean_surprisal`, `n_tokens`, `n_unscored`,
#'   `unit`, `windowed` and `scored_text`. At finer levels each row is repeated for
#'   its parts.
#' @examples
#' \dontrun{
#' data.frame(sentence = c("Cats sleep.", "Cat sleep.")) |>
#'   score("distilbert/distilgpt2", text = sentence)
#' }
#' @export
score <- function(
  data,
  model,
  text = NULL,
  context = NULL,
  target = NULL,
  target_position = NULL,
  regions = NULL,
  marker = NULL,
  words = NULL,
  by = NULL,
  position = NULL,
  separator = NULL,
  level = NULL,
  rank = FALSE,
  entropy = FALSE,
  prefix = "",
  unit = "bits",
  bos = TRUE,
  pll = "within-word",
  straddle = "error",
  engine = NULL,
  device = NULL,
  precision = NULL,
  batch_tokens = NULL,
  trust_remote_code = NULL,
  scheduler = NULL,
  cache = TRUE,
  progress = TRUE,
  texts = NULL,
  allow_gaps = FALSE,
  frequency = NULL,
  chat = FALSE
) {
  check_columns(data, character(), "`data`")
  local_utf8()
  roles <- c(
    "text",
    "context",
    "target",
    "target_position",
    "regions",
    "words",
    "by",
    "position"
  )
  here <- environment()
  columns <- sapply(roles, column_argument, data, here, simplify = FALSE)
  options <- mget(setdiff(names(formals(score)), c("data", "model", roles)))
  held <- if (is.null(marker)) columns else columns[roles != "regions"]
  if (is.data.frame(texts)) {
    options$texts <- lapply(texts, as_python_text)
  }
  if (!is.null(texts)) {
    held$text <- NULL
  }
  used <- c(
    unlist(held),
    if (!length(c(held[["text"]], held$regions, held$words))) "text"
  )
  check_columns(data, used, "`data`")
  sent <- lapply(as.list(data)[unique(used)], as_python_text)
  result <- call_python(
    "score",
    sent,
    as.list(enc2utf8(names(data))),
    as_model(model),
    c(columns, options)
  )
  added <- from_columns(result$columns)
  rows <- as.integer(unlist(result$rows))
  if (!identical(rows, seq_len(nrow(data)))) {
    data <- data[rows, , drop = FALSE]
    rownames(data) <- NULL
  }
  data[names(added)] <- added
  data
}

#' @rdname score
#' @param ... For `load_model()`: `engine`, `device`, `precision`,
#'   `batch_tokens` or `trust_remote_code`.
#' @export
load_model <- function(model, ...) call_python("load", as_model(model), list(...))

as_model <- function(model) if (is.character(model)) path.expand(model) else model

# Bare names that are columns stand for themselves; all else is evaluated.
column_argument <- function(name, data, frame) {
  expression <- do.call(substitute, list(as.name(name), frame))
  names <- all.vars(expression)
  if (length(names) && all(names %in% names(data))) {
    return(eval(expression, as.list(stats::setNames(names, names)), baseenv()))
  }
  tryCatch(get(name, frame), error = function(error) {
    check_columns(data, names, "`data`")
    stop(error)
  })
}

as_python_text <- function(x) {
  x <- enc2utf8(as.character(x))
  as.list(replace(x, is.na(x), ""))
}

call_python <- function(name, ...) {
  reply <- python_module()[[name]](...)
  for (text in reply$warnings) {
    warning(text, call. = FALSE)
  }
  if (!is.null(reply$error)) {
    refuse(reply$error)
  }
  reply$result
}

# This runs as the package is installed. A link in inst/ would be lost on Windows.
if (nzchar(Sys.getenv("R_PACKAGE_DIR")) && dir.exists("python/psylm")) {
  file.copy("python", Sys.getenv("R_PACKAGE_DIR"), recursive = TRUE)
}

python_module <- function() {
  if (is.null(python$module)) {
    if (!requireNamespace("reticulate", quietly = TRUE)) {
      refuse("Scoring from R needs reticulate: install.packages(\"reticulate\")")
    }
    source <- system.file("python", package = "psylm")
    reticulate::py_require(python_requirements, python_version = ">=3.14")
    python$module <- reticulate::import_from_path("psylm.for_r", source)
  }
  python$module
}
