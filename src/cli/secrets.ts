/** Secrets come from the environment or from files, never from flags, which any user of the machine can see. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { UserError } from './user-error.ts';

export function readGivenFile(file: string, givenAs: string): string {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch (error) {
    throw new UserError(`cannot read the file given as ${givenAs}: ${(error as Error).message}`);
  }
}

/** From the variable `name`, or from the file that `name_FILE` names. */
export function readSecret(name: string): string | undefined {
  const { [name]: value, [`${name}_FILE`]: file } = process.env;
  if (value && file) throw new UserError(`set only one of ${name} and ${name}_FILE`);
  if (!file) return value || undefined;
  const secret = readGivenFile(file, `${name}_FILE`).replace(/\r?\n$/, '');
  if (!secret) throw new UserError(`the file given as ${name}_FILE is empty`);
  return secret;
}

export function passwordFile(dataDir: string): string {
  return path.join(dataDir, 'password');
}

/** The file is durable before the secret is used, or a crash could lock the owner out. */
export function writeSecretFile(file: string, secret: string): void {
  fs.rmSync(file, { force: true });
  fs.writeFileSync(file, `${secret}\n`, { mode: 0o600, flag: 'wx', flush: true });
  const folder = fs.openSync(path.dirname(file), 'r');
  fs.fsyncSync(folder);
  fs.closeSync(folder);
}

export function inventPassword(dataDir: string): string {
  const password = randomBytes(16).toString('hex');
  writeSecretFile(passwordFile(dataDir), password);
  return password;
}
