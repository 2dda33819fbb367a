-- The date and time chapter: input spellings, output styles, operators and functions.
SELECT date 'January 8, 1999' AS a, date '1/8/1999' AS b, date '08-Jan-99' AS c, date '19990108' AS d, date '1999.008' AS e, date 'J2451187' AS f, date 'January 8, 99 BC' AS g, date 'epoch' AS h, date '-infinity' AS i;
SELECT time '04:05 PM' AS a, time '040506' AS b, time '24:00' AS c, time '04:05:06.789-8' AS d, time 'allballs' AS e, time '23:59:60' AS f, time(1) '01:02:03.45' AS g;
SELECT timestamptz '2024-01-05T10:11:12.1234567+0130' AS a, timestamptz 'Fri Jan 5 10:11:12 2024 PST' AS b, timestamptz '20240105T101112Z' AS c, timestamptz '2024-07-05 10:11 america/new_york' AS d, timestamp '2024-01-05 10:11+05' AS e, timestamp(0) '1999-12-31 23:59:58.5' AS f;
SELECT timestamptz 'now' = now() AS a, date 'tomorrow' - date 'yesterday' AS b, transaction_timestamp() = now() AS c, statement_timestamp() >= now() AS d, clock_timestamp() >= now() AS e, pg_sleep(0.01) AS f;
SELECT interval '1.5 years 1.5 mons 1.5 weeks' AS a, interval '@ 1 day 2 hours ago' AS b, interval '1-2 3 4:05:06' AS c, interval 'P1Y2M3DT4H5M6.5S' AS d, interval 'P0001-02-03T04:05:06' AS e, interval '1h30m' AS f, interval '-1 day +2:00' AS g;
SELECT interval '1' day AS a, interval '1 2' day to hour AS b, interval '1:30' minute to second AS c, interval '14 months 3 days' year AS d, interval(1) '1.25 s' AS e, interval '1 day 2:03:04' hour to minute AS f;
SELECT date '2023-02-29'; -- fails 22008
SELECT date '13/13/2023'; -- fails 22008
SELECT timestamp 'soon'; -- fails 22007
SELECT timestamptz '2023-01-01 00:00+16'; -- fails 22009
SELECT timestamptz '2023-01-01 00:00 Nowhere/Land'; -- fails 22023
SELECT interval '1 day 2 days'; -- fails 22007
SELECT interval '2147483648 days'; -- fails 22015
SELECT date '2001-09-28' + 7 AS a, 7 + date '2001-09-28' AS b, date '2001-09-28' + time '03:00' AS c, time '01:00' - interval '3 hours' AS d, time '05:00' - time '07:30' AS e, timestamp '2001-09-29 03:00' - timestamp '2001-07-27 12:00' AS f, date 'infinity' + 1 AS g;
SELECT -interval '1 mon -2 days' AS a, 3.5 * interval '1 hour' AS b, interval '1 year 1 day' / 7 AS c, interval '1 day' - interval '1 hour' AS d, justify_days(interval '65 days') AS e, justify_interval(interval '1 mon -1 hour') AS f;
SELECT interval '1 day' / 0; -- fails 22012
SELECT interval '1 day' * 1e300; -- fails 22008
SELECT timestamp 'infinity' - timestamp 'epoch'; -- fails 22008
SELECT timestamp '2000-01-01' - interval '7000 years'; -- fails 22008
SELECT u, extract(century FROM t) AS century, date_part(u, t), pg_catalog.extract(u, t) FROM (SELECT timestamp '2001-02-16 20:38:40.5' AS t) AS s, unnest(ARRAY['microseconds', 'ms', 'second', 'min', 'hour', 'day', 'week', 'month', 'quarter', 'year', 'decade', 'millennium', 'dow', 'isodow', 'doy', 'isoyear', 'julian', 'epoch']) AS u;
SELECT extract(year FROM date '0001-01-01 BC') AS a, extract(epoch FROM date '1969-12-31') AS b, extract(year FROM timestamp 'infinity') AS c, extract(month FROM timestamp 'infinity') AS d, extract(epoch FROM interval '1 year 1 mon') AS e, extract(hour FROM interval '-50:30') AS f, extract(second FROM time '17:12:28.5') AS g, date_part('hour', date '2024-01-01') AS h;
SELECT extract(hour FROM date '2024-01-01'); -- fails 0A000
SELECT extract(timezone FROM timestamp '2024-01-01'); -- fails 0A000
SELECT date_part('fortnight', interval '1 day'); -- fails 22023
SELECT u, date_trunc(u, timestamp '2000-08-16 20:38:40.123456') AS a, date_trunc(u, interval '1234 years 5 mons 6 days 07:08:09.123456') AS b FROM unnest(ARRAY['milliseconds', 'second', 'minute', 'hour', 'day', 'month', 'quarter', 'year', 'decade', 'century', 'millennium']) AS u;
SELECT date_trunc('week', interval '9 days'); -- fails 0A000
SELECT date_bin('0 s', timestamp 'epoch', timestamp 'epoch'); -- fails 22008
SELECT age(timestamp '2001-04-10', timestamp '1957-06-13') AS a, age(timestamp '2024-01-31 12:00', timestamp '2024-03-01') AS b, age(current_date::timestamp) AS c, isfinite(date 'infinity') AS d, isfinite(interval '1 day') AS e;
SELECT make_date(-44, 3, 15) AS a, make_time(8, 15, 23.5) AS b, make_timestamp(2013, 7, 15, 8, 15, 23.5) AS c, make_timestamptz(2013, 7, 15, 8, 15, 23.5, 'America/New_York') AS d, make_timestamptz(2013, 7, 15, 8, 15, 0, '+02') AS e, make_interval(days => 10, secs => 1.5) AS f, to_timestamp('infinity'::float8) AS g;
SELECT make_date(2023, 2, 29); -- fails 22008
SELECT make_time(24, 0, 1); -- fails 22008
SELECT to_timestamp('NaN'::float8); -- fails 22008
SELECT (date '2001-02-16', date '2001-12-21') OVERLAPS (date '2001-10-30', date '2002-10-30') AS a, (date '2001-02-16', interval '100 days') OVERLAPS (date '2001-10-30', date '2002-10-30') AS b, (time '01:00', time '02:00') OVERLAPS (time '02:00', time '03:00') AS c, (timestamp '2001-01-01', NULL::timestamp) OVERLAPS (timestamp '2002-01-01', timestamp '2003-01-01') AS d;
SELECT * FROM generate_series(timestamp '2024-01-31', timestamp '2024-04-30', interval '1 month');
SELECT * FROM generate_series(timestamp '2024-01-31', timestamp '2024-04-30', interval '0'); -- fails 22023
SELECT timestamptz '2024-01-01 12:00+00' AT TIME ZONE 'JST' AS a, timestamptz '2024-01-01 12:00+00' AT TIME ZONE interval '-08:00' AS b, timestamptz '2024-07-01 12:00+00' AT TIME ZONE 'CET-1CEST,M3.5.0,M10.5.0/3' AS c, timestamptz '2024-01-01 12:00+00' AT TIME ZONE '+05:30' AS d, timestamp '2011-12-30 12:00' AT TIME ZONE 'Pacific/Apia' AS e;
SET TIME ZONE 'America/New_York';
SELECT timestamptz '2024-03-09 12:00' + interval '1 day' AS a, timestamptz '2024-03-09 12:00' + interval '24 hours' AS b, timestamptz '2024-11-03 01:30' AS c, timestamptz '1800-01-01 00:00+00' AS d, timestamptz '3000-07-01 12:00+00' AS e, extract(timezone_hour FROM timestamptz '2024-07-01') AS f;
SELECT t, date_trunc('hour', t) AS hour, date_trunc('day', t) AS day FROM generate_series(timestamptz '2024-11-03 06:30+00', timestamptz '2024-11-03 04:30+00', interval '-1 hour') AS t;
SET DateStyle = 'SQL, DMY';
SELECT date '01/02/03' AS a, timestamptz '2024-07-01 12:00:00.5+00' AS b;
SET DateStyle = 'Postgres, MDY';
SELECT date '01/02/03' AS a, timestamptz '2024-01-01 12:00+00' AS b, timestamp '0044-03-15 12:00 BC' AS c;
SET DateStyle = 'German, YMD';
SELECT date '01/02/03' AS a, timestamptz '2024-01-01 12:00+00' AS b;
SET IntervalStyle = sql_standard;
SELECT interval '1 year 2 mons' AS a, interval '-3 4:05:06' AS b, interval '-1 year -2 mons +3 days -04:05:06' AS c, interval '0' AS d;
SET IntervalStyle = postgres_verbose;
SELECT interval '1 year 2 mons' AS a, interval '-3 4:05:06' AS b, interval '-1.5 s' AS c, interval '0' AS d;
SET IntervalStyle = iso_8601;
SELECT interval '1 year 2 mons' AS a, interval '-3 4:05:06' AS b, interval '-1.5 s' AS c, interval '0' AS d;
