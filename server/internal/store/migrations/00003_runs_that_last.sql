-- +goose Up
-- An unfinished run can be asleep, with no script in any process. See leases.go.
ALTER TABLE runs ADD COLUMN life BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN asleep BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN keep BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN due BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN crashes BIGINT NOT NULL DEFAULT 0;
DROP INDEX runs_unfinished;
CREATE INDEX runs_unfinished ON runs (process, asleep, due) WHERE status = 'running';

-- The run that it continues.
ALTER TABLE runs ADD COLUMN parent TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent <> '';

-- A run's own key, wrapped by the vault's, seals its log and the answers to its writes.
ALTER TABLE runs ADD COLUMN wrapped_key BYTEA;
CREATE TABLE logs (run TEXT NOT NULL, seq BIGINT NOT NULL, sealed BYTEA NOT NULL, PRIMARY KEY (run, seq));
ALTER TABLE calls ADD COLUMN answer BYTEA;
ALTER TABLE calls ADD COLUMN life BIGINT NOT NULL DEFAULT 0;

-- 1 if it was pending when it was restored from a backup, and 2 if it had been decided.
ALTER TABLE approvals ADD COLUMN restored BIGINT NOT NULL DEFAULT 0;
