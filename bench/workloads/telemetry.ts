// A month of readings from a fleet of devices, with the types and the untidiness that real tables have.
import { seeded } from '../random.ts';
import { telemetryQueries } from './telemetry-queries.ts';
import { HOUR, START, timestamp } from './time.ts';

const DURATION = 30 * 24 * HOUR;
const READINGS_PER_DEVICE = 3000;
const REGIONS = ['north', 'south', 'east', 'west', 'central', 'coast', 'islands', 'highlands'];
const MODELS = ['TX-100', 'TX-200', 'RM-7', 'RM-9', 'Q4', 'Q4 Pro'];
const STATUSES = ['ok', 'ok', 'ok', 'ok', 'ok', 'ok', 'idle', 'idle', 'warning', 'error'];
const MODES = ['eco', 'normal', 'boost'];
const EVENTS = ['heartbeat sent', 'sample stored', 'link restored', 'timeout waiting for gateway', 'battery checked'];

const READING_COLUMNS = [
  'time timestamptz',
  'device uuid',
  'temperature float8',
  'humidity float8',
  'vibration float8',
  'price numeric(12,4)',
  'counter bigint',
  'online boolean',
  'status text',
  'attributes jsonb',
  'message text',
];

function uuidOf(random) {
  const hex = (digits) => Array.from({ length: digits }, () => random.below(16).toString(16)).join('');
  return `${hex(8)}-${hex(4)}-4${hex(3)}-a${hex(3)}-${hex(12)}`;
}

function fleetOf(random, count) {
  return Array.from({ length: count }, (_, index) => ({
    id: uuidOf(random),
    name: `device-${index}`,
    region: random.pick(REGIONS),
    model: random.pick(MODELS),
    firmware: `${1 + random.below(3)}.${random.below(10)}`,
  }));
}

function readingOf(random, device, state, milliseconds) {
  state.temperature += 0.05 * (20 - state.temperature) + random.normal();
  state.price = Math.max(1, state.price + 0.2 * random.normal());
  state.counter += random.below(5000);
  const second = new Date(milliseconds).toISOString().slice(0, 19).replace('T', ' ');
  const attributes = `{"mode": "${random.pick(MODES)}", "rssi": ${-30 - random.below(70)}, "firmware": "${device.firmware}"}`;
  return [
    `${second}.${String(random.below(1e6)).padStart(6, '0')}+00`,
    device.id,
    state.temperature.toFixed(2),
    random.next() < 0.1 ? '\\N' : random.between(20, 90).toFixed(2),
    Math.abs(random.normal()),
    state.price.toFixed(4),
    state.counter,
    random.next() < 0.97 ? 't' : 'f',
    random.pick(STATUSES),
    attributes,
    `${random.pick(EVENTS)} seq=${random.below(1e6)} took=${random.below(900)}ms`,
  ].join('\t');
}

/** Each device reports once in each round, at a moment of its own. */
function* readingsOf(seed, fleet) {
  const random = seeded(seed);
  const states = fleet.map(() => ({ temperature: 20, price: random.between(20, 500), counter: 0 }));
  const period = DURATION / READINGS_PER_DEVICE;
  for (let round = 0; round < READINGS_PER_DEVICE; round++) {
    const lines = fleet.map((device, index) => {
      const moment = START + period * (round + (0.9 * index) / fleet.length) + random.below(5000);
      return readingOf(random, device, states[index], moment);
    });
    yield `${lines.join('\n')}\n`;
  }
}

function* outagesOf(seed) {
  const random = seeded(seed);
  for (let id = 1; id <= 200; id++) {
    const start = START + random.below(DURATION - 2 * HOUR);
    yield `${id}\t${timestamp(start)}\t${timestamp(start + random.below(2 * HOUR))}\n`;
  }
}

export function telemetry({ seed, scale = 1 }) {
  const fleet = fleetOf(seeded(seed), Math.ceil(1000 * scale));
  return {
    name: 'telemetry',
    tables: [
      {
        name: 'readings',
        columns: READING_COLUMNS,
        indexes: ['(device, "time" DESC)'],
        sortKey: 'device, time',
        lines: () => readingsOf(seed + 1, fleet),
      },
      {
        name: 'devices',
        columns: ['id uuid PRIMARY KEY', 'name text', 'region text', 'model text'],
        indexes: [],
        sortKey: 'id',
        lines: () => fleet.map(({ id, name, region, model }) => `${id}\t${name}\t${region}\t${model}\n`),
      },
      {
        name: 'outages',
        columns: ['id integer PRIMARY KEY', 'began timestamptz', 'ended timestamptz'],
        indexes: [],
        sortKey: 'id',
        lines: () => outagesOf(seed + 2),
      },
    ],
    queries: telemetryQueries({ duration: DURATION, device: (random) => random.pick(fleet).id }),
  };
}
