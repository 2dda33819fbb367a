-- Saving the data source
SELECT current_setting('server_version_num')::int / 10000 AS major;

SELECT extname, extversion FROM pg_extension WHERE extname = 'timescaledb';

-- The table picker leaves out a schema that is on the search path
SELECT CASE WHEN on_path THEN '' ELSE quote_ident(table_schema) || '.' END || quote_ident(table_name) AS choice
FROM (
  SELECT *, quote_ident(table_schema) IN (
    SELECT CASE trim(entries[n]) WHEN '"$user"' THEN user ELSE trim(entries[n]) END
    FROM string_to_array(current_setting('search_path'), ',') entries,
      generate_series(array_lower(entries, 1), array_upper(entries, 1)) n
  ) AS on_path
  FROM information_schema.tables
) listed
WHERE table_schema NOT IN ('pg_catalog', 'information_schema', 'varve')
ORDER BY CASE WHEN on_path THEN 0 ELSE 1 END, 1;

SELECT quote_ident(schema_name) FROM information_schema.schemata WHERE schema_name !~ '^(pg_|varve)' ORDER BY 1;

-- The column picker takes a name with or without its schema
SELECT given, quote_ident(column_name) AS "column", data_type, udt_name
FROM information_schema.columns, (VALUES ('readings'), ('plant.every_type'), ('"Sales Team"."Order ""Lines"""')) v (given)
WHERE CASE array_length(parse_ident(given), 1)
  WHEN 2 THEN table_schema = (parse_ident(given))[1] AND table_name = (parse_ident(given))[2]
  ELSE table_name = (parse_ident(given))[1]
END
ORDER BY 1, ordinal_position;

-- A panel: buckets by arithmetic, and a range with nine fractional digits
SELECT floor(extract(epoch FROM at) / 86400) * 86400 AS "time", device AS metric, avg(temperature), count(*)
FROM readings
WHERE at BETWEEN '2024-03-10T00:00:00.123456789Z' AND '2024-03-20T12:00:00.999999999Z' AND device IN ('dev-0', 'dev-2')
GROUP BY 1, 2 ORDER BY 1, 2;

-- Rates, and a template variable
SELECT at AS "time", (temperature - lag(temperature) OVER w) / extract(epoch FROM at - lag(at) OVER w) AS rate
FROM readings WHERE device = 'dev-1' WINDOW w AS (ORDER BY at) ORDER BY 1 LIMIT 20;

SELECT DISTINCT device AS __text, upper(device) AS __value FROM readings ORDER BY 1;

-- Several statements in one panel
SET TIME ZONE 'Europe/Berlin'; SELECT max(at) FROM readings; SELECT * FROM plant.every_type ORDER BY id;
