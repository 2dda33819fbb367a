/** What the front ends check passwords against. */
import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { BOOTSTRAP_ROLE } from '../catalog/objects.ts';
import { parseVerifier, type Verifier } from '../catalog/password.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { currentTime } from '../runtime/clock.ts';
import type { Database } from '../txn/database.ts';
import { loginVerifier } from './login.ts';

export class Credentials {
  /** Only the server knows this, and it is the same after a restart. */
  readonly secret: Buffer;

  constructor(
    private readonly store: Database,
    private readonly cluster: Cluster | undefined,
    private readonly logger: Logger,
  ) {
    this.secret = Buffer.from(store.catalog.getAs('role', BOOTSTRAP_ROLE)?.verifier ?? randomBytes(32).toString('hex'));
  }

  /**
   * Await this before `verifierOf`, since another node may have just changed the role. A node that has lost the
   * cluster goes by what it last knew, and its statements fail instead.
   */
  refresh(): Promise<void> | undefined {
    return this.cluster?.node.catchUp().catch((error: unknown) => this.logger.debug(error));
  }

  /** This returns undefined when no password lets this user in. */
  verifierOf(user: string): Verifier | undefined {
    return parseVerifier(loginVerifier(this.store.catalog.role(user), currentTime()) ?? '');
  }
}
