-- One schema serves SQLite and PostgreSQL. Times are microseconds since 1970.
-- A column exists where a query needs it; the rest of a row is JSON in "record".

-- +goose Up
CREATE TABLE revision (n BIGINT NOT NULL);
INSERT INTO revision (n) VALUES (0);

CREATE TABLE sources (namespace TEXT PRIMARY KEY, content TEXT NOT NULL, record TEXT NOT NULL);
-- A source's parts, in pieces of 64 KiB that are each compressed with S2.
CREATE TABLE chunks (content TEXT NOT NULL, part TEXT NOT NULL, seq BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (content, part, seq));
CREATE TABLE retired (content TEXT PRIMARY KEY, since BIGINT NOT NULL);

CREATE TABLE rules (pattern TEXT PRIMARY KEY, action TEXT NOT NULL);
CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed BYTEA NOT NULL, origins TEXT NOT NULL, updated BIGINT NOT NULL);
CREATE TABLE tokens (name TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, record TEXT NOT NULL);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,
    started BIGINT NOT NULL,
    finished BIGINT NOT NULL,
    process TEXT NOT NULL,
    decisions BIGINT NOT NULL DEFAULT 0,
    cancel BIGINT NOT NULL DEFAULT 0,
    size BIGINT NOT NULL,
    fetched BIGINT NOT NULL,
    returned BIGINT NOT NULL,
    summary TEXT NOT NULL,
    record TEXT NOT NULL,
    whole BYTEA
);
CREATE INDEX runs_by_start ON runs (started, size);
CREATE INDEX runs_by_finish ON runs (finished);
CREATE INDEX runs_unfinished ON runs (process) WHERE status = 'running';

CREATE TABLE calls (
    run TEXT NOT NULL,
    seq BIGINT NOT NULL,
    source TEXT NOT NULL,
    outcome TEXT NOT NULL,
    started BIGINT NOT NULL,
    took BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);
CREATE INDEX calls_by_start ON calls (started);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    run TEXT NOT NULL,
    seq BIGINT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    reported BIGINT NOT NULL DEFAULT 0,
    decision TEXT,
    record TEXT NOT NULL
);
CREATE INDEX approvals_by_run ON approvals (run);
CREATE INDEX approvals_pending ON approvals (created) WHERE decision IS NULL;

CREATE TABLE tickets (hash TEXT PRIMARY KEY, expires BIGINT NOT NULL, record TEXT NOT NULL);
CREATE TABLE processes (id TEXT PRIMARY KEY, url TEXT NOT NULL, seen BIGINT NOT NULL);
