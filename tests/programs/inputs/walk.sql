-- Fills, indexes and changes a table in one transaction that outgrows the cache.
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE walk AS
    WITH RECURSIVE steps(n, x) AS (
        SELECT 1, 1 UNION ALL SELECT n + 1, x * 48271 % 2147483647 FROM steps WHERE n < 600000)
    SELECT * FROM steps;
CREATE INDEX by_x ON walk(x);
UPDATE walk SET x = x / 2 WHERE n % 3 = 0;
COMMIT;
SELECT x % 10, count(*), sum(n) FROM walk GROUP BY 1;
PRAGMA integrity_check;
