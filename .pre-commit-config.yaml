# The hooks run the tools that `make test` installed, so there is one version of each.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: make lint
        language: system
        types_or: [python, toml]
        pass_filenames: false
