// SIMULATION_SEEDS=1000 runs that many; SIMULATION_FIRST_SEED=n with SIMULATION_SEEDS=1 replays one.
import { serialize } from 'node:v8';
import { expect, test, vi } from 'vitest';
import { fence } from '../../src/cluster/coordinator/fencing.ts';
import { simulate } from './simulation/world.ts';

vi.mock('../../src/cluster/coordinator/fencing.ts', { spy: true });

// Half of a seed's time would go on the same few small Parquet chunks, coded again and again.
vi.mock('../../src/storage/parquet/chunk.ts', async (original) => {
  const remembering =
    (pure, known = new Map()) =>
    (...args) => {
      const key = serialize(args).toString('latin1');
      if (known.size > 50_000) known.clear();
      if (!known.has(key)) known.set(key, pure(...args));
      return known.get(key);
    };
  const real = await original();
  return { ...real, encodeChunk: remembering(real.encodeChunk), decodeChunk: remembering(real.decodeChunk) };
});

const FIRST_SEED = Number(process.env.SIMULATION_FIRST_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SIMULATION_SEEDS ?? 10) }, (_, at) => FIRST_SEED + at);

test.each(SEEDS)('seed %i keeps every promise, and recovers', async (seed) => {
  const { history, faults } = await simulate(seed);
  vi.mocked(fence).mockClear();
  expect(faults).toEqual([]);
  expect(history.acknowledged).toBeGreaterThan(1);
});

test('without fencing the checker finds a fault, and its seed replays it', async () => {
  vi.mocked(fence).mockImplementation(() => {});
  try {
    let [seed, run] = [0, undefined];
    while (!run?.faults.length && seed < 100) run = await simulate(++seed, ['reset']);
    expect(run.faults.join()).toMatch(/duplicate|lost update/);
    const again = await simulate(seed, ['reset']);
    expect(JSON.stringify([again.faults, again.endedAt, again.history.reads])).toBe(
      JSON.stringify([run.faults, run.endedAt, run.history.reads]),
    );
  } finally {
    vi.mocked(fence).mockRestore();
  }
});
