// A real Prometheus writes to Varve, and a second one with an empty disk answers PromQL from there as the first does.
import { once } from 'node:events';
import http from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DEPLOYMENTS, eventually } from '../support/cluster.ts';
import { startPrometheus, varveRemote } from '../support/prometheus.ts';

const STEP_SECONDS = 0.2;
/** The series `brief` is in the scrapes before this one, and Prometheus then marks it stale. */
const LAST_BRIEF = 6;

/** Its metrics follow from the number of the scrape. */
async function startTarget() {
  let scrapes = 0;
  const server = http.createServer((_, response) => {
    scrapes++;
    const lines = [
      `scrapes_total ${scrapes}`,
      ...['a', 'b', 'é \\"q\\"'].map(
        (path, at) => `requests_total{path="${path}",code="${at ? 200 : 500}"} ${(scrapes % 9) * (at + 1)}`,
      ),
      ...['0.1', '1', '+Inf'].map((le, at) => `latency_bucket{le="${le}"} ${scrapes * (at + 1)}`),
      `odd ${['NaN', '+Inf', '0', '1e-300'][scrapes % 4]}`,
      ...(scrapes < LAST_BRIEF ? ['brief 1'] : []),
    ];
    response.end(`${lines.join('\n')}\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { address: `127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}

describe.each(DEPLOYMENTS)('%s', (_, start) => {
  const started = [];
  const keep = (server) => (started.push(server), server);
  let first, second, range;

  beforeAll(async () => {
    const [varve, target] = [keep(await start()), keep(await startTarget())];
    const queue_config = { batch_send_deadline: '200ms', max_shards: 1 };
    first = keep(
      await startPrometheus(() => ({
        global: { scrape_interval: `${1000 * STEP_SECONDS}ms` },
        scrape_configs: [{ job_name: 'app', static_configs: [{ targets: [target.address] }] }],
        remote_write: [varveRemote(varve, 'write', { queue_config })],
      })),
    );
    second = keep(await startPrometheus(() => ({ remote_read: [varveRemote(varve, 'read', { read_recent: true })] })));
    const client = await varve.connect();
    // Samples arrive in their order, so all of a scrape is there once a later one has begun to arrive.
    const [[from, to]] = await eventually(async () => {
      const rows = await client.rows(`
        SELECT extract(epoch FROM min(time)), extract(epoch FROM max(time) FILTER (WHERE value <= 20))
        FROM prometheus.samples WHERE metric = 'scrapes_total' HAVING max(value) > 21`);
      return rows.length > 0 && rows;
    });
    range = { start: from, end: to, step: STEP_SECONDS };
    await client.query('CHECKPOINT');
    await client.end();
  });
  afterAll(async () => {
    for (const server of started.reverse()) await server.stop();
  });

  const sorted = (items) => items.map((item) => JSON.stringify(item)).sort();

  test.each([
    '{job="app"}',
    'odd',
    'sum by (code) (rate(requests_total[2s]))',
    'increase(requests_total{path=~"a|é.*", code!="404"}[3s])',
    'histogram_quantile(0.5, rate(latency_bucket[2s]))',
    'requests_total{path!~"a", missing=""} / ignoring (path, code) group_left scrapes_total offset 1s',
    'max_over_time(timestamp({__name__=~"bri.f"})[2s:200ms])',
    'absent(brief)',
  ])('%s', async (query) => {
    const [expected, actual] = await Promise.all(
      [first, second].map((server) => server.api('query_range', { query, ...range })),
    );
    expect(expected.result.length).toBeGreaterThan(0);
    expect(sorted(actual.result)).toEqual(sorted(expected.result));
  });

  test('a series ends at its staleness marker', async () => {
    expect((await second.api('query', { query: 'last_over_time(brief[1h])', time: range.end })).result).toHaveLength(1);
    expect((await second.api('query', { query: 'brief', time: range.end })).result).toEqual([]);
  });

  test('the list of series is the same', async () => {
    const parameters = { 'match[]': '{job="app"}', start: range.start, end: range.end };
    expect(sorted(await second.api('series', parameters))).toEqual(sorted(await first.api('series', parameters)));
  });
});
