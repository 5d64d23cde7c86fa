-- +goose Up

-- A search reads every row, so what it looks at is kept together, away from the wide records.
ALTER TABLE edict_texts ADD COLUMN seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE edict_texts ADD COLUMN headline TEXT NOT NULL DEFAULT '';   -- id, title, summary and outputs in lower case
ALTER TABLE edict_texts ADD COLUMN ministries TEXT NOT NULL DEFAULT ''; -- ids, each between spaces
UPDATE edict_texts SET (seq, headline) = (SELECT seq, headline FROM edicts WHERE id = edict);
ALTER TABLE edicts DROP COLUMN headline;
CREATE INDEX edict_texts_by_seq ON edict_texts (seq);

CREATE INDEX edicts_on_board ON edicts (archived, state, seq);
CREATE INDEX calls_by_start ON calls (started);

CREATE TABLE model_changes (
    seq  BIGINT PRIMARY KEY,
    body TEXT NOT NULL -- JSON
);
