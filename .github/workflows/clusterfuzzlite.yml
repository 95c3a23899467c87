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
      # The actions read base_os_version from the checkout, and else use an image whose glibc is too old.
      - uses: actions/checkout@v7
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
