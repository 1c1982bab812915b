-- A stripped shared library at work: B-trees, sorting, joins and full-text search.
CREATE TABLE sale(id INTEGER PRIMARY KEY, shop INTEGER, amount REAL, note TEXT);
WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 100000)
INSERT INTO sale
SELECT n, n * 7919 % 1000, n * 31 % 9973 / 7.0, printf('item %d of lot %x', n % 5003, n * 613)
FROM counter;
CREATE INDEX sale_by_shop ON sale(shop, amount);
CREATE VIRTUAL TABLE notes USING fts5(note);
INSERT INTO notes SELECT note FROM sale;
SELECT count(*) FROM notes WHERE notes MATCH 'item AND 4*';
SELECT max(running) FROM (SELECT sum(amount) OVER (PARTITION BY shop ORDER BY note) AS running FROM sale);
SELECT count(*) FROM sale a JOIN sale b ON a.shop = b.shop AND b.amount BETWEEN a.amount AND a.amount + 50;
SELECT length(json_group_array(json_object('shop', shop, 'note', note))) FROM sale;
