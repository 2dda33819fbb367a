// SIMULATION_SEEDS=1000 runs that many; SIMULATION_FIRST_SEED=n with SIMULATION_SEEDS=1 replays one.
import { expect, test, vi } from 'vitest';
import { fence } from '../../src/cluster/coordinator/fencing.ts';
import { simulate } from './simulation/world.ts';

vi.mock('../../src/cluster/coordinator/fencing.ts', { spy: true });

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
