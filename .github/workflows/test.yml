name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1" # New releases of the dependencies can break a main that has not changed.

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('tests/python/test_engines.py') }}
      - run: bash .ci/run

  # As their users install it: with pip, on CRAN's R, and without rpy2.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - uses: r-lib/actions/setup-r@v2
      - run: pip install ".[dev]"
      - run: psylm doctor --install --model distilbert/distilgpt2
      - run: psylm study reflexives --models distilbert/distilgpt2
      - run: >-
          pytest tests/python/test_platforms.py tests/python/test_checkpoints.py
          tests/python/test_score.py tests/python/test_sampling.py
