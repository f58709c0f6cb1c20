-- +goose Up
-- Rules with a condition or a caller. They are not in "rules", where a replica
-- that has yet to be upgraded would take each for one that holds for every call.
CREATE TABLE narrow_rules (pattern TEXT NOT NULL, caller TEXT NOT NULL, condition TEXT NOT NULL, action TEXT NOT NULL, PRIMARY KEY (pattern, caller, condition));

-- About when each source last answered each caller.
CREATE TABLE recent_sources (caller_id TEXT NOT NULL, source TEXT NOT NULL, answered BIGINT NOT NULL, PRIMARY KEY (caller_id, source));
