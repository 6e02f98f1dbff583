name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, ${{ matrix.dependencies }} dependencies
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        dependencies: [oldest, newest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.dependencies == 'oldest' && '3.11' || '3.x' }}
      - name: Install OpenMP, for XGBoost and LightGBM
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Install make
        if: runner.os == 'Windows'
        run: choco install make
      - run: make test PYTHON=python DEPENDENCIES=${{ matrix.dependencies }}

  docs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: make docs
