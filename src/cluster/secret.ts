/** What is made from the cluster's secret. ZooKeeper's password crosses the network in the clear, so each use has its own key. */
import { scryptSync } from 'node:crypto';
import { KEY_BYTES, Sealer } from '../storage/encryption/sealer.ts';

export interface ClusterKeys {
  /** This key protects calls between nodes. */
  readonly link: Buffer;
  readonly zooKeeperPassword: string;
  /** This seals the commit log's entries in ZooKeeper. */
  readonly entries: Sealer;
}

export function deriveKeys(secret: string): ClusterKeys {
  const keys = scryptSync(secret, 'varve cluster', 3 * KEY_BYTES);
  const [link, password, entries] = [0, 1, 2].map((at) => keys.subarray(at * KEY_BYTES, (at + 1) * KEY_BYTES));
  return { link, zooKeeperPassword: password.toString('hex'), entries: new Sealer(entries) };
}
