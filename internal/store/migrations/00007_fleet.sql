-- +goose Up

-- Set while the edict's calls must stop, so that other workers can ask without reading records.
ALTER TABLE edicts ADD COLUMN halted INTEGER NOT NULL DEFAULT 0;
-- Where in which workflow run the record was last saved.
ALTER TABLE edicts ADD COLUMN run TEXT NOT NULL DEFAULT '';
ALTER TABLE edicts ADD COLUMN run_began BIGINT NOT NULL DEFAULT 0;
ALTER TABLE edicts ADD COLUMN run_length BIGINT NOT NULL DEFAULT 0;

-- When its process last said that the call is still open.
ALTER TABLE calls ADD COLUMN heard BIGINT NOT NULL DEFAULT 0;
DROP INDEX open_calls;
CREATE INDEX open_calls ON calls (heard) WHERE ended IS NULL;

-- The workers of a fleet, and what each has to tell the others.
CREATE TABLE workers (
    home TEXT PRIMARY KEY,
    seen BIGINT NOT NULL,
    body TEXT NOT NULL -- JSON
);

-- What the homes of a fleet have in common.
CREATE TABLE fleet (
    token   TEXT NOT NULL,
    version BIGINT NOT NULL -- of home_files
);
INSERT INTO fleet (token, version) VALUES ('', 0);

CREATE TABLE home_files (
    path       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL, -- empty once the file has been deleted
    executable INTEGER NOT NULL,
    data       BYTEA NOT NULL
);
