/**
 * The object `KEY` holds the data key, sealed with a key that scrypt derives from the master key. It is JSON with
 * `format`, and `salt` and `wrapped` in base64. Rotation rewrites it and nothing else.
 */
import { randomBytes, scryptSync } from 'node:crypto';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import { checkFormat, damagedFile } from '../checksum.ts';
import type { ObjectStore } from '../object-store.ts';
import { KEY_BYTES, Sealer, type DataKey } from './sealer.ts';

export const KEY_FILE = 'KEY';
const KEY_FORMAT = 1;
const LABEL = 'varve data key';
const SCRYPT_COST = { N: 2 ** 14, r: 8, p: 1 };

export interface MasterKeys {
  readonly current: string;
  /** It is given for one start, to change to `current`. */
  readonly previous?: string;
}

export interface UnwrappedKey {
  readonly dataKey: DataKey;
  /** Whether the file has it under the current master key. */
  readonly saved: boolean;
}

function wrapper(masterKey: string, salt: Uint8Array): Sealer {
  return new Sealer(scryptSync(masterKey, salt, KEY_BYTES, SCRYPT_COST));
}

function parseKeyFile(objects: ObjectStore, bytes: Uint8Array): { format: number; salt: Buffer; wrapped: Buffer } {
  try {
    const { format, salt, wrapped } = JSON.parse(asBuffer(bytes).toString());
    return { format, salt: Buffer.from(salt, 'base64'), wrapped: Buffer.from(wrapped, 'base64') };
  } catch {
    throw damagedFile(objects, KEY_FILE, 'It is not a key file.');
  }
}

/** Gives undefined when the storage is not encrypted. Fails on a wrong or missing master key, and writes nothing. */
export async function loadDataKey(
  objects: ObjectStore,
  keys: MasterKeys | undefined,
): Promise<UnwrappedKey | undefined> {
  const bytes = await objects.get(KEY_FILE);
  if (!bytes) return undefined;
  const { format, salt, wrapped } = parseKeyFile(objects, bytes);
  checkFormat(objects.address(KEY_FILE), format, KEY_FORMAT);
  if (!keys)
    throw new SqlError('F0000', 'the data is encrypted. Give its key in VARVE_MASTER_KEY or VARVE_MASTER_KEY_FILE.');
  for (const masterKey of keys.previous ? [keys.current, keys.previous] : [keys.current]) {
    const dataKey = wrapper(masterKey, salt).open(wrapped, LABEL);
    if (dataKey) return { dataKey, saved: masterKey === keys.current };
  }
  throw new SqlError(
    'F0000',
    `VARVE_MASTER_KEY is not the key that "${objects.address(KEY_FILE)}" was written with. ` +
      'To change the key, give the old one in VARVE_PREVIOUS_MASTER_KEY.',
  );
}

export function newDataKey(): UnwrappedKey {
  return { dataKey: randomBytes(KEY_BYTES), saved: false };
}

export function saveDataKey(objects: ObjectStore, dataKey: DataKey, masterKey: string): Promise<void> {
  const salt = randomBytes(16);
  const wrapped = Buffer.concat(wrapper(masterKey, salt).seal([dataKey], LABEL));
  const fields = { format: KEY_FORMAT, salt: salt.toString('base64'), wrapped: wrapped.toString('base64') };
  return objects.put(KEY_FILE, Buffer.from(`${JSON.stringify(fields)}\n`));
}
