# The scripts that .ci/run calls, side by side.
name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    name: ${{ matrix.script }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: debian:12
      # The tests open perf events, trace children and make namespaces.
      options: --privileged
    strategy:
      fail-fast: false
      matrix:
        script:
          - scripts/test
          - scripts/test --all --label-regex extra
          - scripts/test --sanitize --all --label-exclude pmu-extra
          - scripts/test-threads
          - scripts/test-packaging
          - scripts/lint
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: ${{ matrix.script }}
