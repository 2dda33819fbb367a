-- The mathematical operators and functions: result types, scales, limits and errors.
SELECT 7 / 2 AS a, -7 / 2 AS b, -7 % 3 AS c, mod(7::int8, -3) AS d, 0 * -1 AS e, @ -5 AS f, abs(-5::int2) AS g, (-2147483647 - 1) % -1 AS h;
SELECT 2147483647 + 1; -- fails 22003
SELECT 200::int2 * 200::int2; -- fails 22003
SELECT (-2147483647 - 1) / -1; -- fails 22003
SELECT abs(-9223372036854775807 - 1); -- fails 22003
SELECT 1::int8 % 0; -- fails 22012
SELECT 12 & 10 AS a, 12 | 10 AS b, 12 # 10 AS c, ~12 AS d, 1 << 31 AS e, -8 >> 1 AS f, 1::int2 << 15 AS g, 1::int8 << 63 AS h, 1 << 33 AS i;
SELECT gcd(12, -18) AS a, lcm(4, 6) AS b, gcd(0, 0) AS c, lcm(0::int8, 5) AS d, gcd(1.2, 0.18) AS e, lcm(1.5, 0.4) AS f, factorial(0) AS g, factorial(25) AS h;
SELECT lcm(2147483647, 2147483646); -- fails 22003
SELECT factorial(-1); -- fails 22003
SELECT factorial(32178); -- fails 22003
SELECT 0.1::float4 + 0.2::float4 AS a, 0.1::float4 + 1 AS b, 0.1::float4 * 2.0 AS c, 'inf'::float8 - 'inf'::float8 AS d, 1 / 'inf'::float8 AS e, 'nan'::float8 / 0 AS f, -(0::float8) AS g;
SELECT 1e308::float8 * 10; -- fails 22003
SELECT 1e-308::float8 / 1e100; -- fails 22003
SELECT 3e38::float4 + 3e38::float4; -- fails 22003
SELECT 1::float8 / 0; -- fails 22012
SELECT round(2.5::float8) AS a, round(-0.5::float8) AS b, round(3.5::float8) AS c, ceil(-0.2::float8) AS d, floor(-0.2::float8) AS e, trunc(-1.7::float8) AS f, sign('nan'::float8) AS g, round(5) AS h;
SELECT sqrt(2) AS a, |/ 16 AS b, ||/ 8 AS c, cbrt(-64) AS d, exp(1) AS e, ln(10) AS f, log(1000) AS g, log10(100) AS h, 2 ^ 0.5::float8 AS i, power(10, -5) AS j, pi() AS k, degrees(1) AS l, radians(90) AS m;
SELECT power(1, 'nan'::float8) AS a, power('nan'::float8, 0) AS b, power(-1, 'inf'::float8) AS c, power('-inf'::float8, 3) AS d, power(-2, 3) AS e, exp('-inf'::float8) AS f, 0 ^ 0 AS g;
SELECT sqrt(-1); -- fails 2201F
SELECT ln(0); -- fails 2201E
SELECT 0 ^ -1; -- fails 2201F
SELECT power(-8, 0.5::float8); -- fails 2201F
SELECT exp(710); -- fails 22003
SELECT exp(-800); -- fails 22003
SELECT 1.50 + 2.125 AS a, 1.50 * 2.0 AS b, 1 / 3.0 AS c, 100000 / 3.0 AS d, 0.0001 / 7 AS e, 0 / 5.0 AS f, -7.5 % 2 AS g, div(-7.5, 2) AS h, 2 / 3.000000000000000000000 AS i;
SELECT 'inf'::numeric + 1 AS a, 'inf'::numeric - 'inf'::numeric AS b, 'inf'::numeric * 0 AS c, 1.5 / 'inf'::numeric AS d, 1.5 % 'inf'::numeric AS e, 'nan'::numeric / 0 AS f, abs('-inf'::numeric) AS g, sign('-inf'::numeric) AS h;
SELECT 1.0 / 0; -- fails 22012
SELECT 1e100000 * 1e100000; -- fails 22003
SELECT round(2.5) AS a, round(-2.5) AS b, round(1234.5678, 2) AS c, round(1250, -2) AS d, round(1.5, 3) AS e, trunc(-1.789, 1) AS f, ceiling(1.01) AS g, floor(-1.01) AS h, round(5, -100000000) AS i;
SELECT scale(1.500) AS a, min_scale(1.500) AS b, trim_scale(100.00) AS c, scale('nan'::numeric) AS d, sign(-0.5) AS e;
SELECT sqrt(2.0) AS a, sqrt(0.0002) AS b, sqrt(1e40) AS c, exp(1.0) AS d, exp(-20.5) AS e, exp(100.0) AS f, ln(2.0) AS g, ln(1.00001) AS h, ln(1e400) AS i, ln(1.0) AS j;
SELECT log(100.0) AS a, log(2, 64) AS b, log(0.5, 1e-9) AS c, 2.0 ^ 10 AS d, 2.0 ^ -3 AS e, 2 ^ 0.5 AS f, 1.0001 ^ 100000 AS g, (-1.5) ^ 3 AS h, 0.0 ^ 0.5 AS i, 10.0 ^ -30 AS j, 1.0000000001 ^ 10000000000 AS k;
SELECT 'inf'::numeric ^ -1 AS a, '-inf'::numeric ^ 3 AS b, 0.5 ^ 'inf'::numeric AS c, 1.0 ^ 'nan'::numeric AS d, 'nan'::numeric ^ 0 AS e, exp('-inf'::numeric) AS f, log('inf'::numeric, 2) AS g, (-2) ^ 'inf'::numeric AS h;
SELECT log(1.0, 2); -- fails 22012
SELECT ln(-1.0); -- fails 2201E
SELECT (-2.0) ^ 0.5; -- fails 2201F
SELECT 10.0 ^ 200000; -- fails 22003
SELECT exp(6000.0); -- fails 22003
SELECT sin(1) AS a, cos(1) AS b, tan(1) AS c, cot(0) AS d, asin(0.5) AS e, acos(0.5) AS f, atan(1) AS g, atan2(1, -2) AS h, sin(pi()) AS i, cos(pi() / 2) AS j;
SELECT sind(30) AS a, cosd(60) AS b, tand(45) AS c, cotd(135) AS d, tand(90) AS e, tand(270) AS f, sind(-180) AS g, cotd(0) AS h, asind(-0.5) AS i, acosd(-0.5) AS j, atand(1) AS k, atan2d(-1, -1) AS l, sind(10) AS m;
SELECT sinh(0) AS a, cosh(1000) AS b, tanh('inf') AS c, asinh(0) AS d, acosh(1) AS e, atanh(-1) AS f, round(sinh(1)::numeric, 12) AS g;
SELECT asin(2); -- fails 22003
SELECT sin('inf'); -- fails 22003
SELECT acosh(0.5); -- fails 22003
SELECT width_bucket(5.35, 0.024, 10.06, 5) AS a, width_bucket(-1::float8, 0, 10, 5) AS b, width_bucket(10::float8, 0, 10, 5) AS c, width_bucket(2.0, 10, 0, 5) AS d, width_bucket('inf'::numeric, 0, 1, 3) AS e, width_bucket(5, ARRAY[1, 5, 9]) AS f;
SELECT width_bucket(1.0, 0, 10, 0); -- fails 2201G
SELECT width_bucket(1::float8, 2, 2, 1); -- fails 2201G
SELECT width_bucket(1, ARRAY[1, NULL]); -- fails 22004
SELECT num_nulls(1, NULL::text, 2.5) AS a, num_nonnulls(1, NULL::text, 2.5) AS b, random() < 1 AS c, gen_random_uuid() <> gen_random_uuid() AS d;
SELECT setseed(0.25);
SELECT random() AS a, random() AS b;
SELECT setseed(2); -- fails 22023
