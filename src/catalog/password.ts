/** SCRAM-SHA-256 verifiers (RFC 5802, RFC 7677), in the text form that PostgreSQL stores. */
import { createHash, createHmac, pbkdf2, pbkdf2Sync, randomBytes, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import saslprep from '@mongodb-js/saslprep';

export const SCRAM_ITERATIONS = 4096;
export const SALT_BYTES = 16;

export interface Verifier {
  readonly iterations: number;
  readonly salt: Buffer;
  readonly storedKey: Buffer;
  readonly serverKey: Buffer;
}

export function hmac(key: Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

export function sha256(bytes: Buffer): Buffer {
  return createHash('sha256').update(bytes).digest();
}

// Clients use a password that SASLprep rejects as it stands.
function normalize(password: string): string {
  try {
    return saslprep(password);
  } catch {
    return password;
  }
}

export function makeVerifier(password: string): string {
  const salt = randomBytes(SALT_BYTES);
  const salted = pbkdf2Sync(normalize(password), salt, SCRAM_ITERATIONS, 32, 'sha256');
  const keys = [sha256(hmac(salted, 'Client Key')), hmac(salted, 'Server Key')].map((key) => key.toString('base64'));
  return `SCRAM-SHA-256$${SCRAM_ITERATIONS}:${salt.toString('base64')}$${keys.join(':')}`;
}

/** For a front end that is sent the password itself. */
export async function matchesPassword(password: string, { salt, iterations, storedKey }: Verifier): Promise<boolean> {
  const salted = await promisify(pbkdf2)(normalize(password), salt, iterations, 32, 'sha256');
  return timingSafeEqual(sha256(hmac(salted, 'Client Key')), storedKey);
}

/** Undefined when the text is not a verifier. */
export function parseVerifier(text: string): Verifier | undefined {
  const match = /^SCRAM-SHA-256\$(\d{1,9}):([\w+/=]+)\$([\w+/]{43}=):([\w+/]{43}=)$/.exec(text);
  if (!match) return undefined;
  const [salt, storedKey, serverKey] = match.slice(2).map((part) => Buffer.from(part, 'base64'));
  return { iterations: Number(match[1]), salt, storedKey, serverKey };
}
