-- +goose Up

-- Blobs that a deleted edict held. A sweep removes those that nothing else holds.
CREATE TABLE loose_blobs (
    hash TEXT PRIMARY KEY,
    seq  BIGINT NOT NULL -- the clock at the latest deletion that let go of it
);

-- Blobs that were stored when they were already there. What will refer to one may not have been saved yet.
CREATE TABLE claimed_blobs (
    hash    TEXT PRIMARY KEY,
    claimed BIGINT NOT NULL
);

-- The rosters of deleted edicts. They are the court's own, and a worker stores each only once.
CREATE TABLE rosters (hash TEXT PRIMARY KEY);
