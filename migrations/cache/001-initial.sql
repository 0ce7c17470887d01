-- What a migration makes of some content. No path or time is part of the key,
-- so these rows serve any clone of the tree.
CREATE TABLE verdicts (
    -- Groups the rows of one build and recipe, so that a run loads only its own.
    family   INTEGER NOT NULL,
    -- BLAKE3 of the content, the kind of file, the recipe, its options and the build.
    key      BLOB    NOT NULL,
    -- 1 if the migration changes the content.
    changes  INTEGER NOT NULL,
    -- A JSON array, or NULL for none.
    findings BLOB,
    -- Seconds since 1970, refreshed weekly. Only eviction reads it.
    used     INTEGER NOT NULL,
    PRIMARY KEY (family, key)
) STRICT, WITHOUT ROWID;

-- Saves reading a file whose `stat` data has not changed.
CREATE TABLE files (
    -- Relative to the root.
    path    BLOB NOT NULL PRIMARY KEY,
    -- Size, modification time, change time and inode.
    stamp   BLOB NOT NULL,
    -- BLAKE3 of the content.
    content BLOB NOT NULL
) STRICT, WITHOUT ROWID;
