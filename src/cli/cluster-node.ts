/** Turns the flags and the secret that concern a cluster into a node of one. Loaded only with --zookeeper. */
import { lookup } from 'node:dns/promises';
import { isIPv6 } from 'node:net';
import os from 'node:os';
import type { Logger } from 'pino';
import { Cluster } from '../cluster/cluster.ts';
import { openKeeperThread } from '../cluster/keeper/keeper-thread.ts';
import type { Keeper } from '../cluster/keeper/keeper.ts';
import type { Role } from '../cluster/members.ts';
import { tlsNetwork } from '../cluster/net/tls-network.ts';
import { ClusterNode } from '../cluster/node.ts';
import { Unavailable } from '../cluster/retry.ts';
import { deriveKeys } from '../cluster/secret.ts';
import type { StoreOptions } from '../maintenance/store.ts';
import { readSecret } from './secrets.ts';
import { UserError } from './user-error.ts';

const KEEPER_WORKER = new URL('keeper-worker.js', import.meta.url);
const DEFAULT_ROOT = '/varve';

export interface ClusterFlags {
  readonly zookeeper?: string;
  readonly clusterPort: number;
  readonly advertise?: string;
  readonly nodeId?: string;
  readonly roles: readonly Role[];
  readonly replicas: number;
  /** Seconds. */
  readonly lease: number;
}

/** The cluster's flags, and the others that it reads. */
type Flags = ClusterFlags & { readonly host: string; readonly storage?: string };

function splitAddress(address: string): { servers: string; root: string } {
  const [, servers, root] = /^([^/]+)((?:\/[\w-][\w.-]*)*)\/?$/.exec(address) ?? [];
  if (!servers) throw new UserError('--zookeeper takes HOST:PORT[,HOST:PORT...][/PATH]');
  return { servers, root: root || DEFAULT_ROOT };
}

function advertised({ host, advertise }: Flags, port: number): string {
  if (advertise && /^(?:[^:]+|\[.+\]):\d+$/.test(advertise)) return advertise;
  const name = advertise ?? (host === '0.0.0.0' || host === '::' ? os.hostname() : host);
  return `${isIPv6(name) ? `[${name}]` : name}:${port}`;
}

export async function joinCluster(options: Flags, store: StoreOptions, logger: Logger): Promise<Cluster> {
  const secret = readSecret('VARVE_CLUSTER_SECRET');
  if (!secret) {
    throw new UserError(
      '--zookeeper needs VARVE_CLUSTER_SECRET, the same on every node. Make one with: openssl rand -hex 32',
    );
  }
  if (!options.storage)
    throw new UserError('--zookeeper needs --storage: a folder or S3 prefix that every node reaches');
  const { nodeId, roles, replicas, clusterPort } = options;
  const [keys, lease] = [deriveKeys(secret), options.lease * 1000];
  const zooKeeper = { ...splitAddress(options.zookeeper!), password: keys.zooKeeperPassword, lease };
  const { address: host } = await lookup(options.host);
  const network = tlsNetwork({
    host,
    port: clusterPort,
    key: keys.link,
    advertise: (port) => advertised(options, port),
  });
  const openKeeper = (): Promise<Keeper> => openKeeperThread(KEEPER_WORKER, zooKeeper);
  try {
    return new Cluster(
      await ClusterNode.start({ ...store, logger, network, openKeeper, keys, nodeId, roles, replicas, lease }),
    );
  } catch (error) {
    logger.debug(error);
    const { code, message } = error as NodeJS.ErrnoException;
    if (error instanceof Unavailable)
      throw new UserError(`cannot join the cluster: ${message}. Check --zookeeper, and that what is named is running.`);
    if (code !== 'EADDRINUSE') throw new UserError(`cannot join the cluster: ${message}`);
    throw new UserError(`port ${clusterPort} on ${options.host} is in use. Choose another with --cluster-port.`);
  }
}
