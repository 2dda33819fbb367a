/**
 * A chunk is no object in the catalog, but TimescaleDB's functions pass it as a regclass. Its name says all there is
 * to it, and it is lent an OID when one is first needed. Such an OID holds only within this process.
 */
import { LRUCache } from 'lru-cache';

export const CHUNK_SCHEMA = '_timescaledb_internal';

export interface ChunkAddress {
  readonly relation: number;
  readonly number: bigint;
}

/** The catalog's own OIDs stay far below this. */
const FIRST_OID = 0xc0000000;
const OID_COUNT = 0x3f000000;
const MAX_REMEMBERED = 500_000;

const oids = new Map<string, number>();
const addresses = new LRUCache<number, ChunkAddress>({
  maxSize: MAX_REMEMBERED,
  sizeCalculation: () => 1,
  dispose: (address) => oids.delete(chunkName(address)),
});
let lent = 0;

export function chunkName({ relation, number }: ChunkAddress): string {
  return `_hyper_${relation}_${`${number}`.replace('-', 'm')}_chunk`;
}

export function chunkOid({ relation, number }: ChunkAddress): number {
  const name = chunkName({ relation, number });
  if (!oids.has(name)) {
    const oid = FIRST_OID + (lent++ % OID_COUNT);
    addresses.set(oid, { relation, number });
    oids.set(name, oid);
  }
  return oids.get(name)!;
}

export function chunkByOid(oid: number): ChunkAddress | undefined {
  return addresses.get(oid);
}

export function chunkByName(name: string): ChunkAddress | undefined {
  const parts = /^_hyper_(\d{1,10})_(m?\d{1,19})_chunk$/.exec(name);
  return parts ? { relation: Number(parts[1]), number: BigInt(parts[2].replace('m', '-')) } : undefined;
}
