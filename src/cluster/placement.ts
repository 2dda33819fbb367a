/** Which ingest node owns each micro-partition. It is part of the history, so every node gives the same answer. */
import type { Catalog } from '../catalog/catalog.ts';
import type { Placement } from '../txn/commit.ts';
import { choose } from './hashing.ts';

export interface Ownership {
  /** It is undefined while there is no ingest node. */
  readonly owner: string | undefined;
  /** Rises each time that the partition changes hands. */
  readonly epoch: number;
}

export function ownershipOf(
  placement: Pick<Placement, 'owners' | 'epochs'>,
  filenode: number,
  partition: number,
): Ownership {
  const key = `${filenode}/${partition}`;
  const [first] = choose(
    key,
    placement.owners.map((id) => ({ id })),
    1,
  );
  return { owner: first?.id, epoch: placement.epochs[key] ?? 1 };
}

/** The epochs once the partitions are placed on `owners`. */
export function epochsAfter(
  before: Placement | undefined,
  owners: readonly string[],
  catalog: Catalog,
): Placement['epochs'] {
  const epochs: Record<string, number> = {};
  if (!before) return epochs;
  for (const { filenode, layout } of catalog.all('table')) {
    for (let partition = 0; partition < layout.partitions; partition++) {
      const old = ownershipOf(before, filenode, partition);
      const epoch = old.epoch + Number(old.owner !== ownershipOf({ owners, epochs }, filenode, partition).owner);
      if (epoch > 1) epochs[`${filenode}/${partition}`] = epoch;
    }
  }
  return epochs;
}
