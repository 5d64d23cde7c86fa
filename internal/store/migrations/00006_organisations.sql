-- +goose Up

-- An organisation is the sum of its versions, each of which holds only what it changed.
CREATE TABLE org_versions (
    org    TEXT NOT NULL,
    number BIGINT NOT NULL,
    effect TEXT,          -- names the call that made it, if that call may be repeated
    body   TEXT NOT NULL, -- JSON
    PRIMARY KEY (org, number),
    UNIQUE (org, effect)
);

-- What executives have said of each other's proposals.
CREATE TABLE org_reviews (
    org    TEXT NOT NULL,
    seq    BIGINT PRIMARY KEY,
    effect TEXT,
    body   TEXT NOT NULL, -- JSON
    UNIQUE (org, effect)
);

-- Running totals for each version of a skill agent, by caller.
CREATE TABLE skill_calls (
    skill      TEXT NOT NULL,
    version    TEXT NOT NULL,
    agent      TEXT NOT NULL,
    calls      BIGINT NOT NULL,
    failures   BIGINT NOT NULL,
    micros     BIGINT NOT NULL,
    called     BIGINT NOT NULL,
    last_error TEXT NOT NULL,
    PRIMARY KEY (skill, version, agent)
);
