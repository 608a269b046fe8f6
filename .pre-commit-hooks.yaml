# Both hooks run the downbeat on the PATH, since pre-commit would need Rust to build one from this repository.
- id: downbeat
  name: downbeat check
  description: Checks manifests, Compose files, specs and other models.
  entry: downbeat check
  language: system
  # Files are judged together, so a change to one has all of them checked.
  pass_filenames: false
  files: |
    (?x)
      \.(orch|smv|ispl|tosca|csar|ya?ml|json|xml|tpl|zip|tar|tar\.gz|tgz)$
      | (^|/)(downbeat\.toml|\.env|Chart\.lock|Kustomization)$

- id: downbeat-fmt
  name: downbeat fmt
  description: Formats specs in the standard style.
  entry: downbeat fmt
  language: system
  files: \.orch$
