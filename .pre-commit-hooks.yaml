- id: irmigrate-check
  name: irmigrate check
  description: Fails if a test would change or needs review.
  entry: irmigrate check
  language: rust
  files: &endings '\.(ll|mir|c|cpp|cl|clcpp|cu|m|mm|d|mlir|fir|frag|vert|comp|pipe|spvasm|spt|lgc)$'
  # irmigrate uses all cores by itself.
  require_serial: true

- id: irmigrate-apply
  name: irmigrate apply
  description: Migrates tests in place.
  entry: irmigrate apply
  language: rust
  files: *endings
  require_serial: true
