/** Checks the password that each request carries against the roles' SCRAM verifiers. */
import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { hmac, matchesPassword, type Verifier } from '../catalog/password.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import type { Credentials } from '../session/credentials.ts';
import { SqlError } from '../types/errors.ts';
import { MAX_PENDING_LOGINS } from '../wire/limits.ts';
import type { LoginThrottle } from '../wire/login-throttle.ts';
import { decoyVerifier } from '../wire/scram.ts';
import { HttpError } from './exchange.ts';
import { LRUCache } from 'lru-cache';

const MAX_REMEMBERED = 1000;
/** A role may set its own verifier, and could otherwise make one check take hours. */
const MAX_ITERATIONS = 100_000;

function credentials({ headers }: IncomingMessage, query: URLSearchParams): [user: string, password: string] {
  const [, scheme, value] = /^(basic|token|bearer) +(.*)$/i.exec(headers.authorization ?? '') ?? [];
  if (!scheme && query.has('u')) return [query.get('u')!, query.get('p') ?? ''];
  const pair = scheme ? Buffer.from(value, /basic/i.test(scheme) ? 'base64' : 'latin1').toString() : '';
  const colon = pair.indexOf(':');
  if (colon < 1) throw new HttpError(401, 'log in with basic authentication, or with the token USER:PASSWORD');
  return [pair.slice(0, colon), pair.slice(colon + 1)];
}

export class Logins {
  /** Keyed hashes of a password with the verifier that it matched, so a change of password leaves none that fits. */
  private readonly verified = new LRUCache<string, true>({ max: MAX_REMEMBERED });
  private readonly key = randomBytes(32);
  /** Guesses must not take up the threads that the disk's work runs on. */
  private readonly hashing = new Semaphore(1);
  private pending = 0;

  /** `throttle` is the SQL port's, so that a guesser gains nothing by using both. */
  constructor(
    private readonly credentials: Credentials,
    private readonly throttle: LoginThrottle,
  ) {}

  async logIn(request: IncomingMessage, query: URLSearchParams): Promise<string> {
    const [user, password] = credentials(request, query);
    const address = request.socket.remoteAddress ?? '';
    if (this.pending >= MAX_PENDING_LOGINS)
      throw new SqlError('53300', `more than ${MAX_PENDING_LOGINS} requests are waiting to log in`);
    this.pending++;
    try {
      await this.credentials.refresh();
      const matches = await this.matches(password, this.verifierOf(user));
      const delay = this.throttle.delay(address, user, matches);
      if (delay > 0) await sleep(delay, undefined, { ref: false });
      if (!matches) throw new SqlError('28P01', `password authentication failed for user "${user}"`);
      return user;
    } finally {
      this.pending--;
    }
  }

  private verifierOf(user: string): Verifier {
    const verifier = this.credentials.verifierOf(user);
    const isUsable = verifier && verifier.iterations > 0 && verifier.iterations <= MAX_ITERATIONS;
    return isUsable ? verifier : decoyVerifier(user, this.credentials.secret);
  }

  private async matches(password: string, verifier: Verifier): Promise<boolean> {
    const { verified } = this;
    const entry = hmac(this.key, `${verifier.storedKey.toString('hex')}${password}`).toString('base64');
    if (verified.get(entry)) return true;
    if (!(await this.hashing.run(() => verified.has(entry) || matchesPassword(password, verifier)))) return false;
    verified.set(entry, true);
    return true;
  }
}
