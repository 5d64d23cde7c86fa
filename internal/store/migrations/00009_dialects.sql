-- +goose Up

ALTER TABLE calls ADD COLUMN cache_write_tokens BIGINT; -- NULL if the provider did not report it

-- What has been learned about each model endpoint that has answered a request.
CREATE TABLE dialects (
    endpoint TEXT PRIMARY KEY, -- a digest of the base URL, the model and the API
    body     TEXT NOT NULL,    -- JSON
    updated  BIGINT NOT NULL
);
