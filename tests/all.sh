#!/usr/bin/env bash
# Every check and test. `./run test` calls this inside the environment.
set -euo pipefail
cd "$(dirname "$0")/.."

# The report's tests need Chromium. It is fetched while the code is linted.
install_browser() {
  if [ -n "$(type -P chromium chromium-browser google-chrome)" ]; then
    return
  elif [ "$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium
  else
    playwright install --only-shell chromium
  fi
}
install_browser >/dev/null &
browser=$!

ruff check .
ruff format --check .
mypy &
types=$!
Rscript -e 'lints <- c(lintr::lint_package(), lintr::lint_dir("benchmarks"))
print(lints)
quit(status = length(lints) > 0)'
wait "$types"
wait "$browser"

# The tests also load models without psylm, and a socket cannot wait for years.
if [ "${HF_HUB_ETAG_TIMEOUT:-0}" -gt 86400 ]; then export HF_HUB_ETAG_TIMEOUT=86400; fi

# Processes that share the cores waste much time if each has threads for all of them.
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1

# The build runs the vignettes, and the check runs testthat and the examples.
# It goes on beside pytest, and its log follows its output.
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(
  cd "$scratch"
  R CMD build "$root"
  export NOT_CRAN=true _R_CHECK_TESTS_NLINES_=0 _R_CHECK_SYSTEM_CLOCK_=false
  # With no repository named, the check does not look for one on the network.
  echo 'options(repos = character())' >profile.R
  R_PROFILE_USER=$scratch/profile.R R CMD check --no-manual --no-vignettes psylm_*.tar.gz
  grep -h '^\[ FAIL' psylm.Rcheck/tests/testthat.Rout | tail -n 1
  grep -qx 'Status: OK' psylm.Rcheck/00check.log
) >"$scratch/log" 2>&1 &
r_check=$!

status=0
pytest --numprocesses=2 --dist=loadfile --durations=10 || status=$?
wait "$r_check" || status=$?
cat "$scratch/log"
exit "$status"
