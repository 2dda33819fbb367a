// The same seeded requests go to InfluxDB and to Varve, which must answer alike and hold the same points.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { useVarve } from '../support/fixture.ts';
import { startInfluxDb } from '../support/influxdb.ts';
import { postLines } from '../support/line-protocol.ts';

const varve = useVarve();
let influx;
beforeAll(async () => void (influx = await startInfluxDb()));
afterAll(() => influx?.stop());

const TAGS = ['host', 'disk', 'a\\ b', 'x\\=y', 'port', 'xmin', 'l'.repeat(70), `${'l'.repeat(70)}2`];
const TAG_VALUES = ['a', 'b', 'c\\,d', 'é\\ 1', 'back\\slash', 'back\\\\slash', '"q"', 'q\\"'];
const FLOATS = ['1', '-2.5', '1e3', '.5', '7.', '1.7976931348623157e308', '0.1234567890123456789'];
const STRINGS = ['""', '"a b,c=d"', '"q\\"\\\\"', '"two\\nlines"', '"new\nline"'];
const FIELDS = {
  load: FLOATS,
  'with\\ space\\,': FLOATS,
  time_ns: FLOATS,
  [`${'l'.repeat(70)}3`]: FLOATS,
  count: ['0i', '-7i', '9007199254740991i'],
  up: ['t', 'F', 'true', 'False', 'TRUE'],
  port: STRINGS,
  'no\\"te': STRINGS,
};
const BAD = ['load=', 'load=x', 'load=NaN', 'load=1e999', 'count=9223372036854775808i', 'load=1,', 'load', 'up=yes'];
const CONFLICTING = ['count=1.5', 'load="x"', 'up=2.5', 'count=t'];
const TIMES = [0n, 1n, 999n, 1000n, 10n ** 9n, 10n ** 14n].flatMap((nanos) => [1710000000000000000n + nanos, -nanos]);

function requestsOf(seed, name) {
  const { next: random, pick } = seeded(seed);
  const some = (items, share) => items.filter(() => random() < share);
  const field = (key) => `${key}=${pick(FIELDS[key])}`;
  const series = Array.from({ length: 12 }, () => some(TAGS, 0.3).map((tag) => `,${tag}=${pick(TAG_VALUES)}`));
  const line = (known) => {
    const tags = pick(series.slice(0, known));
    const fields = [pick(Object.keys(FIELDS)), ...some(Object.keys(FIELDS), 0.2)].map(field);
    const odd = random() < 0.04 && pick([...BAD, ...CONFLICTING]);
    return `${name}${(random() < 0.5 ? tags : tags.toReversed()).join('')} ${odd || fields} ${pick(TIMES)}`;
  };
  const requests = [`${name}${series[0].join('')} ${['load', 'count', 'up'].map(field)} 0`];
  for (let at = 0; at < 25; at++)
    requests.push(random() < 0.2 ? pick(requests) : Array.from({ length: 12 }, () => line(1 + at)).join('\n'));
  return requests;
}

/** Each point as the sorted list of what it has. */
function described(points) {
  const present = ([, value]) => value !== null;
  return points.map((entries) => JSON.stringify(entries.filter(present).sort())).sort();
}

async function influxPoints(name) {
  const series = await influx.query(`SELECT *::field FROM ${name} GROUP BY *`);
  return described(
    series.flatMap(({ tags = {}, columns, values }) =>
      values.map(([time, ...fields]) => {
        const [, seconds, fraction = ''] = /^(.*?)(?:\.(\d+))?Z$/.exec(time);
        return [
          ['time', `${seconds}.${fraction.padEnd(9, '0')}`],
          ...Object.entries(tags).map(([tag, value]) => [`tag ${tag}`, value || null]),
          ...fields.map((value, at) => [`field ${columns[at + 1]}`, value]),
        ];
      }),
    ),
  );
}

/** A column that has another name than it was sent under has that name as its comment. */
async function varvePoints(client, name) {
  const columns = await client.rows(`
    SELECT quote_ident(attname), CASE WHEN attnum = ANY (conkey) THEN 'tag ' ELSE 'field ' END
      || coalesce(col_description(attrelid, attnum), attname)
    FROM pg_attribute JOIN pg_constraint ON conrelid = attrelid AND contype = 'u'
    WHERE attrelid = '${name}'::regclass AND attnum > 0 AND attname NOT IN ('time', 'time_ns')`);
  const time = `to_char(time, 'YYYY-MM-DD"T"HH24:MI:SS.US') || lpad(time_ns::text, 3, '0')`;
  const rows = await client.rows(`SELECT json_build_array(${time}, ${columns.map(([column]) => column)}) FROM ${name}`);
  const labels = ['time', ...columns.map(([, label]) => label)];
  return described(rows.map(([row]) => JSON.parse(row).map((value, at) => [labels[at], value])));
}

test.each([1, 2, 3, 4, 5, 6])('seed %i', async (seed) => {
  const [name, client] = [`m${seed}`, await varve.connect()];
  for (const [at, body] of requestsOf(seed, name).entries()) {
    const [expected, actual] = await Promise.all([influx, varve.server].map((server) => postLines(server, body)));
    expect(actual.replace(/:.*/s, ''), `${body}\n${expected}\n${actual}`).toBe(expected.replace(/:.*/s, ''));
    if (at % 7 === 3) await client.query(at % 2 ? 'CHECKPOINT' : `VACUUM ${name}`);
  }
  const expected = await influxPoints(name);
  expect(expected.length).toBeGreaterThan(50);
  expect(await varvePoints(client, name)).toEqual(expected);
});
