/** Each segment has two holders among the historical nodes, which cache it and are sent its scans. */
import type { StoredTablet } from '../storage/zones/stored-tablet.ts';
import { choose } from './hashing.ts';
import type { Member } from './members.ts';

const HOLDERS = 2;

export function holdersOf(tablet: StoredTablet, historicals: readonly Member[]): Member[] {
  return choose(tablet.name, historicals, HOLDERS);
}
