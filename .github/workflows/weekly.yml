name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        script: ["test:matrix", "test:mutation"]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: npm ci
      - run: npm run ${{ matrix.script }}
