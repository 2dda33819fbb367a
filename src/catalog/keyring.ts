/**
 * Encrypts the secrets that the catalog must be able to give back, under a key that is stored with none of the data.
 *
 *   a sealed secret is the base64 of  nonce:12 tag:16 ciphertext  in AES-256-GCM
 */
import { createCipheriv, createDecipheriv, randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { SqlError } from '../types/errors.ts';
import { SECRET_SETTINGS, type Sealed, type StoredSettings, type SubscriptionSettings } from './subscriptions.ts';

const CIPHER = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const SALT = 'varve subscription secrets';

function seal(secret: string, key: Buffer): Sealed {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const text = Buffer.concat([cipher.update(secret), cipher.final()]);
  return { sealed: Buffer.concat([nonce, cipher.getAuthTag(), text]).toString('base64') };
}

/** Undefined if it was sealed with another key. */
function open({ sealed }: Sealed, key: Buffer): string | undefined {
  const bytes = Buffer.from(sealed, 'base64');
  const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES));
  decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
  try {
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

function secretsIn(settings: StoredSettings): (readonly [name: string, secret: string | Sealed])[] {
  return SECRET_SETTINGS.flatMap((name) => (settings[name] === undefined ? [] : [[name, settings[name]] as const]));
}

export class Keyring {
  private readonly derived = new Map<string, Promise<Buffer>>();

  /** `passphrases` gives at least one. The first seals, and any may open. It is called only when there is a secret. */
  constructor(private readonly passphrases: () => readonly string[]) {}

  /** Seals what is in the clear or under an older key. Returns the same object if there is nothing of the kind. */
  async seal(settings: StoredSettings): Promise<StoredSettings> {
    let sealed = settings;
    for (const [name, secret] of secretsIn(settings)) {
      const current = await this.keyOf(this.passphrases()[0]);
      if (typeof secret !== 'string' && open(secret, current) !== undefined) continue;
      const text = await this.reveal(secret);
      if (text !== undefined) sealed = { ...sealed, [name]: seal(text, current) };
    }
    return sealed;
  }

  async open(settings: StoredSettings): Promise<SubscriptionSettings> {
    const opened: Record<string, string> = {};
    for (const [name, secret] of secretsIn(settings)) {
      const text = await this.reveal(secret);
      const advice = 'Start it with that key, or give the value again with ALTER SUBSCRIPTION ... SET.';
      if (text === undefined)
        throw new SqlError('55000', `${name} is sealed with a key that this server lacks. ${advice}`);
      opened[name] = text;
    }
    return { ...settings, ...opened } as SubscriptionSettings;
  }

  private async reveal(secret: string | Sealed): Promise<string | undefined> {
    if (typeof secret === 'string') return secret;
    const keys = await Promise.all(this.passphrases().map((passphrase) => this.keyOf(passphrase)));
    return keys.map((key) => open(secret, key)).find((text) => text !== undefined);
  }

  private keyOf(passphrase: string): Promise<Buffer> {
    if (!this.derived.has(passphrase))
      this.derived.set(passphrase, promisify(scrypt)(passphrase, SALT, 32) as Promise<Buffer>);
    return this.derived.get(passphrase)!;
  }
}
