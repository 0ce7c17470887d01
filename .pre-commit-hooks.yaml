- id: irmigrate-check
  name: irmigrate check
  description: Fails if a test would change or needs review.
  entry: irmigrate check
  # The file names follow these arguments, and may start with a dash.
  args: ["--"]
  language: rust
  # irmigrate tells a test by what it holds.
  types: [text]
  # irmigrate uses all cores by itself.
  require_serial: true

- id: irmigrate-apply
  name: irmigrate apply
  description: Migrates tests in place.
  entry: irmigrate apply
  args: ["--"]
  language: rust
  types: [text]
  require_serial: true

# The two above build irmigrate, which needs Rust. These run the one on the PATH.
- id: irmigrate-check-installed
  name: irmigrate check
  description: Fails if a test would change or needs review. Uses the installed irmigrate.
  entry: irmigrate check
  args: ["--"]
  language: system
  types: [text]
  require_serial: true

- id: irmigrate-apply-installed
  name: irmigrate apply
  description: Migrates tests in place. Uses the installed irmigrate.
  entry: irmigrate apply
  args: ["--"]
  language: system
  types: [text]
  require_serial: true
