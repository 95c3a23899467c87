name: Nightly fuzzing

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

jobs:
  routines:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/cache/restore@v6
        with:
          path: fuzz-results/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-${{ matrix.shard }}-
      - run: ci/fuzz 3600
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - run: build/bin/doppel corpus minimise --corpus fuzz-results/corpus
      # A run with findings keeps its corpus too, and fails again until they are fixed.
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }}
        with:
          path: fuzz-results/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: fuzz-results-${{ matrix.shard }}
          path: fuzz-results

  parsers:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: ci/fuzz-parsers 300
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: parser-findings
          path: fuzz-results/parsers

  cpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: ci/build hardware_tests
      - run: build/tests/bin/hardware_tests
        env:
          DOPPEL_CPU_ROUNDS: 200
          DOPPEL_CPU_SEED: ${{ github.run_number }}
