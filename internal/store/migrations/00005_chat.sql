-- +goose Up

-- Jobs that one worker at a time may do.
CREATE TABLE leases (
    name    TEXT PRIMARY KEY,
    holder  TEXT NOT NULL,
    expires BIGINT NOT NULL
);

-- Messages from chats. A row outlives its body, so that a redelivery is known for one.
CREATE TABLE chat_inbox (
    seq      BIGINT PRIMARY KEY,
    line     TEXT NOT NULL,
    name     TEXT NOT NULL,
    received BIGINT NOT NULL,
    body     TEXT, -- JSON; NULL once it has been acted on
    UNIQUE (line, name)
);
CREATE INDEX chat_unread ON chat_inbox (line, seq) WHERE body IS NOT NULL;

-- Messages to chats and webhooks. A row outlives its body, so that none is queued twice and a reply finds its edict.
CREATE TABLE chat_outbox (
    name   TEXT PRIMARY KEY,
    seq    BIGINT NOT NULL,
    line   TEXT NOT NULL,
    chat   TEXT NOT NULL,
    edict  TEXT NOT NULL,
    seen   BIGINT NOT NULL,
    queued BIGINT NOT NULL,
    ref    TEXT NOT NULL DEFAULT '', -- the platform's id for the message
    body   TEXT                      -- JSON; NULL once it has been sent
);
CREATE INDEX chat_unsent ON chat_outbox (line, chat, seq) WHERE body IS NOT NULL;
CREATE INDEX chat_outbox_by_ref ON chat_outbox (line, chat, ref);

-- Which chats know of which edicts.
CREATE TABLE chat_ties (
    edict  TEXT NOT NULL, -- tied before it is issued
    line   TEXT NOT NULL,
    chat   TEXT NOT NULL,
    issuer TEXT NOT NULL, -- empty where the edict was only announced
    seq    BIGINT NOT NULL,
    PRIMARY KEY (edict, line, chat)
);
CREATE INDEX chat_ties_by_chat ON chat_ties (line, chat, seq);

-- Cursors, sessions and health.
CREATE TABLE chat_marks (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL -- JSON
);
