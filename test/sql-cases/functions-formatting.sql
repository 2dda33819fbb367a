-- The formatting chapter: to_char, to_date, to_timestamp and to_number.
SELECT f, '[' || to_char(timestamp '2021-01-03 15:04:05.678912', f) || ']' AS result FROM unnest(ARRAY['YYYY-MM-DD"T"HH24:MI:SS.US', 'Day, DD Month', 'FMDay, FMDDth FMMonth', 'DY dy MON mon', 'HH12 HH a.m. PM', 'IYYY-IW-ID IDDD', 'Y,YYY YYY YY Y CC', 'DDD D W WW Q J', 'RM rm FMRM', 'SSSS MS FF1 FF4', 'BC a.d. TZ OF', '"Year \"of\"" YYYY', 'TMMonth', '']) AS f;
SELECT to_char(date '0044-03-15 BC', 'YYYY BC CC') AS a, to_char(timestamp 'infinity', 'YYYY') AS b, to_char(interval '1 year 2 mons 3 days 40:05:06', 'YYYY MM DD HH24 HH12 MI SS') AS c, to_char(interval '-90 minutes', 'HH24:MI') AS d, to_char(time '13:14:15', 'HH12:MI AM') AS e;
SELECT to_char(interval '1 day', 'Day'); -- fails 22007
SELECT f, '[' || to_char(1234.567, f) || ']' AS positive, '[' || to_char(-0.5, f) || ']' AS negative, '[' || to_char(0, f) || ']' AS zero FROM unnest(ARRAY['9999', '99', '9,999.99', 'FM9G999D9999', 'FM9990.00', '000000', 'S9999', '9999S', '9999MI', 'SG9999', 'PL9999', '9999PR', 'L9999', '9999V99', 'FMRN', '9.99EEEE', '9999th', '"n="9999.9%']) AS f;
SELECT to_char(2.5::float8, '9') AS a, to_char(2.5, '9') AS b, to_char(0.1::float8, '0.99999999999999999999') AS c, to_char(1.23456789::float4, '9.99999999') AS d, to_char(9223372036854775807, 'FM9,999,999,999,999,999,999') AS e, to_char('NaN'::numeric, '999.9') AS f, to_char(112, 'FM999TH') AS g;
SELECT to_char(1, '9.9.9'); -- fails 42601
SELECT to_char(1, 'S9MI'); -- fails 42601
SELECT t, to_date(t, f) FROM (VALUES ('05 Dec 2000', 'DD Mon YYYY'), ('20240229', 'YYYYMMDD'), ('2000    JUN', 'YYYY MON'), ('2000/6/1', 'YYYY-MM-DD'), ('69-1-2', 'YY-MM-DD'), ('70-1-2', 'YY-MM-DD'), ('2024 060', 'YYYY DDD'), ('2006-42-4', 'IYYY-IW-ID'), ('2451187', 'J'), ('44 BC III 15th', 'YYYY BC RM DDth'), ('21 05', 'CC YY'), ('2024', 'YYYY-MM-DD')) AS v (t, f);
SELECT t, to_timestamp(t, f) FROM (VALUES ('2024-03-05 12:07 am', 'YYYY-MM-DD HH12:MI AM'), ('2024-03-05T01:02:03.4', 'YYYY-MM-DD"T"HH24:MI:SS.MS'), ('2024-03-05 01:02 -03:30', 'YYYY-MM-DD HH24:MI TZH:TZM'), ('2024-03-05 01:02:03.456', 'YYYY-MM-DD HH24:MI:SS.FF2'), ('2024 3661', 'YYYY SSSS')) AS v (t, f);
SELECT to_date('2023-02-29', 'YYYY-MM-DD'); -- fails 22008
SELECT to_date('2023-xx', 'YYYY-MM'); -- fails 22007
SELECT to_date('2023 Smarch', 'YYYY Month'); -- fails 22007
SELECT to_date('2023 01 01', 'YYYY IW DD'); -- fails 22007
SELECT to_timestamp('2000    JUN', 'FXYYYY MON'); -- fails 22007
SELECT to_timestamp('13', 'HH12'); -- fails 22007
SELECT to_timestamp('2023 UTC', 'YYYY TZ'); -- fails 0A000
SELECT t, to_number(t, f) FROM (VALUES ('12,454.8-', '99G999D9S'), ('$1,234.56', 'L9,999.99'), ('<12>', '99PR'), ('-0.125', '9.99'), ('42nd', '99th'), ('1234', '99V99'), ('12', '')) AS v (t, f);
SELECT to_number('abc', '999'); -- fails 22P02
SET TIME ZONE 'Asia/Kolkata';
SELECT to_char(timestamptz '2024-01-01 00:00+00', 'HH24:MI TZ tz OF TZH TZM') AS a, to_timestamp('2024-01-01', 'YYYY-MM-DD') AS b;
