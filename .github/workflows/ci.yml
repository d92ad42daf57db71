name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: JDK ${{ matrix.java }}
    strategy:
      fail-fast: false
      matrix:
        java: [22, 25]
    runs-on: ubuntu-latest
    # The guests boot Debian's kernel, and the C probes and the mlx5 model expect Debian's headers.
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -y -qq ca-certificates git
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
      # .ci/run takes actionlint, the other JDK and the newest rdma-core from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - run: bash .ci/run
