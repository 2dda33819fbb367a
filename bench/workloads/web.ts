// Page views of many sites over a month: wide rows, with skewed text and int8 columns of up to millions of values.
import { seeded } from '../random.ts';
import { HOUR, START, timestamp } from './time.ts';
import { webQueries } from './web-queries.ts';

const DURATION = 30 * 24 * HOUR;
const EVENTS_PER_SESSION = 5;
/** Events come from about this many sessions at a time. */
const OPEN_SESSIONS = 2000;
const CHUNK_ROWS = 2000;
const SITES = 5000;
const SYLLABLES = 'ka lo mi ren tu sha vor el din pa qui zo bre nat os fi gal hum ye cor'.split(' ');
const BROWSERS = ['Chrome', 'Safari', 'Firefox', 'Edge', 'Opera', 'Samsung Internet', 'Vivaldi', 'Brave'];
const CHANNELS = ['direct', 'search', 'social', 'mail', 'advert', 'partner'];
const WIDTHS = [1920, 390, 1366, 412, 1536, 360, 1440, 2560, 768, 1280];

const EVENT_COLUMNS = `time timestamptz, event_id bigint, user_id bigint, session_id bigint, site_id integer,
  region_id integer, client_ip integer, url text, title text, referrer text, search_phrase text, browser text,
  phone_model text, campaign_id smallint, screen_width smallint, status smallint, is_refresh boolean, load_ms integer,
  bytes_sent bigint, revenue float8`;
const SESSION_COLUMNS =
  'started timestamptz, session_id bigint, user_id bigint, channel text, country text, age smallint';

/** A number in [0, 1) that is fixed by its arguments, so that whatever belongs to one user or page needs no table. */
function trait(id, salt) {
  let bits = Math.imul(id ^ Math.imul(salt, 0x632be5ab), 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** Zipf's law: rank r comes up in proportion to 1/r. */
const zipf = (chance, limit) => Math.floor((limit + 1) ** chance) - 1;
const uniform = (chance, limit) => Math.floor(chance * limit);
/** Spread over most of int8's range, and different for each id. */
const longId = (id, salt) => `${1e8 + uniform(trait(id, salt), 8e8)}${1e9 + id}`;

function vocabulary(random) {
  const word = () => Array.from({ length: 2 + random.below(3) }, () => random.pick(SYLLABLES)).join('');
  return Array.from({ length: 20_000 }, (_, rank) => (rank % 50 === 49 ? `${word()}é` : word()));
}

function modelOf(seed, events) {
  const words = vocabulary(seeded(seed));
  const word = (id, salt) => words[zipf(trait(id, seed + salt), words.length)];
  const hosts = Array.from({ length: SITES }, (_, site) => {
    return `http${site % 5 ? 's' : ''}://${site % 3 ? 'www.' : ''}${words[site]}.example`;
  });
  const siteOf = (page) => zipf(trait(page, seed + 1), SITES);
  return {
    words,
    siteOf,
    userOf: (session) => uniform(trait(session, seed + 2) ** 2, events / 4),
    urlOf: (page) =>
      `${hosts[siteOf(page)]}/${word(page, 3)}/${word(page, 4)}-${word(page, 5)}${page % 4 ? '/' : '?item='}${page}`,
    titleOf: (page) => `${word(page >> 1, 6)} ${word(page >> 1, 7)} ${word(page >> 1, 8)} | ${words[siteOf(page)]}`,
    phraseOf: (phrase) => `${word(phrase, 9)} ${word(phrase, 10)}${phrase % 2 ? ` ${word(phrase, 11)}` : ''}`,
  };
}

function eventLine({ words, siteOf, userOf, urlOf, titleOf, phraseOf }, random, event, events, stamp) {
  const session = Math.max(0, Math.floor(event / EVENTS_PER_SESSION) - random.below(OPEN_SESSIONS));
  const user = userOf(session);
  const page = zipf(random.next(), events);
  const referrer = random.next() < 0.4 ? '' : urlOf(zipf(random.next(), events));
  const phrase = random.next() < 0.87 ? '' : phraseOf(zipf(random.next() ** 0.5, events));
  const phone = trait(user, 12) < 0.8 ? '' : `${words[zipf(trait(user, 13), 160)]} phone`;
  const campaign = random.next() < 0.98 ? 0 : 1 + zipf(random.next(), 40);
  const address = uniform(trait(trait(session, 14) < 0.8 ? user : ~session, 15), 2 ** 31);
  const status = random.next() < 0.97 ? 200 : random.pick([301, 404, 404, 500]);
  const revenue = random.next() < 0.99 ? '\\N' : random.below(20_000) / 100;
  return (
    `${stamp}\t${longId(event, 16)}\t${longId(user, 17)}\t${longId(session, 18)}\t${siteOf(page)}\t` +
    `${zipf(trait(user, 19), 4000)}\t${address}\t${urlOf(page)}\t${titleOf(page)}\t${referrer}\t${phrase}\t` +
    `${BROWSERS[zipf(trait(user, 20), BROWSERS.length)]}\t${phone}\t${campaign}\t` +
    `${WIDTHS[zipf(trait(user, 21), WIDTHS.length)]}\t${status}\t${random.next() < 0.1 ? 't' : 'f'}\t` +
    `${20 + zipf(random.next(), 30_000)}\t${300 + zipf(random.next(), 5e6)}\t${revenue}\n`
  );
}

function sessionLine({ words, userOf }, session, stamp) {
  const user = userOf(session);
  const channel = CHANNELS[zipf(trait(session, 22), CHANNELS.length)];
  const [country, age] = [words[zipf(trait(user, 23), 200)], 16 + uniform(trait(user, 24), 60)];
  return `${stamp}\t${longId(session, 18)}\t${longId(user, 17)}\t${channel}\t${country}\t${age}\n`;
}

/** Rows spread evenly over the month, with times in whole seconds. */
function* linesOf(rows, line) {
  let [second, stamp] = [-1, ''];
  for (let start = 0; start < rows; start += CHUNK_ROWS) {
    let chunk = '';
    for (let row = start; row < Math.min(rows, start + CHUNK_ROWS); row++) {
      const now = uniform(row / rows, DURATION / 1000);
      if (now !== second) stamp = timestamp(START + 1000 * (second = now));
      chunk += line(row, stamp);
    }
    yield chunk;
  }
}

function tableOf(name, definitions, lines) {
  const columns = definitions.split(/,\s+/);
  return { name, columns, indexes: [], sortKey: columns[0].split(' ')[0], lines };
}

export function web({ seed, scale = 1 }) {
  const events = Math.ceil(10e6 * scale);
  const model = modelOf(seed, events);
  const random = seeded(seed + 1);
  return {
    name: 'web',
    tables: [
      tableOf('events', EVENT_COLUMNS, () =>
        linesOf(events, (event, stamp) => eventLine(model, random, event, events, stamp)),
      ),
      tableOf('sessions', SESSION_COLUMNS, () =>
        linesOf(Math.ceil(events / EVENTS_PER_SESSION), (session, stamp) => sessionLine(model, session, stamp)),
      ),
    ],
    queries: webQueries({
      duration: DURATION,
      word: (dice) => model.words[20 + dice.below(200)],
      user: (dice) => longId(model.userOf(dice.below(events / EVENTS_PER_SESSION)), 17),
    }),
  };
}
