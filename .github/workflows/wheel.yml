name: wheel

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  manylinux:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm-scm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: scripts/wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl
