/**
 * Every node translates its pending deletes when rows move, so the old-to-new TSN maps of a rewrite go to shared
 * storage, beside the new segments. The object is each source's `places` in turn, as little-endian i32.
 */
import { checkedRange, fetchChecked } from '../storage/checksum.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import type { Move, Tablet } from '../storage/zones/tablet.ts';
import type { StoredMoves } from '../txn/commit.ts';
import { Unavailable } from './retry.ts';

const PLACE_BYTES = Int32Array.BYTES_PER_ELEMENT;

export async function saveMoves(objects: ObjectStore, key: string, moves: readonly Move[]): Promise<StoredMoves> {
  const bytes = Buffer.concat(
    moves.map(({ places }) => new Uint8Array(places.buffer, places.byteOffset, places.byteLength)),
  );
  // Dropping segments that have no rows left writes nothing, so it works on a full storage.
  if (moves[0].targets.length > 0) await objects.put(key, bytes);
  return {
    key,
    range: checkedRange(0, bytes),
    starts: moves[0].starts,
    rows: moves.map(({ places }) => places.length),
  };
}

export async function loadMoves(
  objects: ObjectStore,
  stored: StoredMoves,
  targets: readonly Tablet[],
): Promise<Move[]> {
  const { key, range, starts, rows } = stored;
  if (targets.length === 0) return rows.map((count) => ({ targets, starts, places: new Int32Array(count).fill(-1) }));
  const [bytes] = await fetchChecked(objects, key, [range]).catch(({ message }: Error) => {
    throw new Unavailable(message);
  });
  const places = new Int32Array(new Uint8Array(bytes).buffer, 0, bytes.length / PLACE_BYTES);
  let end = 0;
  return rows.map((count) => ({ targets, starts, places: places.subarray(end, (end += count)) }));
}
