import { seeded } from '../../bench/random.ts';

/** Every choice of a scenario, and its supply of unused names. */
export function dice(seed) {
  const random = seeded(seed);
  let named = 0;
  const from = (low, high) => low + random.below(high - low + 1);
  const chance = (probability) => random.next() < probability;
  return {
    pick: random.pick,
    from,
    chance,
    name: (prefix) => `${prefix}${++named}`,
    maybe: (probability, write) => (chance(probability) ? write() : ''),
    several: (low, high, make) => Array.from({ length: from(low, high) }, make),
    some: (items, low, high) => random.distinctBelow(items.length, from(low, high)).map((index) => items[index]),
    /** Runs one of `[weight, action]`. */
    weighted(choices) {
      let rest = random.next() * choices.reduce((total, [weight]) => total + weight, 0);
      return choices.find(([weight]) => (rest -= weight) < 0)[1]();
    },
  };
}
