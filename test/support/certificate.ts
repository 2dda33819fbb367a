import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterAll } from 'vitest';
import { scratchFolder } from './varve.ts';

/** The paths of a self-signed certificate for this machine and of its key, which last for the test file. */
export function useCertificate() {
  const folder = scratchFolder();
  const [cert, key] = ['varve.crt', 'varve.key'].map((name) => path.join(folder, name));
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  afterAll(() => fs.rmSync(folder, { recursive: true }));
  return { cert, key };
}
