#' @keywords internal
#' @importFrom ggplot2 .data aes
#' @importFrom stats nobs sigma
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom lme4 fixef
#' @export
lme4::fixef

#' @importFrom lme4 ranef
#' @export
lme4::ranef

#' @importFrom lme4 VarCorr
#' @export
lme4::VarCorr

alpha <- 0.05

`%||%` <- function(x, y) if (is.null(x)) y else x

# Holds psylm's Python module, once score() has loaded it.
python <- new.env()

# On a plain list that lacks `humans`, `x$humans` would give `x$humans_by_item`.
exact_list <- function(x, subclass = NULL) {
  structure(x, class = c(subclass, "psylm_list", "list"))
}

#' @export
`$.psylm_list` <- function(x, name) .subset2(x, name)
