floors <- c("errors", "run", "render", "fit", "infer", "topic", "analyse", "bridge")

# Each function's file, and the package's functions that it uses.
call_graph <- function() {
  folders <- c("../../R", "../../00_pkg_src/psylm/R")
  files <- list.files(folders[dir.exists(folders)][1], full.names = TRUE)
  testthat::skip_if(!length(files), "the source is not beside the tests")
  homes <- unlist(lapply(files, function(file) {
    assigned <- Filter(\(x) is.call(x) && x[[1]] == "<-", as.list(parse(file)))
    names <- vapply(assigned, \(x) as.character(x[[2]]), "")
    stats::setNames(rep(sub("\\.R$", "", basename(file)), length(names)), names)
  }))
  testthat::expect_equal(anyDuplicated(names(homes)), 0)
  functions <- Filter(is.function, mget(names(homes), asNamespace("psylm")))
  do.call(
    rbind,
    lapply(names(functions), function(name) {
      used <- intersect(codetools::findGlobals(functions[[name]]), names(homes))
      data.frame(from = rep(homes[[name]], length(used)), to = homes[used], used)
    })
  )
}

test_that("floors call only downwards, and topics form no circle", {
  calls <- call_graph()
  height <- function(file) {
    floor <- match(sub("-.*", "", file), floors)
    ifelse(file == "psylm-package", 0, ifelse(file == "score", 9, floor))
  }
  expect_false(anyNA(height(calls$from)))
  expect_equal(calls$used[height(calls$to) > height(calls$from)], character())
  among <- calls[height(calls$from) == 6 & height(calls$to) == 6, ]
  among <- among[among$from != among$to, ]
  while (any(leaves <- !among$to %in% among$from)) {
    among <- among[!leaves, ]
  }
  expect_equal(among$used, character())
})
