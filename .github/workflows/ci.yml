name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run
        env:
          # The one place that may download the data sets that are not bundled.
          OLMCORE_OFFLINE: "0"
      # The runner's user is not root, so the line above skipped this test.
      - run: sudo env PATH="$PATH" OLMCORE_INSTALL_SLURM=1 ./run pytest -m slow tests/cluster
      - run: .ci/install git
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: figures
          path: |
            build/ci/results/figures/
            build/ci/results/tables/
            build/ci/results/logs/
            build/ci/results/claims.csv*
            build/ci/results/index.html*

  quick-tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, python: "3.11" }
          - { os: ubuntu-24.04, python: "3.14" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: ./run pytest
