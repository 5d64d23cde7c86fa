-- +goose Up

CREATE TABLE sittings (
    number  BIGINT PRIMARY KEY,
    state   TEXT NOT NULL,             -- open, closing or closed
    moved   BIGINT NOT NULL,
    through BIGINT NOT NULL DEFAULT 0, -- the clock up to which its report tells
    report  TEXT,                      -- JSON
    seq     BIGINT UNIQUE              -- the clock when it closed
);

-- What adjournment has paused, until the next sitting opens.
CREATE TABLE parked (
    edict  TEXT PRIMARY KEY,
    orders BIGINT NOT NULL -- the edict's count of orders, that pause included
);

-- Written before the edict, so that none is ever missing from it.
CREATE TABLE edict_sources (
    source TEXT NOT NULL,
    edict  TEXT NOT NULL,
    PRIMARY KEY (source, edict)
);

CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON
);

CREATE TABLE schedule_runs (
    schedule TEXT NOT NULL REFERENCES schedules (name) ON DELETE CASCADE,
    id       TEXT NOT NULL,
    seq      BIGINT NOT NULL,
    body     TEXT NOT NULL, -- JSON
    PRIMARY KEY (schedule, id)
);
CREATE INDEX schedule_runs_in_order ON schedule_runs (schedule, seq);
