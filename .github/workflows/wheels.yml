name: Wheels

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
  build:
    strategy:
      fail-fast: false
      matrix:
        os: &systems [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
      # What `make wheel` runs. Windows has no make until CmdStan is fetched.
      - run: uv build --wheel --python 3.11 --build-constraints requirements.lock
        env:
          HATCH_BUILD_HOOKS_ENABLE: "true"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
          if-no-files-found: error

  # On a fresh machine, where a library that the wheel lacks cannot be found in the build's cache.
  test:
    needs: build
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        os: *systems
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
      - uses: actions/download-artifact@v5
        with:
          name: wheel-${{ matrix.os }}
          path: dist
      - run: uv run --no-project --python 3.13 --with dist/*.whl .ci/check_wheel.py
