-- +goose Up

-- The file versions that an edict has written to an output directory. Only these may be replaced or removed.
CREATE TABLE delivered_files (
    edict     TEXT NOT NULL,
    directory TEXT NOT NULL, -- absolute, without symlinks
    path      TEXT NOT NULL, -- relative to directory
    name      TEXT NOT NULL, -- the deliverable's name, which differs from path after a conflict
    hash      TEXT NOT NULL,
    mode      TEXT NOT NULL,
    PRIMARY KEY (edict, directory, path, hash, mode)
);

-- The outcome of each edict's latest delivery.
CREATE TABLE deliveries (
    edict     TEXT PRIMARY KEY,
    directory TEXT NOT NULL,
    failure   TEXT NOT NULL -- empty if every file was written
);
