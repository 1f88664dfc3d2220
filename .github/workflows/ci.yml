name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-22.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --component clippy --component rustfmt && rustup default 1.95
      # Some tests need root, and under CI a test that skips fails.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" bash -c 'git config --system safe.directory "$PWD" && .ci/run'
