-- SQL Lab
SELECT datname FROM pg_database WHERE datistemplate = false ORDER BY 1;

SET search_path = "plant";

SELECT relname FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace WHERE nspname = 'plant' AND relkind = 'f';

SELECT * FROM daily ORDER BY day, device LIMIT 11;

-- The stop button, for a connection that has gone
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = '2000000000';

SELECT usename, state FROM pg_stat_activity WHERE pid = pg_backend_pid();

-- Charts: time grains, and ranges in its own formats
SELECT grain, count(DISTINCT DATE_TRUNC(grain, at))
FROM public.readings, unnest(ARRAY['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year']) grain
WHERE at >= TO_TIMESTAMP('2024-03-11 00:00:00.000001', 'YYYY-MM-DD HH24:MI:SS.US') AND at < TO_DATE('2024-05-01', 'YYYY-MM-DD')
GROUP BY grain ORDER BY grain;

SELECT DATE_TRUNC('hour', at) + INTERVAL '15 minutes' * FLOOR(EXTRACT(MINUTE FROM at) / 15) AS __timestamp,
  max(temperature) AS "MAX(temperature)"
FROM public.readings
JOIN (SELECT device AS device__, count(*) AS size FROM public.readings GROUP BY device ORDER BY size DESC, 1 LIMIT 2) top ON device = device__
GROUP BY 1 ORDER BY "MAX(temperature)" DESC, 1 LIMIT 30;

SELECT timestamp 'epoch' + "Id" * 1700000000 * interval '1 second' FROM "Sales Team"."Order ""Lines""" ORDER BY 1;

-- It recognises errors by their text
-- fails
SELECT pressure FROM daily;

-- fails
SELECT FROM WHERE;

-- fails
SELECT * FROM public.payroll;
