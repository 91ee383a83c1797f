name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
        env:
          # The one place that may download the data sets that are not bundled.
          OLMCORE_OFFLINE: "0"
      # The runner's user is not root, so the line above skipped this test.
      - run: sudo env PATH="$PATH" OLMCORE_INSTALL_SLURM=1 ./run pytest tests/cluster
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: figures
          path: |
            build/ci/results/figures/
            build/ci/results/tables/
            build/ci/results/logs/
            build/ci/results/claims.csv*
            build/ci/results/index.html*
