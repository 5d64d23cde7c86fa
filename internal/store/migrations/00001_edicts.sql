-- SQLite and PostgreSQL both run this file as it stands. Times are Unix microseconds.

-- +goose Up

-- One counter in place of auto-increment columns. Its row lock makes numbers commit in order, so a
-- reader that asks for "all after N" never misses one.
CREATE TABLE clock (seq BIGINT NOT NULL);
INSERT INTO clock (seq) VALUES (0);

CREATE TABLE edicts (
    id       TEXT PRIMARY KEY,
    seq      BIGINT NOT NULL UNIQUE,
    state    TEXT NOT NULL,
    archived INTEGER NOT NULL DEFAULT 0,
    headline TEXT NOT NULL, -- title and summary in lower case, for search
    files    TEXT NOT NULL, -- JSON
    record   TEXT NOT NULL  -- JSON
);
CREATE INDEX edicts_by_state ON edicts (state, seq);

-- Apart from edicts, so that saving a record does not rewrite a long text.
CREATE TABLE edict_texts (
    edict  TEXT PRIMARY KEY REFERENCES edicts (id),
    folded TEXT NOT NULL
);

CREATE TABLE events (
    edict  TEXT NOT NULL REFERENCES edicts (id),
    seq    BIGINT NOT NULL UNIQUE,
    number BIGINT NOT NULL, -- 0 unless the workflow made it
    body   TEXT NOT NULL,   -- JSON
    PRIMARY KEY (edict, seq)
);
CREATE INDEX events_by_number ON events (edict, number);

CREATE TABLE turns (
    edict    TEXT NOT NULL REFERENCES edicts (id),
    thread   TEXT NOT NULL,
    turn     BIGINT NOT NULL,
    reply    TEXT NOT NULL, -- JSON
    response TEXT,          -- JSON; NULL until the reply has been acted on
    PRIMARY KEY (edict, thread, turn)
);

CREATE TABLE calls (
    seq            BIGINT PRIMARY KEY,
    edict          TEXT NOT NULL, -- or another occasion
    job            TEXT NOT NULL, -- the activity whose attempts share one allowance of failures
    home           TEXT NOT NULL, -- of the worker that made it
    agent          TEXT NOT NULL,
    stage          TEXT NOT NULL,
    step           TEXT NOT NULL,
    provider       TEXT NOT NULL,
    model          TEXT NOT NULL,
    started        BIGINT NOT NULL,
    ended          BIGINT,           -- NULL while open
    fault          TEXT NOT NULL DEFAULT '',
    prompt_size    BIGINT NOT NULL,  -- our own estimate, in tokens
    input_tokens   BIGINT NOT NULL DEFAULT 0,
    output_tokens  BIGINT NOT NULL DEFAULT 0,
    cached_tokens  BIGINT,           -- NULL if the provider did not say
    cost           DOUBLE PRECISION, -- NULL if the price is unknown
    estimated      INTEGER NOT NULL DEFAULT 0,
    -- What counts against budgets: the worst case, until the call is settled.
    charged_tokens BIGINT NOT NULL,
    charged_cost   DOUBLE PRECISION NOT NULL
);
CREATE INDEX calls_by_edict ON calls (edict, job);
CREATE INDEX open_calls ON calls (started) WHERE ended IS NULL;

-- The charges of each day's calls, kept as running totals.
CREATE TABLE days (
    day    TEXT PRIMARY KEY,
    calls  BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost   DOUBLE PRECISION NOT NULL
);

-- Effects that must not happen twice. One with no result was begun and may or may not have happened.
CREATE TABLE effects (
    edict  TEXT NOT NULL REFERENCES edicts (id),
    name   TEXT NOT NULL,
    result TEXT, -- JSON
    PRIMARY KEY (edict, name)
);

-- What agents have noted for later edicts.
CREATE TABLE memory (
    seq     BIGINT PRIMARY KEY,
    agent   TEXT NOT NULL,
    note    TEXT NOT NULL,
    edict   TEXT NOT NULL, -- in which it was written
    written BIGINT NOT NULL,
    UNIQUE (agent, note)
);

-- Content-addressed, in parts, so that a large file is never one large value.
CREATE TABLE blobs (
    hash TEXT NOT NULL,
    part BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (hash, part)
);
