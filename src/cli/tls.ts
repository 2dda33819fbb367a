import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { readGivenFile } from './secrets.ts';
import { UserError } from './user-error.ts';

export function loadTls(certFile: string | undefined, keyFile: string | undefined): SecureContextOptions | undefined {
  if (!certFile && !keyFile) return undefined;
  if (!certFile || !keyFile) throw new UserError('--tls-cert and --tls-key go together');
  const pair = { cert: readGivenFile(certFile, '--tls-cert'), key: readGivenFile(keyFile, '--tls-key') };
  try {
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw new UserError(
      `${certFile} and ${keyFile} are not a PEM certificate and its key: ${(error as Error).message}`,
    );
  }
}

export function tlsRequired(host: string): UserError {
  return new UserError(
    [
      `other machines can reach ${host}, so TLS is required. Give a certificate with --tls-cert and --tls-key.`,
      'Use one from your certificate authority, or make a self-signed one for the name that clients will use:',
      '',
      '  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -keyout varve.key -out varve.crt \\',
      '    -subj "/CN=$(hostname)" -addext "subjectAltName=DNS:$(hostname)"',
      `  varve serve --host ${host} --tls-cert varve.crt --tls-key varve.key`,
      '',
      'Clients then connect with sslmode=verify-full and sslrootcert=varve.crt.',
    ].join('\n'),
  );
}
