-- +goose Up
-- Every version of every saved script. At most one of a name is the latest, and none once it is removed.
CREATE TABLE scripts (name TEXT NOT NULL, version BIGINT NOT NULL, latest INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (name, version));

CREATE TABLE schedules (name TEXT PRIMARY KEY, paused INTEGER NOT NULL, record TEXT NOT NULL, previous BYTEA);
