-- Connecting
SHOW lc_collate; SHOW "lc_collate";

SET client_min_messages = 'ERROR'; SET client_encoding TO 'UTF8'; SET extra_float_digits = 3; SET timezone TO 'UTC';

-- It finds out what the server can do by trying
CREATE LOCAL TEMPORARY TABLE "#Probe_1" ("Level" INTEGER) ON COMMIT PRESERVE ROWS;

INSERT INTO "#Probe_1" ("Level") VALUES ($1), (3);
-- with [0]

SELECT * INTO TEMPORARY TABLE "#Probe_2" FROM (SELECT 1 AS "One") AS "Inner" LIMIT 1;

CREATE INDEX "_by_#Probe_1" ON "#Probe_1" ("Level");

-- fails
SELECT "Inner"."One" FROM (SELECT 1 AS "One") AS "Inner" GROUP BY 2;

-- fails
SELECT TOP 1 "One" FROM "#Probe_2";

-- A long filter is a join with a temporary table
SELECT CAST("r"."device" AS TEXT) AS "device", SUM("r"."temperature") AS "sum:temperature:ok"
FROM "public"."readings" "r" INNER JOIN "#Probe_1" "f" ON "r"."temperature" IS NOT DISTINCT FROM "f"."Level"
GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 ASC NULLS FIRST;

DROP TABLE "#Probe_1"; DROP TABLE IF EXISTS "#Probe_2";

-- Sheets
SELECT SUM(1) AS "cnt:readings", MIN("at") AS "first" FROM "public"."readings" HAVING COUNT(1) > 0;

SELECT CAST(TRUNC(EXTRACT(MONTH FROM "at")) AS INTEGER), DATE_TRUNC('DAY', CAST("at" AS TIMESTAMP)) - EXTRACT(DOW FROM "at") * INTERVAL '1 DAY',
  STRPOS(LOWER("device"), '-') > 0, COUNT(DISTINCT "online")
FROM (SELECT * FROM readings) "Custom SQL Query" GROUP BY 1, 2, 3 ORDER BY 1, 2;

-- Over ODBC it reads through a held cursor
BEGIN; DECLARE "SQL_CUR1" CURSOR WITH HOLD FOR SELECT * FROM readings ORDER BY at; FETCH 5 IN "SQL_CUR1";

COMMIT;

FETCH 2048 IN "SQL_CUR1"; CLOSE "SQL_CUR1";
