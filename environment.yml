# Python and R. `./run` then adds the Python libraries that pyproject.toml lists.
name: psylm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14  # reticulate needs libpython, which conda-forge lacks for 3.15.
  - pip
  # Statistics, figures and the report
  - r-base>=4.5
  - r-lme4
  - r-lmertest
  - r-blme
  - r-emmeans
  - r-mgcv
  - r-ordinal
  - libopenblas  # The build of r-ucminf, which r-ordinal loads, needs it and does not say so.
  - r-glue
  - r-vctrs
  - r-generics
  - r-ggplot2
  - r-htmltools
  - r-base64enc
  - r-jsonlite
  - r-readr
  - r-ragg
  - r-zip
  - r-reticulate
  # Development
  - pandoc
  - r-codetools
  - r-knitr
  - r-lintr
  - r-pkgload
  - r-rmarkdown
  - r-roxygen2
  - r-testthat
  - r-withr
