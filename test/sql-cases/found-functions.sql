-- Differences that random calls found in functions and casts.

-- A whole number of turns keeps its sign.
SELECT x, sind(x), cosd(x), tand(x), cotd(x) FROM unnest('{-0, 0, -360, 360, -180, 180}'::float8[]) x;

-- An interval's modifier gives a bare number its unit only in a literal.
SELECT '10'::interval minute, interval '10' minute, '10'::text::interval minute, '100'::varchar::interval minute;
SELECT '{10, 100}'::interval minute[], '{10, 100}'::text::interval minute[];
