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
const zipf = (chance, limit) => Math.floor(Math.exp(chance * Math.log(limit + 1))) - 1;
const uniform = (chance, limit) => Math.floor(chance * limit);
/** The digits of a number that is spread over most of int8's range, and different for each id. */
const longId = (id, salt) => [1e8 + uniform(trait(id, salt), 8e8), 1e9 + id];

/** Writes COPY text as bytes, which is several times quicker than joining strings. */
class Lines {
  bytes = Buffer.allocUnsafeSlow(1024 * CHUNK_ROWS);
  size = 0;

  /** Of characters below U+0800. */
  text(text) {
    const { bytes } = this;
    let { size } = this;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code >= 0x80) bytes[size++] = 0xc0 | (code >> 6);
      bytes[size++] = code < 0x80 ? code : 0x80 | (code & 0x3f);
    }
    this.size = size;
    return this;
  }

  whole(number) {
    for (let power = 1; power === 1 || power <= number; power *= 10) this.size++;
    let [at, rest] = [this.size, number | 0];
    do this.bytes[--at] = 48 + (rest % 10);
    while ((rest = (rest / 10) | 0) > 0);
    return this;
  }

  /** Starts a cell other than the first. */
  next() {
    this.bytes[this.size++] = 9;
    return this;
  }

  id(id, salt) {
    const [high, low] = longId(id, salt);
    return this.next().whole(high).whole(low);
  }
}

function vocabulary(random) {
  const word = () => Array.from({ length: 2 + random.below(3) }, () => random.pick(SYLLABLES)).join('');
  return Array.from({ length: 20_000 }, (_, rank) => (rank % 50 === 49 ? `${word()}é` : word()));
}

function modelOf(seed, events) {
  const words = vocabulary(seeded(seed));
  const drawn = Array.from({ length: 2 ** 16 }, (_, at) => words[zipf(at / 2 ** 16, words.length)]);
  const word = (id, salt) => drawn[uniform(trait(id, seed + salt), drawn.length)];
  const hosts = Array.from({ length: SITES }, (_, site) => {
    return `http${site % 5 ? 's' : ''}://${site % 3 ? 'www.' : ''}${words[site]}.example`;
  });
  const siteOf = (page) => zipf(trait(page, seed + 1), SITES);
  return {
    words,
    siteOf,
    userOf: (session) => uniform(trait(session, seed + 2) ** 2, events / 4),
    writeUrl(out, page) {
      out.text(hosts[siteOf(page)]).text('/').text(word(page, 3)).text('/').text(word(page, 4)).text('-');
      out
        .text(word(page, 5))
        .text(page % 4 ? '/' : '?item=')
        .whole(page);
    },
    writeTitle(out, page) {
      for (let salt = 6; salt <= 8; salt++) out.text(word(page >> 1, salt)).text(' ');
      out.text('| ').text(words[siteOf(page)]);
    },
    writePhrase(out, phrase) {
      out.text(word(phrase, 9)).text(' ').text(word(phrase, 10));
      if (phrase % 2) out.text(' ').text(word(phrase, 11));
    },
  };
}

function writeEvent(out, { words, siteOf, userOf, writeUrl, writeTitle, writePhrase }, random, event, events) {
  const session = Math.max(0, Math.floor(event / EVENTS_PER_SESSION) - random.below(OPEN_SESSIONS));
  const user = userOf(session);
  const page = zipf(random.next(), events);
  out.id(event, 16).id(user, 17).id(session, 18);
  out.next().whole(siteOf(page));
  out.next().whole(zipf(trait(user, 19), 4000));
  out.next().whole(uniform(trait(trait(session, 14) < 0.8 ? user : ~session, 15), 2 ** 31));
  writeUrl(out.next(), page);
  writeTitle(out.next(), page);
  out.next();
  if (random.next() < 0.6) writeUrl(out, zipf(random.next(), events));
  out.next();
  if (random.next() < 0.13) writePhrase(out, zipf(Math.sqrt(random.next()), events));
  out.next().text(BROWSERS[zipf(trait(user, 20), BROWSERS.length)]);
  out.next();
  if (trait(user, 12) < 0.2) out.text(words[zipf(trait(user, 13), 160)]).text(' phone');
  out.next().whole(random.next() < 0.98 ? 0 : 1 + zipf(random.next(), 40));
  out.next().whole(WIDTHS[zipf(trait(user, 21), WIDTHS.length)]);
  out.next().whole(random.next() < 0.97 ? 200 : random.pick([301, 404, 404, 500]));
  out.next().text(random.next() < 0.1 ? 't' : 'f');
  out.next().whole(20 + zipf(random.next(), 30_000));
  out.next().whole(300 + zipf(random.next(), 5e6));
  out.next().text(random.next() < 0.99 ? '\\N' : `${random.below(20_000) / 100}`);
}

function writeSession(out, { words, userOf }, session) {
  const user = userOf(session);
  out.id(session, 18).id(user, 17);
  out.next().text(CHANNELS[zipf(trait(session, 22), CHANNELS.length)]);
  out.next().text(words[zipf(trait(user, 23), 200)]);
  out.next().whole(16 + uniform(trait(user, 24), 60));
}

/** Rows spread evenly over the month. Each starts with its time, in whole seconds. */
function* linesOf(rows, writeRest) {
  const out = new Lines();
  let [second, stamp] = [-1, ''];
  for (let start = 0; start < rows; start += CHUNK_ROWS) {
    out.size = 0;
    for (let row = start; row < Math.min(rows, start + CHUNK_ROWS); row++) {
      const now = uniform(row / rows, DURATION / 1000);
      if (now !== second) stamp = timestamp(START + 1000 * (second = now));
      writeRest(out.text(stamp), row);
      out.text('\n');
    }
    yield Buffer.from(out.bytes.subarray(0, out.size));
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
        linesOf(events, (out, event) => writeEvent(out, model, random, event, events)),
      ),
      tableOf('sessions', SESSION_COLUMNS, () =>
        linesOf(Math.ceil(events / EVENTS_PER_SESSION), (out, session) => writeSession(out, model, session)),
      ),
    ],
    queries: webQueries({
      duration: DURATION,
      word: (dice) => model.words[20 + dice.below(200)],
      user: (dice) => longId(model.userOf(dice.below(events / EVENTS_PER_SESSION)), 17).join(''),
    }),
  };
}
