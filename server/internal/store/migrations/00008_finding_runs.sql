-- +goose Up
-- What an ended run wrote, as JSON. It is NULL until the run's calls are in call_texts. See texts.go.
ALTER TABLE runs ADD COLUMN wrote TEXT;
CREATE INDEX runs_without_texts ON runs (started) WHERE wrote IS NULL;
CREATE INDEX runs_by_holder ON runs ((COALESCE(NULLIF(person, ''), caller_id)), started);

-- The tools, arguments and URLs of a run's calls, as a search reads them. "began" and "holder" are the run's.
CREATE TABLE call_texts (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    part BIGINT NOT NULL,
    began BIGINT NOT NULL,
    holder TEXT NOT NULL,
    writes BIGINT NOT NULL,
    g0 BIGINT NOT NULL, g1 BIGINT NOT NULL, g2 BIGINT NOT NULL, g3 BIGINT NOT NULL,
    g4 BIGINT NOT NULL, g5 BIGINT NOT NULL, g6 BIGINT NOT NULL, g7 BIGINT NOT NULL,
    tools TEXT NOT NULL,
    texts TEXT NOT NULL,
    PRIMARY KEY (run, part)
);
CREATE INDEX call_texts_by_start ON call_texts (began, writes, holder, g0, g1, g2, g3, g4, g5, g6, g7);

-- A call's requests, as JSON. It is NULL if there was one, which the row's own columns describe. See stats.go.
ALTER TABLE calls ADD COLUMN requests TEXT;
