/**
 * Who is logged in to the console. The page holds a token and sends it in a header. There is no cookie, so a browser
 * never adds a login to a request that another site's page makes.
 */
import { randomBytes } from 'node:crypto';
import type { Credentials } from '../../session/credentials.ts';
import { HttpError, type Exchange } from '../exchange.ts';
import { LRUCache } from 'lru-cache';

const LIFETIME_MS = 12 * 3_600_000;
const MAX_TOKENS = 10_000;

interface Holder {
  readonly user: string;
  /** Of the password that the user logged in with. A new password ends the login. */
  readonly storedKey: Buffer | undefined;
}

function tokenIn({ request }: Exchange): string {
  return request.headers.authorization?.replace(/^Bearer /, '') ?? '';
}

export class Tokens {
  private readonly holders = new LRUCache<string, Holder>({ max: MAX_TOKENS, ttl: LIFETIME_MS });

  constructor(private readonly credentials: Credentials) {}

  async issue({ logIn }: Exchange): Promise<string> {
    const user = await logIn();
    const token = randomBytes(32).toString('base64url');
    this.holders.set(token, {
      user,
      storedKey: this.credentials.verifierOf(user)?.storedKey,
    });
    return token;
  }

  async userOf(exchange: Exchange): Promise<string> {
    const { user = '', storedKey } = this.holders.get(tokenIn(exchange)) ?? {};
    if (storedKey) await this.credentials.refresh();
    if (storedKey && this.credentials.verifierOf(user)?.storedKey.equals(storedKey)) return user;
    throw new HttpError(401, 'log in again');
  }

  revoke(exchange: Exchange): void {
    this.holders.delete(tokenIn(exchange));
  }
}
