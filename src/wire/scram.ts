/** The server's side of one SCRAM-SHA-256 exchange (RFC 5802, RFC 7677), without channel binding. */
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { hmac, SALT_BYTES, SCRAM_ITERATIONS, sha256, type Verifier } from '../catalog/password.ts';
import { ProtocolViolation } from './frontend.ts';

export const MECHANISM = 'SCRAM-SHA-256';

const CLIENT_FIRST = /^([ny],,)(n=[^,]*,r=([\x21-\x2b\x2d-\x7e]+)(?:,.*)?)$/s;
const CLIENT_FINAL = /^(c=([^,]*),r=([^,]*)(?:,.*)?),p=([\w+/]{43}=)$/s;

/** Stands in for a role that is missing or has no password. Its salt is as steady as a real one, and no proof fits. */
export function decoyVerifier(user: string, secret: Buffer): Verifier {
  const salt = hmac(secret, user).subarray(0, SALT_BYTES);
  return { iterations: SCRAM_ITERATIONS, salt, storedKey: randomBytes(32), serverKey: randomBytes(32) };
}

interface Challenge {
  readonly serverFirst: string;
  /** The server's final message, or undefined when the password is wrong. */
  verify(clientFinal: string): string | undefined;
}

export function challenge(clientFirst: string, verifier: Verifier): Challenge {
  const [, header, firstBare, clientNonce] = CLIENT_FIRST.exec(clientFirst) ?? malformed();
  const nonce = clientNonce + randomBytes(18).toString('base64');
  const serverFirst = `r=${nonce},s=${verifier.salt.toString('base64')},i=${verifier.iterations}`;
  return {
    serverFirst,
    verify(clientFinal) {
      const [, withoutProof, binding, echoed, proof] = CLIENT_FINAL.exec(clientFinal) ?? malformed();
      if (binding !== btoa(header) || echoed !== nonce) malformed();
      const transcript = `${firstBare},${serverFirst},${withoutProof}`;
      const signature = hmac(verifier.storedKey, transcript);
      const clientKey = Buffer.from(Buffer.from(proof, 'base64').map((byte, index) => byte ^ signature[index]));
      if (!timingSafeEqual(sha256(clientKey), verifier.storedKey)) return undefined;
      return `v=${hmac(verifier.serverKey, transcript).toString('base64')}`;
    },
  };
}

function malformed(): never {
  throw new ProtocolViolation('malformed SCRAM message');
}
