/** SCRAM (RFC 5802) as Kafka uses it. The one in kafka-ts neither escapes the name nor checks the broker's proof. */
import { createHash, createHmac, pbkdf2, randomUUID } from 'node:crypto';
import { promisify } from 'node:util';

const ITERATIONS = { least: 4096, most: 1_000_000 };

export async function logInByScram(
  digest: 'sha256' | 'sha512',
  user: string,
  password: string,
  exchange: (message: string) => Promise<string>,
): Promise<void> {
  const hmac = (key: Buffer, text: string): Buffer => createHmac(digest, key).update(text).digest();
  const ownNonce = randomUUID();
  const first = `n=${user.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${ownNonce}`;
  const challenge = await exchange(`n,,${first}`);
  const [, nonce, salt, count] = /^r=([^,]+),s=([^,]+),i=(\d+)/.exec(challenge) ?? [];
  const iterations = Number(count);
  if (!nonce?.startsWith(ownNonce) || iterations < ITERATIONS.least || iterations > ITERATIONS.most)
    throw new Error("the broker's SCRAM challenge is not valid");
  const length = createHash(digest).digest().length;
  const salted = await promisify(pbkdf2)(password, Buffer.from(salt, 'base64'), iterations, length, digest);
  const final = `c=biws,r=${nonce}`;
  const transcript = `${first},${challenge},${final}`;
  const clientKey = hmac(salted, 'Client Key');
  const signature = hmac(createHash(digest).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, at) => byte ^ signature[at]));
  const verdict = await exchange(`${final},p=${proof.toString('base64')}`);
  if (verdict.split(',')[0] !== `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`)
    throw new Error('the broker did not prove that it knows the password');
}
