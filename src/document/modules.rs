//! Module edits: parses the functions that a pass asks for, and turns what it did into edits.
