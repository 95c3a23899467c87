name: ClusterFuzzLite

on:
  workflow_dispatch:

permissions:
  actions: read
  contents: read

jobs:
  batch:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: c++
          sanitizer: address
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: batch
          fuzz-seconds: 3600
          sanitizer: address
          parallel-fuzzing: true
          report-unreproducible-crashes: true
