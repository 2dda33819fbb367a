// Ad hoc questions about web traffic. Every ORDER BY breaks its ties, so each has one right answer.
import { HOUR, randomWindow } from './time.ts';

const top = (keys, measures, rest = '') =>
  `SELECT ${keys}, ${measures} FROM events ${rest} GROUP BY ${keys} ORDER BY n DESC, ${keys} LIMIT 10`;

/** DuckDB's `~` must match the whole text. */
const searching = (sql) => sql.replace(/(\w+) ~ ('[^']*')/, 'regexp_matches($1, $2)');

export function webQueries({ duration, word, user }) {
  const week = (random) => randomWindow(random, duration, 7 * 24 * HOUR);
  const queries = {
    'count-filtered': () => 'SELECT count(*) FROM events WHERE campaign_id <> 0',
    totals: () => 'SELECT count(*), sum(bytes_sent), avg(load_ms), avg(screen_width), sum(revenue) FROM events',
    'time-span': () => 'SELECT min(time), max(time), count(*) FROM events',
    'one-user': (random) => `SELECT time, url FROM events WHERE user_id = ${user(random)} ORDER BY time, url LIMIT 100`,
    'distinct-users': () => 'SELECT count(DISTINCT user_id) FROM events',
    'distinct-phrases': () => 'SELECT count(DISTINCT search_phrase) FROM events',
    campaigns: () => top('campaign_id', 'count(*) AS n', 'WHERE campaign_id <> 0'),
    'browser-status': () => top('browser, status', 'count(*) AS n, avg(load_ms), max(bytes_sent)'),
    'region-users': () => top('region_id', 'count(*) AS n, avg(screen_width), count(DISTINCT user_id)'),
    'phone-users': () => top('phone_model', 'count(DISTINCT user_id) AS n', "WHERE phone_model <> ''"),
    'top-phrases': () => top('search_phrase', 'count(*) AS n', "WHERE search_phrase <> ''"),
    'top-users': () => top('user_id', 'count(*) AS n'),
    'user-phrases': () => top('user_id, search_phrase', 'count(*) AS n'),
    'unique-pairs': () => top('event_id, client_ip', 'count(*) AS n, sum(load_ms), avg(screen_width)'),
    'top-urls': () => top('url', 'count(*) AS n'),
    'site-titles': (random) =>
      top('title', 'count(*) AS n', `WHERE site_id = ${random.below(4)} AND ${week(random)} AND NOT is_refresh`),
    'like-count': (random) => `SELECT count(*) FROM events WHERE url LIKE '%${word(random)}%'`,
    'like-groups': (random) =>
      top(
        'search_phrase',
        'count(*) AS n, min(url), count(DISTINCT user_id)',
        `WHERE title LIKE '%${word(random)}%' AND url NOT LIKE '%?item=%' AND search_phrase <> ''`,
      ),
    'regex-count': (random) => `SELECT count(*) FROM events WHERE url ~ '/${word(random)}-[a-z]+/[0-9]+$'`,
    'regex-hosts': () => String.raw`
      SELECT regexp_replace(referrer, '^https?://(?:www\.)?([^/]+)/.*$', '\1') AS host, count(*) AS n, avg(length(referrer))
      FROM events WHERE referrer <> '' GROUP BY host HAVING count(*) > 100 ORDER BY n DESC, host LIMIT 25`,
    'url-lengths': () => `
      SELECT site_id, avg(length(url)) AS mean, count(*) FROM events
      GROUP BY site_id HAVING count(*) > 1000 ORDER BY mean DESC, site_id LIMIT 25`,
    'hours-of-day': () => `
      SELECT extract(hour FROM time) AS hour, count(*), sum(CASE WHEN status >= 400 THEN 1 ELSE 0 END)
      FROM events GROUP BY 1 ORDER BY 1`,
    'slowest-rows': () => `
      SELECT time, event_id, url, title, referrer, load_ms FROM events ORDER BY load_ms DESC, event_id LIMIT 10`,
    'first-phrases': () => `SELECT search_phrase FROM events WHERE search_phrase <> '' ORDER BY search_phrase LIMIT 10`,
    'join-sessions': () => `
      SELECT s.channel, s.country, count(*) AS n, sum(e.revenue), avg(e.load_ms)
      FROM events e JOIN sessions s ON s.session_id = e.session_id GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20`,
    'view-gaps': (random) => `
      SELECT count(*) FROM (
        SELECT time, lag(time) OVER (PARTITION BY user_id ORDER BY time) AS previous FROM events WHERE ${week(random)}) views
      WHERE time > previous + interval '30 minutes'`,
  };
  return Object.entries(queries).map(([name, sql]) => ({ name, sql, inDuckdb: searching }));
}
