-- SPDX-License-Identifier: GPL-2.0-or-later
--
-- Prints LOAD,RATE. SQLite reads the clock itself, so an enclave's start is left out.
.separator ,
PRAGMA temp_store = MEMORY;
CREATE TABLE items (id INTEGER PRIMARY KEY, key INTEGER, value TEXT);
CREATE INDEX by_key ON items (key);
CREATE TEMP TABLE began AS SELECT julianday() AS day;
CREATE TEMP VIEW elapsed AS SELECT (julianday() - day) * 86400 AS seconds FROM began;

INSERT INTO items
  SELECT value, value * 7919 % 10000, printf('%0100d', value) FROM generate_series(1, 10000);
SELECT 'SQLite rows inserted in one transaction', 10000 / seconds FROM elapsed;

UPDATE began SET day = julianday();
CREATE TEMP TABLE found AS
  SELECT count(*) AS items, sum(length(items.value)) AS bytes
  FROM generate_series(1, 50000) AS n CROSS JOIN items ON key = n.value % 10000;
SELECT 'SQLite lookups in its cache', items / seconds FROM found, elapsed;

UPDATE began SET day = julianday();
.read /run/data/commits.sql
SELECT 'SQLite commits of one row', count(*) / seconds FROM items, elapsed WHERE id > 10000;
