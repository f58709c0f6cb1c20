-- +goose Up
-- What has been learnt of each tool's answers. The holder is empty unless the source is per caller.
CREATE TABLE shapes (holder TEXT NOT NULL, tool TEXT NOT NULL, source TEXT NOT NULL, shape TEXT NOT NULL, PRIMARY KEY (holder, tool));
