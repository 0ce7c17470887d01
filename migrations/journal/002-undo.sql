-- `edits`, `recordings` and `conclusions` now have a row for each content of a file. The newest row
-- counts, so `undo` brings the earlier ones back by deleting those of the content that it removes.

ALTER TABLE edits RENAME TO edits_1;
CREATE TABLE edits (
    name BLOB NOT NULL,
    content BLOB NOT NULL,
    run INTEGER NOT NULL,
    -- Where the original is. NULL once the migrated test has passed.
    original BLOB,
    findings TEXT,
    repairs TEXT,
    UNIQUE (name, content)
);
INSERT INTO edits SELECT *, NULL FROM edits_1 ORDER BY run;
DROP TABLE edits_1;

-- The last run of a test whose outputs were kept.
ALTER TABLE recordings RENAME TO recordings_1;
CREATE TABLE recordings (
    name BLOB NOT NULL,
    content BLOB NOT NULL,
    packed BLOB NOT NULL,
    -- The test as it ran. NULL in the rows of version 1.
    text BLOB,
    UNIQUE (name, content)
);
INSERT INTO recordings SELECT *, NULL FROM recordings_1;
DROP TABLE recordings_1;

-- The code that goes with this step fills the new table from the old one, and drops that.
ALTER TABLE conclusions RENAME TO conclusions_1;
CREATE TABLE conclusions (
    name BLOB NOT NULL,
    content BLOB NOT NULL,
    is_red INTEGER NOT NULL,
    summary TEXT NOT NULL,
    proposal BLOB NOT NULL,
    UNIQUE (name, content)
);

-- Each time that a file was replaced and has not been restored, in order.
CREATE TABLE changes (
    name BLOB NOT NULL,
    content BLOB NOT NULL,
    run INTEGER NOT NULL,
    -- Where the text is that it replaced.
    former BLOB NOT NULL,
    -- Whether `undo` has found the file changed, and said so.
    is_left INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX changes_by_run ON changes (run, name);
INSERT INTO changes SELECT name, content, run, original, 0 FROM edits WHERE original IS NOT NULL;

-- How many bytes of each `history-2-*` file have been entered in `edits` and `changes`.
CREATE TABLE logs (
    name TEXT PRIMARY KEY,
    length INTEGER NOT NULL
);

-- These do not say which programs they ran, so a stopped run cannot reuse them.
DELETE FROM observations;
