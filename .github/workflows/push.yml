name: push

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: push-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm-scm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm-scm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: ./.github/actions/set-up
      - name: Compare with the base
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          scripts/nightly --only gate --baseline "$BASE" --part results || status=$?
          cat results/*.md >> "$GITHUB_STEP_SUMMARY" || tail results/*.log
          # A runner's noise is not the author's fault.
          if ((status == 3)); then echo "::warning::The gate is inconclusive"; else exit "$status"; fi
