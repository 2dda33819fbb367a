// Subscriptions, retention and rollup upkeep run on the coordinator, and move with it.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventually, startGateway } from '../../support/cluster.ts';
import { startBroker } from '../../support/kafka-broker.ts';
import { startKafka } from '../../support/kafka.ts';
import { filesIn } from '../../support/site.ts';
import { numbered } from '../../support/subscriptions.ts';

let server;
beforeAll(async () => void (server = await startGateway()));
afterAll(() => server.stop());

async function rowsOn(name, sql) {
  const client = await server.cluster.nodes[name].connect();
  return client.rows(sql).finally(() => client.end());
}

/** The coordinator's name, and that of a node which will outlive it. */
function leaderAndFollower() {
  return eventually(async () => {
    const nodes = await rowsOn('a', 'SELECT node_id, is_coordinator FROM varve.nodes ORDER BY 2 DESC, 1');
    return nodes.length === 3 && nodes[0][1] === 't' && nodes.map(([name]) => name);
  });
}

test('200,000 messages arrive exactly once while the consuming node is killed again and again', async () => {
  const [total, rounds] = [200_000, 4];
  const kafka = await startKafka();
  onTestFinished(kafka.stop);
  await kafka.produce('events', ['not JSON']);
  await rowsOn('b', 'CREATE TABLE events (ts timestamptz, n int)');
  await rowsOn('b', `CREATE SUBSCRIPTION feed CONNECTION '${kafka.url}' PUBLICATION events WITH (target = 'events')`);
  const lagsWhenKilled = [];
  for (let round = 0; round < rounds; round++) {
    const [leader, follower] = await leaderAndFollower();
    const client = await server.cluster.nodes[follower].connect();
    const count = async () => Number(await client.rows('SELECT count(*) FROM events'));
    await eventually(() => client.query('ALTER SUBSCRIPTION feed DISABLE'));
    const before = await count();
    const messages = Array.from({ length: total / rounds }, (_, at) => ({ ts: 1.7e9 + at, n: at * rounds + round }));
    await kafka.produce('events', [...messages, 'not JSON'], ['-X', 'batch.num.messages=500']);
    await client.query('ALTER SUBSCRIPTION feed ENABLE');
    await eventually(async () => (await count()) > before);
    await server.cluster.nodes[leader].stop('SIGKILL');
    const [[agree, lag]] = await client.rows(
      'SELECT rows = (SELECT count(*) FROM events), lag FROM varve.subscriptions',
    );
    expect(agree).toBe('t');
    lagsWhenKilled.push(Number(lag));
    await Promise.all([client.end(), server.cluster.start(leader)]);
  }
  await eventually(
    async () => `${await rowsOn('a', `SELECT lag, rows >= ${total} FROM varve.subscriptions`)}` === '0,t',
  );
  expect(lagsWhenKilled.filter((lag) => lag > 0).length).toBeGreaterThan(1);
  expect(await rowsOn('b', 'SELECT count(*), count(DISTINCT n), min(n), max(n) FROM events')).toEqual([
    [`${total}`, `${total}`, '0', `${total - 1}`],
  ]);
  expect(await rowsOn('c', 'SELECT count(*) FROM feed_dead_letters')).toEqual([[`${rounds + 1}`]]);
  for (const name of ['a', 'b', 'c'])
    expect(await rowsOn(name, 'SELECT state FROM varve.subscriptions')).toEqual([['running']]);
  await rowsOn('b', 'DROP SUBSCRIPTION feed');
}, 300_000);

test("a broker's password that one node was given serves the next coordinator, and is in no file", async () => {
  const broker = await startBroker({ login: { user: 'reader', password: 'hunter2' } });
  onTestFinished(broker.stop);
  const [log] = broker.createTopic('guarded');
  const [leader, follower] = await leaderAndFollower();
  await rowsOn(
    leader,
    `CREATE TABLE guarded (ts timestamptz, n int);
     CREATE SUBSCRIPTION guarded CONNECTION '${broker.url}' PUBLICATION guarded
       WITH (target = 'guarded', sasl_mechanism = 'scram-sha-512', sasl_username = 'reader', sasl_password = 'hunter2')`,
  );
  await server.cluster.nodes[leader].stop();
  log.append(numbered(0, 5));
  await eventually(async () => `${await rowsOn(follower, 'SELECT count(*) FROM guarded')}` === '5');
  const files = await eventually(() => filesIn(server.cluster.folder));
  expect([...files].filter(([, bytes]) => bytes.includes('hunter2'))).toEqual([]);
  await rowsOn(follower, 'DROP SUBSCRIPTION guarded');
  await server.cluster.start(leader);
});

test('a new coordinator fills a rollup and applies retention, and the rollup keeps the dropped rows', async () => {
  const [leader, follower] = await leaderAndFollower();
  const client = await server.cluster.nodes[follower].connect();
  onTestFinished(() => client.end());
  await client.query('CREATE TABLE old (ts timestamptz, n int)');
  await client.query(`CREATE MATERIALIZED VIEW daily WITH (timescaledb.continuous) AS
    SELECT time_bucket('1 day', ts), sum(n) FROM old GROUP BY 1`);
  await server.cluster.nodes[leader].stop('SIGKILL');
  await eventually(() => client.query("INSERT INTO old SELECT '2020-01-01', n FROM generate_series(1, 1000) n"));
  await client.query('CHECKPOINT');
  const readsRawRows = async () =>
    /Seq Scan on old .*actual rows=[1-9]/.test((await client.rows('EXPLAIN ANALYZE SELECT * FROM daily')).join('\n'));
  await eventually(async () => !(await readsRawRows()));
  await client.query("ALTER TABLE old SET (retention = '30 days')");
  await eventually(async () => `${await client.rows('SELECT count(*) FROM old')}` === '0');
  expect(await client.rows('SELECT sum FROM daily')).toEqual([['500500']]);
});
