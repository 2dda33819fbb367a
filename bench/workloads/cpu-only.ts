// Data and queries in the shape of TSBS's cpu-only use case: hosts that report ten percentages every ten seconds.
import { seeded } from '../random.ts';
import { clamp, HOUR, measurementTable, MINUTE, randomWindow, START, tagsTable, TICK, timestamp } from './time.ts';

const FIELDS = ['user', 'system', 'idle', 'nice', 'iowait', 'irq', 'softirq', 'steal', 'guest', 'guest_nice'].map(
  (name) => `usage_${name}`,
);
const TAGS = [
  'hostname',
  'region',
  'datacenter',
  'rack',
  'os',
  'arch',
  'team',
  'service',
  'service_version',
  'service_environment',
];
const REGIONS = [
  'us-east-1',
  'us-west-1',
  'us-west-2',
  'eu-west-1',
  'eu-central-1',
  'ap-southeast-1',
  'ap-southeast-2',
  'ap-northeast-1',
  'sa-east-1',
];

function hostTags(random, host) {
  const region = random.pick(REGIONS);
  return [
    `host_${host}`,
    region,
    region + random.pick('abc'),
    random.below(100),
    random.pick(['Ubuntu16.10', 'Ubuntu16.04LTS', 'Ubuntu15.10']),
    random.pick(['x64', 'x86']),
    random.pick(['SF', 'NYC', 'LON', 'CHI']),
    random.below(20),
    random.below(2),
    random.pick(['production', 'staging', 'test']),
  ];
}

const MOST_LINE_BYTES = 100;
const LINE_END = Buffer.from('\t\\N\n');

/** A tab and a whole number. Returns where they end. */
function writeField(text, at, number) {
  text[at] = 0x09;
  let end = at + 2;
  for (let limit = 10; limit <= number; limit *= 10) end++;
  for (let place = end - 1; place > at; place--, number = (number / 10) | 0) text[place] = 0x30 + (number % 10);
  return end;
}

/** One chunk for each tick from `from` up to `to`. Each field is a bounded random walk, reported as a whole number. */
export function* cpuLines(seed, hosts, from, to) {
  const random = seeded(seed);
  const levels = Float64Array.from({ length: hosts * FIELDS.length }, () => random.between(0, 100));
  // Joining strings would take several times as long as the load that reads them.
  const text = Buffer.alloc(hosts * MOST_LINE_BYTES);
  for (let time = from; time < to; time += TICK) {
    const stamp = Buffer.from(timestamp(time));
    let end = 0;
    for (let host = 0, at = 0; host < hosts; host++) {
      text.set(stamp, end);
      end = writeField(text, end + stamp.length, host + 1);
      for (let field = 0; field < FIELDS.length; field++, at++) {
        end = writeField(text, end, levels[at] | 0);
        levels[at] = clamp(levels[at] + random.normal(), 0, 100);
      }
      text.set(LINE_END, end);
      end += LINE_END.length;
    }
    yield text.toString('latin1', 0, end);
  }
}

const eachField = (count, format) => FIELDS.slice(0, count).map(format).join(', ');

function queriesOf(hosts, duration) {
  const someHosts = (random, count) => {
    const names = random.distinctBelow(hosts, count).map((host) => `'host_${host}'`);
    return `tags_id IN (SELECT id FROM tags WHERE hostname IN (${names.join(',')}))`;
  };
  const maxima = (width, bucket, fields, count, hours) => (random) => `
    SELECT time_bucket('${width}', time) AS ${bucket}, ${eachField(fields, (field) => `max(${field}) AS max_${field}`)}
    FROM cpu WHERE ${someHosts(random, count)} AND ${randomWindow(random, duration, hours * HOUR)}
    GROUP BY ${bucket} ORDER BY ${bucket}`;
  const means = (fields) => (random) => `
    WITH cpu_avg AS (
      SELECT time_bucket('3600 seconds', time) AS hour, tags_id, ${eachField(fields, (field) => `avg(${field}) AS mean_${field}`)}
      FROM cpu WHERE ${randomWindow(random, duration, 12 * HOUR)} GROUP BY 1, 2)
    SELECT hour, tags.hostname, ${eachField(fields, (field) => `mean_${field}`)}
    FROM cpu_avg JOIN tags ON cpu_avg.tags_id = tags.id ORDER BY hour, tags.hostname`;
  const busy = (random) => `SELECT * FROM cpu WHERE usage_user > 90.0 AND ${randomWindow(random, duration, 12 * HOUR)}`;

  const singleGroupBy = ['1-1-1', '1-1-12', '1-8-1', '5-1-1', '5-1-12', '5-8-1'].map((shape) => ({
    name: `single-groupby-${shape}`,
    sql: maxima('60 seconds', 'minute', ...shape.split('-').map(Number)),
  }));
  return [
    ...singleGroupBy,
    { name: 'cpu-max-all-1', sql: maxima('3600 seconds', 'hour', 10, 1, 8) },
    { name: 'cpu-max-all-8', sql: maxima('3600 seconds', 'hour', 10, 8, 8) },
    { name: 'double-groupby-1', sql: means(1) },
    { name: 'double-groupby-5', sql: means(5) },
    { name: 'double-groupby-all', sql: means(10) },
    { name: 'high-cpu-1', unordered: true, sql: (random) => `${busy(random)} AND ${someHosts(random, 1)}` },
    // Its 40 MB result goes over a socket, which DuckDB's does not, so the mark is a share of PostgreSQL's time.
    { name: 'high-cpu-all', unordered: true, shareOfPostgres: 1 / 5, sql: busy },
    {
      name: 'lastpoint',
      sql: () => `
        SELECT DISTINCT ON (t.hostname) * FROM tags t
        INNER JOIN LATERAL (SELECT * FROM cpu c WHERE c.tags_id = t.id ORDER BY time DESC LIMIT 1) AS b ON true
        ORDER BY t.hostname, b.time DESC`,
      duckdbForms: () => [
        `SELECT t.*, c.* FROM (SELECT tags_id, max(time) AS time FROM cpu GROUP BY tags_id) newest
         JOIN cpu c USING (tags_id, time) JOIN tags t ON t.id = c.tags_id ORDER BY t.hostname`,
      ],
    },
    {
      name: 'groupby-orderby-limit',
      sql: (random) => `
        SELECT time_bucket('60 seconds', time) AS minute, max(usage_user) FROM cpu
        WHERE time < '${timestamp(START + HOUR + random.below(duration - HOUR))}'
        GROUP BY minute ORDER BY minute DESC LIMIT 5`,
    },
  ];
}

export function cpuOnly({ seed, scale = 1, duration = 12 * HOUR + 10 * MINUTE }) {
  const hosts = Math.ceil(1000 * scale);
  const random = seeded(seed);
  return {
    name: 'cpu-only',
    hosts,
    end: START + duration,
    tables: [
      tagsTable(
        TAGS.map((tag) => `${tag} text`),
        Array.from({ length: hosts }, (_, host) => hostTags(random, host)),
      ),
      measurementTable('cpu', FIELDS, () => cpuLines(seed, hosts, START, START + duration)),
    ],
    queries: queriesOf(hosts, duration),
  };
}
