-- +goose Up
-- Those who have signed in, were invited or were given a role.
CREATE TABLE people (id TEXT PRIMARY KEY, record TEXT NOT NULL);

-- The person that a run's caller belongs to, if any.
ALTER TABLE runs ADD COLUMN person TEXT NOT NULL DEFAULT '';

-- 1 if someone other than the caller must approve.
ALTER TABLE rules ADD COLUMN by_other BIGINT NOT NULL DEFAULT 0;
ALTER TABLE narrow_rules ADD COLUMN by_other BIGINT NOT NULL DEFAULT 0;

-- Who changed what. "made" is the time, raised where need be so that no two are equal.
CREATE TABLE changes (made BIGINT PRIMARY KEY, record TEXT NOT NULL);
