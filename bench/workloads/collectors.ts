// What collectors send: the cpu-only readings as line protocol, and samples in the shape of a node exporter's.
import { gzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { compressSync } from 'snappy';
import { seeded } from '../random.ts';

/** TSBS's own batch size, and vmagent's. */
export const BATCH = 10_000;

export const namesOf = ({ columns }) => columns.map((column) => column.split(' ')[0]);
export const fieldsOf = (cpu) => namesOf(cpu).slice(2, -1);

/** Gzipped bodies in which every point carries its host's ten tags, as Telegraf would send them. */
export function* lineBodies(tags, cpu) {
  const pairs = (names, values) => names.map((name, at) => `${name}=${values[at]}`).join();
  const [tagNames, fields] = [namesOf(tags).slice(1), fieldsOf(cpu)];
  const keys = tags.lines().map((line) => pairs(tagNames, line.trimEnd().split('\t').slice(1)));
  const lines = [];
  const packed = () => gzipSync(lines.splice(0).join('\n'), { level: 1 });
  for (const chunk of cpu.lines()) {
    for (const row of chunk.trimEnd().split('\n')) {
      const [time, host, ...values] = row.split('\t');
      lines.push(`points,${keys[host - 1]} ${pairs(fields, values)} ${Date.parse(time)}000000`);
      if (lines.length === BATCH) yield packed();
    }
  }
  if (lines.length > 0) yield packed();
}

export const SERIES_A_HOST = 500;
const METRICS = 100;
const SCRAPE_MS = 15_000;

function encodedLabels(labels) {
  const out = protobuf.Writer.create();
  for (const [name, value] of Object.entries(labels))
    out.uint32(10).fork().uint32(10).string(name).uint32(18).string(value).ldelim();
  return out.finish();
}

/** Half of the series are constant, and the others are counters of whole numbers or of hundredths. */
function seriesOf(hosts, random) {
  return Array.from({ length: hosts * SERIES_A_HOST }, (_, at) => ({
    labels: encodedLabels({
      __name__: `node_subsystem_${at % METRICS}_seconds_total`,
      device: `device${Math.floor((at % SERIES_A_HOST) / METRICS)}`,
      environment: 'production',
      instance: `host-${Math.floor(at / SERIES_A_HOST)}.example.com:9100`,
      job: 'node',
    }),
    count: random.below(1e6),
    step: at % 2 ? 1 + random.below(1000) : 0,
    divisor: at % 4 === 1 ? 100 : 1,
  }));
}

/** Requests of remote write, in the order of the scrapes. */
export function* remoteWriteBodies({ hosts, scrapes, start, seed, batch = BATCH }) {
  const random = seeded(seed);
  const all = seriesOf(hosts, random);
  const buffer = Buffer.alloc(256 * batch);
  let [length, samples] = [0, 0];
  for (let scrape = 0; scrape < scrapes; scrape++) {
    const time = protobuf.Writer.create()
      .uint32(16)
      .int64(start + scrape * SCRAPE_MS)
      .finish();
    for (const series of all) {
      const size = series.labels.length + 11 + time.length;
      buffer.set([10, (size & 127) | 128, size >> 7], length);
      buffer.set(series.labels, (length += 3));
      buffer.set([18, 9 + time.length, 9], (length += series.labels.length));
      length = buffer.writeDoubleLE((series.count += random.below(series.step)) / series.divisor, length + 3);
      buffer.set(time, length);
      length += time.length;
      if (++samples % batch > 0 && samples < scrapes * all.length) continue;
      yield compressSync(buffer.subarray(0, length));
      length = 0;
    }
  }
}
