-- +goose Up

-- What the emperor and an agent have said to each other.
CREATE TABLE messages (
    seq          BIGINT PRIMARY KEY,
    conversation TEXT NOT NULL,
    agent        TEXT NOT NULL,
    words        TEXT NOT NULL, -- the emperor's
    reply        TEXT NOT NULL,
    edict        TEXT NOT NULL, -- which the words issued or moved, if any
    said         BIGINT NOT NULL
);
CREATE INDEX messages_by_conversation ON messages (conversation, agent, seq);

CREATE TABLE debates (
    id   TEXT PRIMARY KEY,
    seq  BIGINT NOT NULL UNIQUE,
    body TEXT NOT NULL -- JSON
);

-- Only ever added to, so that the emperor can interject from another process in the middle of a round.
CREATE TABLE remarks (
    debate TEXT NOT NULL REFERENCES debates (id),
    seq    BIGINT NOT NULL,
    body   TEXT NOT NULL, -- JSON
    PRIMARY KEY (debate, seq)
);

CREATE TABLE briefs (
    seq    BIGINT PRIMARY KEY,
    covers BIGINT NOT NULL, -- the clock when the court's news was read
    body   TEXT NOT NULL    -- JSON
);

-- Digests of the items that a brief has told.
CREATE TABLE told (item TEXT PRIMARY KEY);
