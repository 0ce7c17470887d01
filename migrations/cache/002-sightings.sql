-- Saves reading a file again only to learn that it is no test. A tree may have
-- far more of those than tests, so a row is three numbers.
CREATE TABLE sightings (
    -- A hash of the path from the root.
    file     INTEGER NOT NULL PRIMARY KEY,
    -- A hash of the path, its `stat` data, what was looked for and the build.
    stamp    INTEGER NOT NULL,
    -- 0 for nothing, 1 for a test, 2 for IR in a string or a code block, 3 for stray IR.
    sighting INTEGER NOT NULL
) STRICT;
