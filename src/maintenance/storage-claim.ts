/**
 * Ties storage outside the data folder to that one folder, or to one cluster, since a server deletes the files that it does not know.
 *
 * A claim is an object under `owners/`, named for the owner's random id and its place. A server writes its claim and
 * then lists them all, so of two that race at least one sees the other. That needs no conditional write.
 */
import { createHash, randomUUID } from 'node:crypto';
import path from 'node:path';
import type { FileSystem } from '../storage/file-system.ts';
import { FolderStore, type ObjectStore } from '../storage/object-store.ts';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';

const PREFIX = 'owners/';
const CLAIM = /\/[0-9a-f-]+\.[0-9a-f]+$/;
const ID_FILE = 'ID';
const CLUSTER = 'a cluster';

export interface ClusterClaim {
  readonly id: string;
  /** Any other cluster has claimed its storage already. */
  readonly isNew: boolean;
}

export async function folderId(folder: FolderStore): Promise<string> {
  const found = await folder.get(ID_FILE);
  if (found) return asBuffer(found).toString().trim();
  const id = randomUUID();
  await folder.put(ID_FILE, Buffer.from(`${id}\n`));
  return id;
}

async function refusal(objects: ObjectStore, claim: string, id: string, place: string): Promise<SqlError> {
  const owner = asBuffer((await objects.get(claim)) ?? new Uint8Array())
    .toString()
    .trim();
  if (owner === CLUSTER || place === CLUSTER) {
    const advice = `If that is stopped for good, delete "${objects.address(claim)}" to take its data over.`;
    return new SqlError('55006', `the storage "${objects.address('')}" is in other use, by ${owner}. ${advice}`);
  }
  const advice = claim.startsWith(PREFIX + id)
    ? `If that folder was moved here and no server runs on a copy of it, delete "${objects.address(claim)}".`
    : 'Start with that folder, or choose another --storage. If that folder is lost, run `varve recover`.';
  return new SqlError(
    '55006',
    `the storage "${objects.address('')}" belongs to another data folder, at ${owner}. ${advice}`,
  );
}

export interface StorageClaim {
  /** Withdraws the claim, if this start made it. */
  readonly withdraw: () => Promise<void>;
  /** Fails with `TakenOver` once the claim has been deleted. */
  readonly confirm: () => Promise<void>;
  /** Resolves when `confirm` first fails so. */
  readonly lost: Promise<TakenOver>;
}

export class TakenOver extends SqlError {
  constructor(objects: ObjectStore) {
    super('55006', `the storage "${objects.address('')}" has been taken over by another server`, {
      hint: 'Stop this server. Its data folder cannot be used again.',
    });
  }
}

async function ownClaim(
  files: FileSystem,
  dataDir: string,
  cluster?: ClusterClaim,
): Promise<Record<'id' | 'place' | 'own', string>> {
  const id = cluster?.id ?? (await folderId(new FolderStore(files, dataDir)));
  const place = cluster ? CLUSTER : path.resolve(dataDir);
  return { id, place, own: `${PREFIX}${id}.${createHash('sha256').update(place).digest('hex').slice(0, 16)}` };
}

async function listClaims(objects: ObjectStore): Promise<string[]> {
  return (await objects.list(PREFIX)).filter((key) => CLAIM.test(key));
}

export async function claimStorage(
  objects: ObjectStore,
  files: FileSystem,
  dataDir: string,
  cluster?: ClusterClaim,
): Promise<StorageClaim> {
  const { id, place, own } = await ownClaim(files, dataDir, cluster);
  const checkAlone = async (): Promise<boolean> => {
    const claims = await listClaims(objects);
    const other = claims.find((key) => key !== own);
    if (other) throw await refusal(objects, other, id, place);
    return claims.includes(own);
  };
  let markLost!: (reason: TakenOver) => void;
  const lost = new Promise<TakenOver>((resolve) => (markLost = resolve));
  const confirm = async (): Promise<void> => {
    if (await objects.get(own)) return;
    const reason = new TakenOver(objects);
    markLost(reason);
    throw reason;
  };
  if (await checkAlone()) return { withdraw: async () => {}, confirm, lost };
  if (cluster && !cluster.isNew) {
    throw new SqlError(
      '55006',
      `the storage "${objects.address('')}" is not the cluster's. Give every node the same --storage.`,
    );
  }
  const withdraw = (): Promise<void> => objects.delete(own);
  await objects.put(own, Buffer.from(`${place}\n`));
  await checkAlone().catch(async (error: unknown) => {
    await withdraw();
    throw error;
  });
  return { withdraw, confirm, lost };
}

/** Gives the storage to the data folder. Its former owner can no longer start, and finds out at its next write. */
export async function seizeStorage(objects: ObjectStore, files: FileSystem, dataDir: string): Promise<void> {
  const { place, own } = await ownClaim(files, dataDir);
  const claim = (): Promise<void> => objects.put(own, Buffer.from(`${place}\n`));
  await claim();
  for (const key of await listClaims(objects)) if (key !== own) await objects.delete(key);
  // In a folder, a delete is durable only once something has been written beside it.
  await claim();
}
