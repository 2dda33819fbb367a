/** AES-256-GCM for everything that Varve writes. Each purpose, such as one file, has a key of its own. */
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
export const KEY_BYTES = 32;
/** What sealing adds to a message's length. */
export const SEAL_BYTES = NONCE_BYTES + TAG_BYTES;

/** The database's secret, from which the other keys are derived. Plain data, so that a worker can be given it. */
export type DataKey = Uint8Array;

/** The label says where a message belongs, so that it cannot pass for another. It is not stored. */
type Label = string | Uint8Array;

/** Nonces are random, so one key should seal fewer than 2^32 messages. */
export class Sealer {
  constructor(private readonly key: Uint8Array) {}

  /** Seals the parts as one message: a nonce, the ciphertext and a tag. */
  seal(parts: readonly Uint8Array[], label: Label): Uint8Array[] {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, nonce).setAAD(Buffer.from(label));
    return [nonce, ...parts.map((part) => cipher.update(part)), cipher.final(), cipher.getAuthTag()];
  }

  /** Gives undefined unless the message is whole and was sealed with this key and label. */
  open(sealed: Uint8Array, label: Label): Uint8Array | undefined {
    if (sealed.length < SEAL_BYTES) return undefined;
    const decipher = createDecipheriv(CIPHER, this.key, sealed.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(label)).setAuthTag(sealed.subarray(-TAG_BYTES));
    const plain = decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES));
    try {
      decipher.final();
      return plain;
    } catch {
      return undefined;
    }
  }
}

export function sealerFor(dataKey: DataKey, purpose: string): Sealer {
  return new Sealer(createHmac('sha256', dataKey).update(purpose).digest());
}
