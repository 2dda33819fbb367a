/** Finds the keys that seal subscriptions' secrets. None of them is in the storage, the log or a backup. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Keyring } from '../catalog/keyring.ts';
import { readSecret, writeSecretFile } from './secrets.ts';
import { masterKeys, MIN_KEY_LENGTH } from './storage.ts';
import { UserError } from './user-error.ts';

/** A server that was given no key makes one in its data folder, when it first needs it. A node of a cluster never does. */
export function keyringOf(dataDir: string, inCluster: boolean): Keyring {
  const own = readSecret('VARVE_SUBSCRIPTION_KEY');
  if (own !== undefined && own.length < MIN_KEY_LENGTH)
    throw new UserError(`VARVE_SUBSCRIPTION_KEY needs at least ${MIN_KEY_LENGTH} characters`);
  const master = masterKeys();
  const cluster = inCluster ? readSecret('VARVE_CLUSTER_SECRET') : undefined;
  const given = [own, master?.current, master?.previous, cluster].filter((key) => key !== undefined);
  const file = path.join(dataDir, 'subscription.key');
  return new Keyring(() => {
    const saved = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').trim() : '';
    if (saved || given.length > 0) return saved ? [...given, saved] : given;
    const made = randomBytes(32).toString('hex');
    writeSecretFile(file, made);
    return [made];
  });
}
