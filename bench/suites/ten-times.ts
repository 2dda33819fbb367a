// Ten times the hosts under `--memory 1GB`, beside the usual size under the same limit, and beside a peer's load.
import fs from 'node:fs';
import path from 'node:path';
import { difference } from '../answers.ts';
import { duckdbEngine } from '../engines/duckdb.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { sweep } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, percentile, printTable, ratio } from '../report.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

const ONE_HOST = /^(single-groupby-.-1-|cpu-max-all-1|high-cpu-1)/;
const FULL_SCAN = /^double-groupby-(1|all)$/;
const CHECKED = /^(single-groupby|cpu-max-all|high-cpu-1|double-groupby-1|groupby-orderby-limit)/;
/** About a million rows. Each is committed by itself, so that compaction has to work beside the load. */
const COPY_BYTES = 64 * 2 ** 20;
const WARM = { hosts: 5, passes: 60 };

function writeCopies(tables, folder) {
  return tables.flatMap((table) => {
    const copies = [];
    let bytes = COPY_BYTES;
    for (const chunk of table.lines()) {
      if (bytes >= COPY_BYTES) {
        copies.push({ table, file: path.join(folder, `${table.name}-${copies.length}.tsv`) });
        bytes = 0;
      }
      fs.appendFileSync(copies.at(-1).file, chunk);
      bytes += chunk.length;
    }
    for (const { file } of copies) fs.appendFileSync(file, '', { flush: true });
    return copies;
  });
}

async function secondsOf(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** One size of the workload, in a data folder that outlives its servers. */
class Size {
  peak = 0;
  times = new Map();

  constructor({ folder, seed }, scale) {
    const own = fs.mkdtempSync(path.join(folder, 'size-'));
    Object.assign(this, cpuOnly({ seed, scale }), { seed, dataDir: path.join(own, 'data') });
    this.copies = writeCopies(this.tables, own);
  }

  queriesLike(pattern) {
    return this.queries.filter(({ name }) => pattern.test(name));
  }

  async withServer(use) {
    const engine = await varveEngine({ dataDir: this.dataDir, args: ['--memory', '1GB'] });
    try {
      return await use(engine);
    } finally {
      this.peak = Math.max(this.peak, engine.peakMemory());
      await engine.stop();
    }
  }

  async secondsToLoad(engine, afterCommit = async () => {}) {
    for (const table of this.tables) await engine.create(table);
    return secondsOf(async () => {
      for (const { table, file } of this.copies) await engine.load(table, file).then(afterCommit);
    });
  }

  /** The same server then runs every type of query, so that the peak covers those on top of what a load leaves. */
  async load() {
    await this.withServer(async (engine) => {
      const files = async () => Number(await engine.answer(`SELECT count(*) FROM varve.segments WHERE zone <> 'log'`));
      const counts = [];
      const seconds = await this.secondsToLoad(engine, async () => void counts.push(await files()));
      this.loaded = { seconds, files: counts.at(-1), mostFiles: Math.max(...counts) };
      const more = await secondsOf(() => engine.settle(this.tables));
      this.merged = { seconds: this.loaded.seconds + more, files: await files() };
      this.rows = Number(await engine.answer('SELECT count(*) FROM cpu'));
      await sweep(engine, this.queries, seeded(this.seed), 1);
      this.answers = [];
      for (const query of this.queriesLike(CHECKED)) {
        const sql = query.sql(seeded(this.seed));
        this.answers.push({ query, sql, answer: await engine.answer(sql) });
      }
    });
  }

  /** The first query after a start. The files are in the operating system's cache. */
  async timeCold() {
    for (const query of this.queriesLike(FULL_SCAN)) {
      const time = await this.withServer((engine) => engine.time(query.sql(seeded(this.seed))));
      this.times.set(`${query.name}, cold`, time);
    }
  }
}

/** The sizes take turns. Every pass asks about the same hosts, so what it reads is in the cache; the first half warms up. */
async function timeWarm(sizes, engines) {
  const passes = sizes.map(() => []);
  for (let pass = 0; pass < WARM.passes; pass++) {
    for (const [at, size] of sizes.entries())
      passes[at].push(await sweep(engines[at], size.queriesLike(ONE_HOST), seeded(size.seed), WARM.hosts));
  }
  sizes.forEach((size, at) =>
    size.queriesLike(ONE_HOST).forEach(({ name }, query) => {
      const times = passes[at].slice(WARM.passes / 2).map((medians) => medians[query]);
      size.times.set(`${name}, warm`, percentile(times, 0.5));
    }),
  );
}

async function checkAgainst(peer, size) {
  const seconds = await size.secondsToLoad(peer);
  await peer.answer('ANALYZE');
  if (Number(await peer.answer('SELECT count(*) FROM cpu')) !== size.rows) throw new Error('the rows differ in number');
  for (const { query, sql, answer } of size.answers) {
    const problem = difference(await peer.answer(peer.formsOf(query, sql)[0]), answer, query.unordered);
    if (problem) throw new Error(`${query.name}: ${problem}`);
  }
  console.log(
    `\n${peer.name} gave the same answers, and loaded ${figure(size.rows / seconds)} rows/s. Varve's rate is`,
    `${ratio(seconds / size.loaded.seconds)} that, and ${ratio(seconds / size.merged.seconds)} with its VACUUM.`,
  );
}

/** PostgreSQL's load takes most of the time. With `--peers duckdb` the answers are checked sooner. */
export async function tenTimes(options) {
  const sizes = [1, 10].map((times) => new Size(options, times * options.scale));
  const [usual, large] = sizes;
  for (const size of sizes) {
    await size.load();
    await size.timeCold();
  }
  await usual.withServer((first) => large.withServer((second) => timeWarm(sizes, [first, second])));
  const row = (name, read) => [name, figure(read(usual)), figure(read(large)), ratio(read(large) / read(usual))];
  printTable(
    'ten-times: under --memory 1GB',
    ['', ...sizes.map(({ rows }) => `${figure(rows)} rows`), 'ratio'],
    [
      ...[...usual.times.keys()].map((name) => row(`${name} (ms)`, ({ times }) => times.get(name))),
      row('rows/s, to the last commit', ({ rows, loaded }) => rows / loaded.seconds),
      row('files then', ({ loaded }) => loaded.files),
      row('most files after any commit', ({ loaded }) => loaded.mostFiles),
      row('rows/s, to the end of VACUUM', ({ rows, merged }) => rows / merged.seconds),
      row('files then', ({ merged }) => merged.files),
      row('peak memory (MB)', ({ peak }) => peak / 2 ** 20),
    ],
  );
  const peer = options.peers.includes('postgres') ? postgresEngine() : duckdbEngine(options.folder);
  await checkAgainst(options.keep(await peer), large);
}
