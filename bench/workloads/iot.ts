// Data in the shape of TSBS's iot use case: trucks whose reports have gaps, missing fields and late arrivals.
import { seeded } from '../random.ts';
import { FLEETS, iotQueries } from './iot-queries.ts';
import { clamp, HOUR, measurementTable, START, tagsTable, TICK, timestamp } from './time.ts';

const DURATION = 25 * HOUR;
const MODELS = [
  ['F-150', 2000, 200, 15],
  ['G-2000', 5000, 300, 19],
  ['H-2', 1500, 150, 12],
];
const TAGS = [
  'name text',
  'fleet text',
  'driver text',
  'model text',
  'device_version text',
  'load_capacity float8',
  'fuel_capacity float8',
  'nominal_fuel_consumption float8',
];

function walk(start, reach, low, high, decimals) {
  return { start, step: (random, value) => clamp(value + random.between(-reach, reach), low, high), decimals };
}

const upTo = (limit) => (random) => random.between(0, limit);

const READINGS = {
  latitude: walk(upTo(90), 0.005, -90, 90, 5),
  longitude: walk(upTo(180), 0.005, -180, 180, 5),
  elevation: walk(upTo(500), 10, 0, 5000, 0),
  velocity: walk(() => 0, 10, 0, 100, 0),
  heading: walk(upTo(360), 5, 0, 360, 0),
  grade: walk(() => 0, 5, 0, 100, 0),
  fuel_consumption: walk(() => 25, 5, 0, 50, 1),
};

const DIAGNOSTICS = {
  fuel_state: {
    start: upTo(1),
    step: (random, value) => (value <= 0 ? 1 : Math.max(0, value - random.between(0, 0.001))),
    decimals: 1,
  },
  current_load: {
    start: () => 0,
    step: (random, value) => (random.next() < 0.05 ? random.between(0, 5000) : value),
    decimals: 0,
  },
  status: { start: () => 0, step: (random, value) => clamp(value + random.normal(), 0, 5), decimals: 0 },
};

/** A tenth of the rows are lost, a tenth lack a field, and a tenth arrive a tick late. */
function* reportLines(seed, trucks, fields) {
  const random = seeded(seed);
  const states = Array.from({ length: trucks }, () => fields.map(({ start }) => start(random)));
  let late = '';
  for (let time = START; time < START + DURATION; time += TICK) {
    const stamp = timestamp(time);
    let [punctual, delayed] = ['', ''];
    states.forEach((state, truck) => {
      const cells = fields.map(({ decimals }, field) => Math.trunc(state[field] * 10 ** decimals) / 10 ** decimals);
      fields.forEach(({ step }, field) => (state[field] = step(random, state[field])));
      if (random.next() < 0.1) return;
      if (random.next() < 0.1) cells[random.below(cells.length)] = '\\N';
      const line = `${stamp}\t${truck + 1}\t${cells.join('\t')}\t\\N\n`;
      if (random.next() < 0.1) delayed += line;
      else punctual += line;
    });
    yield punctual + late;
    late = delayed;
  }
  yield late;
}

function truckTags(random, truck) {
  const [model, ...capacities] = random.pick(MODELS);
  const tags = [
    `truck_${truck}`,
    random.pick(FLEETS),
    `driver_${random.below(6)}`,
    model,
    random.pick(['v1.0', 'v1.5', 'v2.0', 'v2.3']),
    ...capacities,
  ];
  if (random.next() < 0.05) tags[random.below(tags.length)] = '\\N';
  return tags;
}

export function iot({ seed, scale = 1 }) {
  const trucks = Math.ceil(250 * scale);
  const random = seeded(seed);
  const table = (name, fields, salt) =>
    measurementTable(name, Object.keys(fields), () => reportLines(seed + salt, trucks, Object.values(fields)));
  return {
    name: 'iot',
    tables: [
      tagsTable(
        TAGS,
        Array.from({ length: trucks }, (_, truck) => truckTags(random, truck)),
      ),
      table('readings', READINGS, 1),
      table('diagnostics', DIAGNOSTICS, 2),
    ],
    queries: iotQueries(DURATION),
  };
}
