-- Names are paths from the root, and every `content` is a BLAKE3 hash.

-- The runs that have not finished. The same command takes its row up again.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    command BLOB NOT NULL UNIQUE
);

-- A row holds for as long as the file has that content, so it can be written before the file is.
CREATE TABLE edits (
    name BLOB NOT NULL,
    content BLOB NOT NULL,
    run INTEGER NOT NULL,
    -- Where the original is. NULL once the migrated test has passed.
    original BLOB,
    findings TEXT,
    PRIMARY KEY (name, content)
) WITHOUT ROWID;

-- The originals that git does not hold.
CREATE TABLE originals (
    content BLOB NOT NULL UNIQUE,
    bytes BLOB NOT NULL
);

-- What lit has said so far in an unfinished run.
CREATE TABLE observations (
    run INTEGER NOT NULL,
    key BLOB NOT NULL,
    name BLOB NOT NULL,
    packed BLOB NOT NULL,
    UNIQUE (run, key)
);

-- The outputs that `test --record` has kept.
CREATE TABLE recordings (
    name BLOB NOT NULL UNIQUE,
    content BLOB NOT NULL,
    packed BLOB NOT NULL
);

-- What last became of each test.
CREATE TABLE conclusions (
    name BLOB NOT NULL UNIQUE,
    content BLOB NOT NULL,
    run INTEGER NOT NULL,
    is_red INTEGER NOT NULL,
    summary TEXT NOT NULL,
    evidence BLOB NOT NULL
);

CREATE TABLE facts (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
